import { Fault } from "../credentials/docker-config.ts";
import { isRecord, membersNamed, parseJson } from "../credentials/encoding.ts";
import { documentOf, readSecret } from "../credentials/reader.ts";
import {
  BUILD_KEY,
  bytesOf,
  DOCKER_CONFIG_KEY,
  DOCKER_CONFIG_TYPE,
  keysOf,
  LEGACY_KEY,
  portableSecret,
  typeOf,
} from "../credentials/secret.ts";
import type { Repository } from "../oci/reference.ts";
import { type InputSecret, labelOf } from "./manifest.ts";
import { portableDocument } from "./portable-document.ts";
import { judge } from "./verdicts.ts";

export type Repair =
  | {
      ok: true;
      manifest: InputSecret & { apiVersion: "v1"; kind: "Secret" };
      /** Why the API server would refuse it as an update of the old Secret. */
      mustReplace: string | undefined;
      notes: string[];
    }
  | { ok: false; problem: string };

// It holds the old content, credentials included, and kubectl writes it anew.
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** A Secret that all six consumers can use for the image, or why none can be made from this one. */
export function repair(given: InputSecret, image: Repository): Repair {
  const misplaced = misplacedKey(given);
  const secret = misplaced === undefined ? given : withKeyRenamed(given, misplaced);
  const refuse = (problem: string): Repair => ({ ok: false, problem: `Secret ${labelOf(secret)}: ${problem}` });
  const source = documentOf(secret);
  if (source instanceof Fault) return refuse(source.message);
  const reading = readSecret(secret, image);
  if (!reading.ok) return { ok: false, problem: reading.message };
  const { credentials } = reading;
  if (credentials.kind === "anonymous") return refuse(`it holds no credentials for ${image.host}/${image.repository}`);
  if (credentials.kind !== "password") return refuse("it holds an identity token, and the kubelet needs a password");

  const { document, notes } = portableDocument(source.bytes, image, credentials);
  if (misplaced !== undefined) notes.unshift(`the data key ${misplaced} is renamed to ${DOCKER_CONFIG_KEY}`);
  for (const field of secret.unknownMetadata ?? []) notes.push(`metadata.${field} is left out, because it is unknown`);
  const buildFile = bytesOf(secret, BUILD_KEY);
  if (buildFile && !buildFile.equals(source.bytes))
    notes.push(`${BUILD_KEY} differed from ${source.key}, and is overwritten`);

  const written = Object.entries(secret.stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(text).toString("base64"),
  ]);
  const oldData: Record<string, string> = { ...secret.data, ...Object.fromEntries(written) };
  const { type, data: documents } = portableSecret(document);
  const data = { ...oldData, ...documents };
  if (source.key === LEGACY_KEY) delete data[LEGACY_KEY];

  const { [LAST_APPLIED]: _, ...kept } = secret.metadata.annotations ?? {};
  const metadata = { ...secret.metadata, annotations: Object.keys(kept).length > 0 ? kept : undefined };
  const manifest = {
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    type,
    ...(secret.immutable ? { immutable: true } : {}),
    data,
  } as const;

  const failing = Object.entries(judge(manifest, image).consumers).find(([, { ok }]) => !ok);
  if (failing) return refuse(`${failing[0]} could still not use it: ${failing[1].reason}`);
  const changed = Object.entries(documents).some(([key, value]) => oldData[key] !== value);
  return { ok: true, manifest, mustReplace: whyReplace(given, changed || secret !== given), notes };
}

/** The one data key that holds a docker config, in a Secret that has none where its type wants it. */
export function misplacedKey(secret: InputSecret): string | undefined {
  const source = documentOf(secret);
  if (!(source instanceof Fault) || source.kind !== "missing-key") return undefined;
  const holders = keysOf(secret).filter((key) => {
    const document = parseJson(bytesOf(secret, key) ?? "");
    return isRecord(document) && (key === LEGACY_KEY || membersNamed(document, "auths").length > 0);
  });
  return holders.length === 1 ? holders[0] : undefined;
}

function withKeyRenamed(secret: InputSecret, key: string): InputSecret {
  const { [key]: _stored, ...data } = secret.data ?? {};
  const { [key]: _written, ...stringData } = secret.stringData ?? {};
  data[DOCKER_CONFIG_KEY] = bytesOf(secret, key)?.toString("base64") ?? "";
  return { ...secret, type: DOCKER_CONFIG_TYPE, data, stringData };
}

function whyReplace(old: InputSecret, changed: boolean): string | undefined {
  if (old.type !== DOCKER_CONFIG_TYPE) return `its type was ${typeOf(old)}, and a Secret's type is immutable`;
  return old.immutable && changed ? "it is marked immutable" : undefined;
}
