import { knativeCredentials } from "../../../credentials/consumers/knative.ts";
import { kubeletCredentials } from "../../../credentials/consumers/kubelet.ts";
import { ANONYMOUS, type Credentials, dockerConfigFor, sameCredentials } from "../../../credentials/credentials.ts";
import { readSecret } from "../../../credentials/reader.ts";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, typedKeyOf, typeOf } from "../../../credentials/secret.ts";
import type { Secret } from "../../../kube/core.ts";
import { RegistryClient } from "../../../oci/client.ts";
import { RegistryError } from "../../../oci/errors.ts";
import { formatImageReference, parseImageReference, type Repository } from "../../../oci/reference.ts";
import { messageOf } from "../../../util/errors.ts";
import type { FunctionObject } from "../../api/function.ts";
import { extraCertificates } from "../../trust.ts";
import type { Pass } from "../context.ts";
import { CONFIG_MAP, DERIVED_SUFFIX } from "../names.ts";
import { Problem, unlessProblem } from "../problem.ts";
import { fingerprint, repositoryOf } from "../text.ts";
import type { Config } from "./config.ts";
import type { RegistryAccess, Source, Workload } from "./observed.ts";
import { requireSecret } from "./secret.ts";

/** Where a build pushes: the spec decides, then func.yaml. What the CLI deployed stays in its own repository. */
export function targetOf({ spec }: FunctionObject, source: Source, workload: Workload | undefined): string | Problem {
  const saved = imageUnder(spec.registry?.path, source) ?? source.image ?? imageUnder(source.registry, source);
  // A deploy's --registry or --image need not have been committed.
  const followsDeploy = !spec.source && !spec.registry?.path;
  const moved = followsDeploy && saved && workload && repositoryOf(saved) !== repositoryOf(workload.image);
  const name = moved ? workload.image : (saved ?? workload?.image);
  if (!name) return new Problem("DeployFailed", "Neither spec.registry.path nor func.yaml names a registry");
  try {
    // Nothing can be pushed to a digest.
    const { host, repository, tag = "latest" } = parseImageReference(name);
    return formatImageReference({ host, repository, tag });
  } catch (error) {
    return new Problem("DeployFailed", `There is nowhere to push to: ${messageOf(error)}`);
  }
}

/** Whether the registry of `image` is insecure. func.yaml's setting holds only for the host that it was saved with. */
export function isInsecure({ spec }: FunctionObject, source: Source, image: string): boolean {
  if (spec.registry?.insecure !== undefined) return spec.registry.insecure;
  if (!source.registryInsecure) return false;
  const saved = source.image ?? imageUnder(source.registry, source);
  if (!saved) return !spec.registry?.path;
  try {
    return parseImageReference(saved).host === parseImageReference(image).host;
  } catch {
    // A saved name that is no longer used need not be valid.
    return false;
  }
}

function imageUnder(prefix: string | undefined, { name }: Source): string | undefined {
  return prefix && `${prefix.replace(/^\/+|\/+$/g, "")}/${name}:latest`;
}

export function derivedSecretName({ metadata: { name } }: { metadata: { name: string } }): string {
  return `${name.length > 200 ? fingerprint(name) : name}${DERIVED_SUFFIX}`;
}

/** The credentials for `target`: from the Function's own Secret, or else from the global one if there is one. */
export async function readAccess(
  pass: Pass,
  fn: FunctionObject,
  config: Config | Problem,
  target: string | undefined,
): Promise<RegistryAccess> {
  const own = fn.spec.registry?.authSecretRef?.name;
  // A ConfigMap that is missing names no credential, but one that is refused may well name one.
  if (!own && config instanceof Problem && config.retry) {
    const message = `The ConfigMap ${CONFIG_MAP} cannot be read, so the global credential is unknown`;
    throw new Problem("AuthSecretForbidden", message, { retry: true });
  }
  const name = own || unlessProblem(config)?.registrySecret?.trim();
  if (name && !/^[a-z0-9][-.a-z0-9]*$/.test(name)) {
    throw new Problem("AuthSecretInvalid", `"${name}" is not the name of a Secret`);
  }
  const secret = name ? await requireSecret(pass, name, own ? pass.namespace : pass.systemNamespace) : undefined;
  const anonymous = { secret, credentials: ANONYMOUS, document: dockerConfigFor("", ANONYMOUS), warnings: [] };
  if (!secret || !target) return { ...anonymous, pullSecret: undefined };

  const image = parseImageReference(target);
  const reading = readSecret(secret, image);
  if (!reading.ok) throw new Problem("AuthSecretInvalid", reading.message);
  const { credentials, document } = reading;
  const direct = Boolean(own) && pullsWith(secret, image, credentials);
  const derived = credentials.kind === "anonymous" ? undefined : { name: derivedSecretName(fn), derived: true };
  const pullSecret = direct ? { name: secret.metadata.name, derived: false } : derived;
  const warnings = own ? (typedKeyOf(secret) ? reading.warnings : [oldFormat(secret)]) : [];
  return { secret, credentials, document, pullSecret, warnings };
}

/** Finds a wrong password or a registry that is down before a build is spent on it. */
export async function checkPush(pass: Pass, access: RegistryAccess, target: string, insecure: boolean): Promise<void> {
  const image = parseImageReference(target);
  using client = clientFor(pass, access.credentials, insecure);
  try {
    await client.checkPushAccess(image);
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    if (error.kind === "authorization") throw refused(access.secret, access.credentials, image, error);
    throw new Problem("RegistryUnavailable", error.message, { retry: true });
  }
}

/** Unlike in the CLI, `insecure` also covers the host that the registry sends downloads to. */
export function clientFor({ env, signal }: Pass, credentials: Credentials, insecure: boolean): RegistryClient {
  const password = credentials.kind === "password" ? credentials : undefined;
  const presented = credentials.kind === "identity-token" ? { identityToken: credentials.token } : password;
  return new RegistryClient({ credentials: () => presented, ca: extraCertificates(env), insecure, signal });
}

export function refused(secret: Secret | undefined, sent: Credentials, image: Repository, error: Error): Problem {
  const name = `Secret ${secret?.metadata.name}`;
  const fault = !secret
    ? "The registry needs credentials, and spec.registry.authSecretRef names no Secret"
    : sent.kind === "anonymous"
      ? `${name} holds no credentials for ${image.host}/${image.repository}`
      : `The credentials in ${name} were refused`;
  return new Problem("RegistryAuthFailed", `${fault}: ${error.message}`, { retry: true });
}

/** Whether both the kubelet and Knative's tag resolver would find these same credentials in the Secret. */
function pullsWith(secret: Secret, image: Repository, credentials: Credentials): boolean {
  if (!typedKeyOf(secret)) return false;
  return [kubeletCredentials, knativeCredentials].every((lookUp) => {
    const lookup = lookUp([secret], image);
    if (lookup.outcome === "error") return false;
    return sameCredentials(lookup.outcome === "found" ? lookup.credentials[0] : ANONYMOUS, credentials);
  });
}

function oldFormat(secret: Secret): string {
  const wanted = `type ${DOCKER_CONFIG_TYPE} and key ${DOCKER_CONFIG_KEY}`;
  return `Secret ${secret.metadata.name} is ${typeOf(secret)}, which the kubelet ignores; recreate it with ${wanted}`;
}
