import { ANONYMOUS, type Credentials } from "../../../credentials/credentials.ts";
import { readSecret } from "../../../credentials/reader.ts";
import { type Secret, secrets, serviceAccounts } from "../../../kube/core.ts";
import { RegistryError } from "../../../oci/errors.ts";
import { readImage } from "../../../oci/images.ts";
import { type ImageReference, parseImageReference } from "../../../oci/reference.ts";
import { messageOf, UsageError } from "../../../util/errors.ts";
import type { FunctionObject } from "../../api/function.ts";
import { BASE_LABEL, COMMIT_LABEL, MIDDLEWARE_LABEL } from "../../image/labels.ts";
import { RUNTIMES } from "../../image/middleware.ts";
import type { Pass } from "../context.ts";
import { Problem } from "../problem.ts";
import { fingerprint, shorten } from "../text.ts";
import { checkFailed } from "./config.ts";
import { trueLabels } from "./installed.ts";
import type { ImageLabels, Workload } from "./observed.ts";
import { clientFor, refused } from "./registry.ts";
import { versionOf } from "./secret.ts";

export interface Reading {
  labels: ImageLabels | Problem;
  /** The registry turned down the Function's own credentials. */
  refusal?: Problem;
}

/** The deployed image's labels, read with the Function's credentials or else with those that its pods pull with. */
export async function readLabels(
  pass: Pass,
  { status }: FunctionObject,
  workload: Workload,
  { secret, insecure, runtime }: { secret: Secret | undefined; insecure: boolean; runtime: string },
): Promise<Reading> {
  const key = workload.image.includes("@") ? fingerprint(workload.image, versionOf(secret)) : undefined;
  // A digest never changes its labels. New credentials are tried at once, so that wrong ones do not stay hidden.
  if (key && key === status?.deployment?.key) {
    const { middleware, revision, baseImage } = status.deployment;
    return { labels: { key, middleware, revision, baseImage } };
  }
  let blame: ((error: Error) => Problem) | undefined;
  try {
    const image = parseImageReference(workload.image);
    const own = secret && credentialsIn(secret, image);
    if (own) blame = (error) => refused(secret, own, image, error);
    const candidates = own ? [own] : await pullCredentials(pass, workload, image);
    const found = await firstReadable(pass, image, candidates, { insecure, runtime });
    const label = (name: string, most = 128): string | undefined =>
      shorten(String(found[name] ?? ""), most) || undefined;
    return {
      labels: {
        key,
        middleware: label(MIDDLEWARE_LABEL),
        revision: label(COMMIT_LABEL),
        baseImage: label(BASE_LABEL, 1024),
      },
    };
  } catch (error) {
    if (error instanceof Problem) return { labels: error };
    if (error instanceof UsageError) return { labels: checkFailed(error.message) };
    if (!(error instanceof RegistryError)) throw error;
    const labels = checkFailed(`the deployed image cannot be read: ${error.message}`, { retry: true });
    return blame && error.kind === "authorization" ? { labels, refusal: blame(error) } : { labels };
  }
}

async function firstReadable(
  pass: Pass,
  image: ImageReference,
  [credentials = ANONYMOUS, ...others]: Credentials[],
  settings: { insecure: boolean; runtime: string },
): Promise<Record<string, unknown>> {
  try {
    using client = clientFor(pass, credentials, settings.insecure);
    const found = await readImage(client, image);
    if (!RUNTIMES.includes(settings.runtime)) return found.config.config?.Labels ?? {};
    return await trueLabels(found).catch((error: unknown) => {
      pass.signal.throwIfAborted();
      throw checkFailed(`the deployed image's layers cannot be read: ${messageOf(error)}`, { retry: true });
    });
  } catch (error) {
    if (others.length === 0 || !(error instanceof RegistryError) || error.kind !== "authorization") throw error;
    return firstReadable(pass, image, others, settings);
  }
}

async function pullCredentials(pass: Pass, { service }: Workload, image: ImageReference): Promise<Credentials[]> {
  const { namespace } = pass;
  const pod = service?.spec.template.spec;
  const account = await pass.kube.find(serviceAccounts, { namespace, name: pod?.serviceAccountName || "default" });
  const names = [...(pod?.imagePullSecrets ?? []), ...(account?.imagePullSecrets ?? [])].flatMap((r) => r.name || []);
  const found = await Promise.all(names.map((name) => pass.follow(secrets, { namespace, name })));
  return [...found.flatMap((secret) => (secret && credentialsIn(secret, image)) ?? []), ANONYMOUS];
}

function credentialsIn(secret: Secret, image: ImageReference): Credentials | undefined {
  const reading = readSecret(secret, image);
  return reading.ok && reading.credentials.kind !== "anonymous" ? reading.credentials : undefined;
}
