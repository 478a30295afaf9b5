import { createReadStream } from "node:fs";
import { hasLogin } from "../credentials/docker-config.ts";
import { isRecord } from "../credentials/encoding.ts";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, LEGACY_KEY, LEGACY_TYPE } from "../credentials/secret.ts";
import { parseDocuments } from "../kube/documents.ts";
import type { Repository } from "../oci/reference.ts";
import { UsageError } from "../util/errors.ts";
import { readBytes, textOf } from "../util/input-file.ts";
import { type InputSecret, labelOf, nameOf, printable } from "./manifest.ts";
import { selectSecrets } from "./selection.ts";
import { whyEncrypted, whyUnfinished, whyUnreadable } from "./unfinished.ts";

export interface FileOptions {
  image: string;
  name?: string;
  json?: boolean;
}

export interface Input {
  secrets: InputSecret[];
  /** How the input was taken, where that is not obvious. */
  notes: string[];
}

const MAX_INPUT_KIB = 8 * 1024;
const DEFAULT_NAME = "registry-auth";

/** The Secrets in a file, or in standard input for `-`. One that is not yet final for the image is bad usage. */
export async function readSecrets(file: string, image: Repository, name?: string): Promise<Input> {
  const source = file === "-" ? "standard input" : file;
  const stream = file === "-" ? process.stdin : createReadStream(file);
  const input = parseInput(await readBytes(stream, source, MAX_INPUT_KIB), source, name);
  for (const secret of input.secrets) {
    const unfinished = whyUnfinished(secret, image);
    if (unfinished) throw new UsageError(`${source}: Secret ${labelOf(secret)} ${unfinished}`);
  }
  return input;
}

export function parseInput(bytes: Buffer, source: string, name?: string): Input {
  const notes: string[] = [];
  const text = textOf(bytes, source);
  try {
    return { secrets: secretsIn(text, bytes, source, notes, name), notes };
  } catch (error) {
    const cause = error instanceof UsageError && whyUnreadable(text);
    throw cause ? new UsageError(`${source} ${cause}`) : error;
  }
}

function secretsIn(text: string, bytes: Buffer, source: string, notes: string[], name?: string): InputSecret[] {
  const documents = parseDocuments(text, source).filter((document) => document !== null);
  const bare = documents.length === 1 ? asSecret(documents[0], text) : undefined;
  if (bare) {
    notes.push(`${source} is a docker config, and is taken as the content of a ${bare.type} Secret`);
    if (!bytes.equals(Buffer.from(text))) {
      notes.push("kubectl's --from-file would keep this file's byte order mark, which no consumer reads");
    }
  }

  const secrets = bare ? [bare] : selectSecrets(documents, source, notes, name);
  if (secrets.length === 0) {
    if (documents.length === 0) throw new UsageError(`${source} is empty`);
    if (/"auths"\s*:/.test(text) && !/\bkind"?:/.test(text)) {
      throw new UsageError(`${source} looks like a docker config, but is not valid JSON; look for a comment`);
    }
    const lack = name === undefined ? "and is no docker config" : `named ${printable(name)}`;
    throw new UsageError(`${source} ${whyEncrypted(text) ?? `holds no Secret ${lack}`}`);
  }
  for (const secret of secrets.filter((one) => !nameOf(one))) {
    secret.metadata.name = name ?? DEFAULT_NAME;
    if (!bare) secret.flaw ??= "metadata.name is missing";
  }
  return secrets;
}

/** A bare docker config, as the Secret that kubectl would make of it. Its own text is kept, faults included. */
function asSecret(document: unknown, text: string): InputSecret | undefined {
  if (!isRecord(document) || "kind" in document) return undefined;
  const keys = Object.keys(document);
  if (keys.length === 0 || keys.some((key) => /^(auths|credsStore|credHelpers)$/i.test(key))) {
    return { metadata: {}, type: DOCKER_CONFIG_TYPE, stringData: { [DOCKER_CONFIG_KEY]: text } };
  }
  if (!text.trimStart().startsWith("{") || !Object.values(document).some(hasLogin)) return undefined;
  return { metadata: {}, type: LEGACY_TYPE, stringData: { [LEGACY_KEY]: text } };
}
