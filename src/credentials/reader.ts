// The tolerant but safe reader; docs/secrets.md has its ten rules. The models in consumers/ must not depend on it.
import type { Repository } from "../oci/reference.ts";
import { kubeletCredentials } from "./consumers/kubelet.ts";
import { ANONYMOUS, type Credentials, dockerConfigFor, sameCredentials } from "./credentials.ts";
import { type ErrorKind, Fault, parseDockerConfig, readEntry } from "./docker-config.ts";
import { describeEntry, isRecord } from "./encoding.ts";
import { keysCovering, whyNotCovered } from "./scope.ts";
import { BUILD_KEY, bytesOf, DOCUMENT_KEYS, type RegistrySecret, typedKeyOf, typeOf } from "./secret.ts";

/** Messages and warnings name the Secret, the key and the fault, and are safe to log or to put in a status. */
export type Reading =
  | {
      ok: true;
      credentials: Credentials;
      /** A fresh docker config that holds only these credentials, under the image's host. */
      document: string;
      warnings: string[];
    }
  | { ok: false; error: ErrorKind; message: string };

/** The credentials that a Secret holds for an image. */
export function readSecret(secret: RegistrySecret, image: Repository): Reading {
  const name = secret.metadata?.name ? `Secret ${secret.metadata.name}` : "the Secret";
  const document = documentOf(secret);
  if (document instanceof Fault) return { ok: false, error: document.kind, message: `${name}: ${document.message}` };

  const reading = readDockerConfig(document.bytes, image, `${name}, key ${document.key}`);
  if (!reading.ok) return reading;
  const warnings = [kubeletWarning, buildWarning].flatMap((check) => check(secret, image, reading.credentials) ?? []);
  return { ...reading, warnings: [...reading.warnings, ...warnings.map((warning) => `${name}: ${warning}`)] };
}

/** The credentials that a docker config holds for an image. `source` names it in messages. No program is started. */
export function readDockerConfig(content: Uint8Array | string, image: Repository, source: string): Reading {
  const warnings: string[] = [];
  let place = source;
  try {
    const { entries, hasStore, helperKeys } = parseDockerConfig(Buffer.from(content));
    // docker leaves {} behind for a login that went to a store. It must not hide another spelling of the host.
    const isBlank = (entry: unknown): boolean => isRecord(entry) && Object.keys(entry).length === 0;
    const key = keysCovering([...entries.keys()], image).find((candidate) => !isBlank(entries.get(candidate)));
    if (key !== undefined) place = `${source}, ${describeEntry(key)}`;
    const credentials =
      key === undefined ? ANONYMOUS : readEntry(entries.get(key), (warning) => warnings.push(`${place}: ${warning}`));
    if (credentials.kind === "anonymous" && (hasStore || keysCovering(helperKeys, image).length > 0)) {
      const problem = `the credentials for ${image.host} are in an external store (credsStore or credHelpers)`;
      throw new Fault("external-credential-store", `${problem}; give the user name and password themselves`);
    }
    const nearMiss = key === undefined && whyNotCovered([...entries.keys()], image);
    if (nearMiss) warnings.push(`${place}: ${nearMiss}`);
    return { ok: true, credentials, document: dockerConfigFor(image.host, credentials), warnings };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { ok: false, error: error.kind, message: `${place}: ${error.message}` };
  }
}

/** The registry document in a Secret, or why there is none. */
export function documentOf(secret: RegistrySecret): { key: string; bytes: Buffer } | Fault {
  const typedKey = typedKeyOf(secret);
  if (!typedKey && typeOf(secret) !== "Opaque") {
    return new Fault("unsupported-type", "its type cannot hold registry credentials; use a docker-registry Secret");
  }
  const keys = typedKey ? [typedKey] : DOCUMENT_KEYS;
  for (const key of keys) {
    const bytes = bytesOf(secret, key);
    if (bytes) return { key, bytes };
  }
  return new Fault("missing-key", `the key ${keys.join(" or ")} is missing`);
}

function kubeletWarning(secret: RegistrySecret, image: Repository, meant: Credentials): string | undefined {
  const lookup = kubeletCredentials([secret], image);
  if (lookup.outcome === "error") return `the kubelet cannot read it: ${lookup.reason}`;
  if (sameCredentials(lookup.outcome === "found" ? lookup.credentials[0] : ANONYMOUS, meant)) return undefined;
  if (lookup.outcome === "found") return "the kubelet would pull with other credentials than are read here";
  const why = typedKeyOf(secret) ? lookup.reason : "it ignores an Opaque Secret";
  return `the kubelet would pull without credentials: ${why}`;
}

function buildWarning(secret: RegistrySecret, image: Repository, meant: Credentials): string | undefined {
  const file = bytesOf(secret, BUILD_KEY);
  const reading = file && readDockerConfig(file, image, BUILD_KEY);
  if (!reading || (reading.ok && sameCredentials(reading.credentials, meant))) return undefined;
  return `a build that mounts it would read ${BUILD_KEY}, which does not hold the same credentials`;
}
