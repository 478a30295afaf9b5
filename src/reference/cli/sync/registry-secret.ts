import { kubeletCredentials } from "../../../credentials/consumers/kubelet.ts";
import { type Credentials, dockerConfigFor, sameCredentials } from "../../../credentials/credentials.ts";
import { isRecord, parseJson } from "../../../credentials/encoding.ts";
import { keysCovering } from "../../../credentials/scope.ts";
import {
  BUILD_KEY,
  bytesOf,
  DOCKER_CONFIG_KEY,
  DOCKER_CONFIG_TYPE,
  keysOf,
  typeOf,
} from "../../../credentials/secret.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type Secret, secrets } from "../../../kube/core.ts";
import type { Repository } from "../../../oci/reference.ts";
import { againOnConflict } from "../cluster/tolerate.ts";

export interface RegistrySecret {
  namespace: string;
  name: string;
  labels: Record<string, string>;
  image: Repository;
  credentials: Credentials;
}

/** Hands the push credentials to the operator, in the one form that the operator and the kubelet both accept. */
export function writeRegistrySecret(kube: KubeClient, wanted: RegistrySecret): Promise<void> {
  const { namespace, name, labels, image, credentials } = wanted;
  const document = dockerConfigFor(image.host, credentials);
  const content = { type: DOCKER_CONFIG_TYPE, data: { [DOCKER_CONFIG_KEY]: base64(document) } };
  return againOnConflict(async () => {
    const existing = await kube.find(secrets, { namespace, name });
    if (existing?.type === content.type) return update(kube, existing, wanted);
    if (existing && !isOldForm(existing)) {
      const found = `type ${typeOf(existing)} with the keys [${keysOf(existing).join(", ")}]`;
      const advice = `delete it, or make it ${DOCKER_CONFIG_TYPE}, and deploy again`;
      throw new Error(
        `the Secret "${name}" has ${found} and holds what func did not write, so it was left as it is; ${advice}`,
      );
    }
    // The type of a Secret cannot be changed.
    const { uid, resourceVersion, annotations, labels: kept } = existing?.metadata ?? {};
    if (existing) await kube.delete(secrets, { namespace, name }, { preconditions: { uid, resourceVersion } });
    await kube.create(secrets, {
      metadata: { namespace, name, annotations, labels: { ...kept, ...labels } },
      ...content,
    });
  });
}

/** What upstream's CLI wrote up to v1.23: Opaque, with only config.json, which has one registry and nothing else. */
function isOldForm(secret: Secret): boolean {
  const { auths, ...rest } = documentIn(secret, BUILD_KEY) ?? {};
  const plain =
    typeOf(secret) === "Opaque" && !secret.metadata.ownerReferences?.length && !secret.metadata.finalizers?.length;
  const oneRegistry = isRecord(auths) && Object.keys(auths).length <= 1 && Object.keys(rest).length === 0;
  return plain && keysOf(secret).length === 1 && oneRegistry;
}

/** Changes only the entries for this image. Other registries, keys, labels and owners stay. */
async function update(kube: KubeClient, existing: Secret, { image, credentials }: RegistrySecret): Promise<void> {
  const pulled = kubeletCredentials([existing], image);
  if (pulled.outcome === "found" && sameCredentials(pulled.credentials[0], credentials)) return;
  const { auths: fresh } = JSON.parse(dockerConfigFor(image.host, credentials));
  const [entry] = Object.values(fresh);
  const data = { ...existing.data };
  for (const key of [DOCKER_CONFIG_KEY, BUILD_KEY].filter((key) => key in data)) {
    const document = documentIn(existing, key);
    const auths = isRecord(document?.auths) ? document.auths : {};
    const covering = keysCovering(Object.keys(auths), image).filter((host) => !host.includes("*"));
    const replaced = Object.fromEntries(covering.map((host) => [host, entry]));
    data[key] = base64(JSON.stringify({ ...document, auths: { ...auths, ...replaced, ...fresh } }));
  }
  if (keysOf(existing).some((key) => data[key] !== existing.data?.[key]))
    await kube.replace(secrets, { ...existing, data });
}

function documentIn(secret: Secret, key: string): Record<string, unknown> | undefined {
  const document = parseJson(bytesOf(secret, key) ?? "");
  return isRecord(document) ? document : undefined;
}

function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}
