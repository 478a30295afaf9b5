import { isDeepStrictEqual } from "node:util";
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
import { type Mended, portableDocument } from "./portable-document.ts";
import { judge, troubleWith } from "./verdicts.ts";

export interface Repaired extends Omit<Mended, "document"> {
  ok: true;
  manifest: InputSecret & { apiVersion: "v1"; kind: "Secret" };
  /** Why the API server would refuse it as an update of the old Secret. */
  mustReplace: string | undefined;
  notes: string[];
}

type Repair = Repaired | { ok: false; problem: string };

/** A part of a repair that the user has to allow. */
interface Cost {
  option: "allowLoss" | "allowWidening";
  flag: string;
  what: string;
}

// It holds the old content, credentials included, and kubectl writes it anew.
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** A Secret with which the image is rebuilt and pulled and what that costs, or why none can be made from this one. */
export function repair(given: InputSecret, image: Repository): Repair {
  const misplaced = misplacedKey(given);
  const secret = misplaced === undefined ? given : withKeyCopied(given, misplaced);
  const refuse = (problem: string): Repair => ({ ok: false, problem: `Secret ${labelOf(secret)}: ${problem}` });
  const source = documentOf(secret);
  if (source instanceof Fault) return refuse(source.message);
  const reading = readSecret(secret, image);
  if (!reading.ok) return { ok: false, problem: reading.message };
  const { credentials } = reading;
  if (credentials.kind === "anonymous") return refuse(`it holds no credentials for ${image.host}/${image.repository}`);
  if (credentials.kind !== "password") return refuse("it holds an identity token, and the kubelet needs a password");

  const { document, losses, widenings } = portableDocument(source.bytes, image, credentials);
  const notes = misplaced === undefined ? [] : [`the data key ${misplaced} is copied to ${DOCKER_CONFIG_KEY}`];
  losses.push(...(secret.unknownFields ?? []).map((field) => `${field}, which a Secret cannot have`));
  const holdsOther = (key: string): boolean => {
    const bytes = bytesOf(given, key);
    return bytes !== undefined && !isDeepStrictEqual(parseJson(bytes), parseJson(source.bytes));
  };
  if (holdsOther(DOCKER_CONFIG_KEY)) losses.push(`the value of ${DOCKER_CONFIG_KEY}, which differs from ${source.key}`);

  const written = Object.entries(given.stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(text).toString("base64"),
  ]);
  const oldData: Record<string, string> = { ...given.data, ...Object.fromEntries(written) };
  const { type, data: documents } = portableSecret(document);
  if (holdsOther(BUILD_KEY)) {
    delete documents[BUILD_KEY];
    notes.push(`${BUILD_KEY} differs from ${source.key}, and is kept as it is`);
  }
  const data = { ...oldData, ...documents };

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

  const trouble = troubleWith(manifest, image);
  if (trouble) return refuse(`it would still fail. ${trouble.reason}`);
  const { build } = judge(manifest, image).consumers;
  if (!build.ok) notes.push(`a build that mounts this Secret itself cannot use it: ${build.reason}`);
  return {
    ok: true,
    manifest,
    mustReplace: whyReplace(given, !isDeepStrictEqual(data, oldData)),
    notes,
    losses,
    widenings,
  };
}

export function costsOf({ losses, widenings }: Repaired): Cost[] {
  return [
    ...losses.map((what): Cost => ({ option: "allowLoss", flag: "--allow-loss", what: `leave out ${what}` })),
    ...widenings.map((what): Cost => ({ option: "allowWidening", flag: "--allow-widening", what: `widen ${what}` })),
  ];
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

function withKeyCopied(secret: InputSecret, key: string): InputSecret {
  const data = { ...secret.data, [DOCKER_CONFIG_KEY]: bytesOf(secret, key)?.toString("base64") ?? "" };
  return { ...secret, type: DOCKER_CONFIG_TYPE, data };
}

function whyReplace(old: InputSecret, changed: boolean): string | undefined {
  if (old.type !== DOCKER_CONFIG_TYPE) return `its type was ${typeOf(old)}, and a Secret's type is immutable`;
  return old.immutable && changed ? "it is marked immutable" : undefined;
}
