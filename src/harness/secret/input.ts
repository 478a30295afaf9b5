import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { decodeText, isRecord } from "../../credentials/encoding.ts";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, LEGACY_KEY, LEGACY_TYPE } from "../../credentials/secret.ts";
import { codeOf, messageOf, UsageError } from "../../process/errors.ts";
import { MAX_INPUT_BYTES, parseDocuments } from "./documents.ts";
import { type InputSecret, nameOf, printable, secretsIn } from "./manifest.ts";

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

const DEFAULT_NAME = "registry-auth";

/** The Secrets in a file, or in standard input for `-`. */
export async function readInput(file: string, name?: string): Promise<Input> {
  const source = file === "-" ? "standard input" : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : chunksOf(file)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_INPUT_BYTES) break;
    }
  } catch (error) {
    throw new UsageError(`cannot read ${source}: ${codeOf(error) === "ENOENT" ? "no such file" : messageOf(error)}`);
  }
  return parseInput(Buffer.concat(chunks), source, name);
}

/** Loading Node's file streams would take a tenth of the command's time. */
function* chunksOf(file: string): Generator<Buffer> {
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.alloc(65_536);
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer)) {
      yield Buffer.from(buffer.subarray(0, size));
    }
  } finally {
    closeSync(descriptor);
  }
}

export function parseInput(bytes: Buffer, source: string, name?: string): Input {
  if (bytes.length > MAX_INPUT_BYTES) throw new UsageError(`${source} is larger than 8 MiB`);
  const notes: string[] = [];
  let text = decodeText(bytes);
  if (text === undefined) {
    if (bytes.includes(0)) throw new UsageError(`${source} is not text`);
    text = new TextDecoder("windows-1252").decode(bytes);
    notes.push(`${source} is not Unicode, and was read as Windows-1252`);
  }

  const documents = parseDocuments(text, source).filter((document) => document !== null);
  const bare = documents.length === 1 ? asSecret(documents[0], text) : undefined;
  if (bare) {
    notes.push(`${source} is a docker config, and is taken as the content of a ${bare.type} Secret`);
    if (!isUtf8(bytes) || bytes.toString() !== text) {
      notes.push("kubectl's --from-file would keep this file's encoding or byte order mark, which no consumer reads");
    }
  }

  const found = bare ? [bare] : secretsIn(documents, source);
  if (found.length === 0) {
    throw new UsageError(
      `${source} ${documents.length === 0 ? "is empty" : "holds no Secret and is no docker config"}`,
    );
  }
  for (const secret of found.filter((one) => !nameOf(one))) {
    secret.metadata.name = name ?? DEFAULT_NAME;
    if (!bare) secret.flaw ??= "metadata.name is missing";
  }
  const secrets = found.filter((secret) => name === undefined || nameOf(secret) === name);
  if (secrets.length === 0) throw new UsageError(`${source} holds no Secret named ${printable(name ?? "")}`);
  return { secrets, notes };
}

/** A bare docker config, as the Secret that kubectl would make of it. Its own text is kept, faults included. */
function asSecret(document: unknown, text: string): InputSecret | undefined {
  if (!isRecord(document) || "kind" in document) return undefined;
  const keys = Object.keys(document);
  if (keys.length === 0 || keys.some((key) => /^(auths|credsStore|credHelpers)$/i.test(key))) {
    return { metadata: {}, type: DOCKER_CONFIG_TYPE, stringData: { [DOCKER_CONFIG_KEY]: text } };
  }
  const isLogin = (entry: unknown): boolean => isRecord(entry) && ("auth" in entry || "username" in entry);
  if (!text.trimStart().startsWith("{") || !Object.values(document).some(isLogin)) return undefined;
  return { metadata: {}, type: LEGACY_TYPE, stringData: { [LEGACY_KEY]: text } };
}
