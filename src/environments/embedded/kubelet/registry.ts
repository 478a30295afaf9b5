import type { Lookup } from "../../../credentials/consumers/lookup.ts";
import type { Presented } from "../../../credentials/credentials.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type Secret, secrets } from "../../../kube/core.ts";
import { RegistryClient } from "../../../oci/client.ts";
import { isLoopbackHost } from "../../../oci/reference.ts";
import type { Credentials } from "../../../oci/session.ts";
import { kubeletLacks } from "./refusals.ts";

/** The Secrets that exist, of those named. Both the kubelet and Knative pass over the others. */
export async function findPullSecrets(
  kube: KubeClient,
  namespace: string | undefined,
  refs: { name?: string }[] = [],
): Promise<Secret[]> {
  const found = await Promise.all(refs.map(({ name }) => (name ? kube.find(secrets, { namespace, name }) : undefined)));
  return found.filter((secret) => secret !== undefined);
}

export interface RegistryVisit {
  host: string;
  lookup: Lookup;
  userAgent: string;
  signal: AbortSignal;
}

/** Does the work with each of the credentials in turn until it succeeds, or anonymously if there are none. */
export async function withRegistry<T>(
  { host, lookup, userAgent, signal }: RegistryVisit,
  work: (client: RegistryClient) => Promise<T>,
): Promise<T> {
  if (!isLoopbackHost(host)) throw foreignRegistry(host);
  if (lookup.outcome === "error") throw new Error(`cannot read the pull Secrets: ${lookup.reason}`);
  let failure: unknown;
  for (const credentials of lookup.outcome === "found" ? lookup.credentials.map(onTheWire) : [undefined]) {
    using client = new RegistryClient({ credentials: () => credentials, userAgent, signal });
    try {
      return await work(client);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

/** Names that are kept for examples and tests lead nowhere on a real cluster either. */
const RESERVED_HOST = /(^|\.)(invalid|example|example\.(com|net|org))(:\d+)?$/;

/** Why an image is not pulled from a host that is not this machine. */
export function foreignRegistry(host: string): Error {
  if (RESERVED_HOST.test(host)) return new Error(`lookup ${host}: no such host`);
  return kubeletLacks(`an image from ${host}: it runs images without isolation, so it pulls only from this machine`);
}

export function onTheWire(presented: Presented): Credentials | undefined {
  if (presented.kind === "password") return { username: presented.username, password: presented.password };
  if (presented.kind === "anonymous") return undefined;
  return presented.kind === "identity-token" ? { identityToken: presented.token } : { registryToken: presented.token };
}
