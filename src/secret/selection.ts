// Which of a file's manifests are registry Secrets that can be judged.
import { hasLogin } from "../credentials/docker-config.ts";
import { isRecord, parseJson } from "../credentials/encoding.ts";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, LEGACY_KEY, LEGACY_TYPE } from "../credentials/secret.ts";
import { UsageError } from "../util/errors.ts";
import { decodeBase64 } from "../util/go-formats.ts";
import { type Fields, type InputSecret, isSecret, manifestsIn, printable, toSecret } from "./manifest.ts";
import { whyNoSecret } from "./unfinished.ts";

/** Other Secrets are passed over, with a note, unless there is nothing else. `name` takes one Secret whatever it is. */
export function selectSecrets(documents: unknown[], source: string, notes: string[], name?: string): InputSecret[] {
  const flaws = new Map(documents.flatMap(manifestsIn));
  const stray = documents.findIndex(isStray);
  const refusal = `document ${stray + 1} is no Kubernetes object, so kubectl refuses the file; remove that text`;
  const manifests = [...flaws.keys()].filter((one) => name === undefined || [name, ""].includes(nameIn(one)));
  const place = (manifest: Fields): string => `${source}${nameIn(manifest) && `: ${printable(nameIn(manifest))}`}`;
  const all = manifests.filter(isSecret);
  const ours = all.filter(isForRegistry);
  const makers = manifests.flatMap((one) => (whyNoSecret(one) ? `${place(one)} ${whyNoSecret(one)}` : []));
  if (ours.length === 0 && makers[0]) throw new UsageError(makers[0]);
  notes.push(...makers);

  const chosen = new Set(ours.length > 0 ? ours : all);
  return all.flatMap((manifest) => {
    if (!chosen.has(manifest)) {
      notes.push(`Secret ${printable(nameIn(manifest))}: passed over, because it is no registry Secret`);
      return [];
    }
    return toSecret(manifest, source, flaws.get(manifest) ?? (stray < 0 ? undefined : refusal));
  });
}

/** Such as the lines `Pulled:` and `Digest:`, which Helm prints before a chart from a registry. */
function isStray(document: unknown): boolean {
  if (!isRecord(document)) return !Array.isArray(document);
  return !(document.kind || document.items || isSecret(document));
}

function nameIn({ metadata }: Fields): string {
  const name = isRecord(metadata) ? (metadata.name ?? metadata.generateName) : undefined;
  return typeof name === "string" ? name : "";
}

// An application's own config.json is no docker config, so that key alone decides nothing.
function isForRegistry(manifest: Fields): boolean {
  if (manifest.type === DOCKER_CONFIG_TYPE || manifest.type === LEGACY_TYPE) return true;
  if (entriesOf(manifest).some(([key]) => key === DOCKER_CONFIG_KEY || key === LEGACY_KEY)) return true;
  const isDockerConfig = (value: unknown): boolean =>
    typeof value === "string"
      ? /"(auths|credsStore|credHelpers)"/i.test(value) || isHostMap(parseJson(value))
      : isRecord(value) && "auths" in value;
  return valuesOf(manifest).some(isDockerConfig);
}

function isHostMap(value: unknown): boolean {
  return isRecord(value) && Object.entries(value).some(([key, entry]) => /[.:]/.test(key) && hasLogin(entry));
}

function entriesOf({ data, stringData }: Fields): [string, unknown][] {
  return [data, stringData].filter(isRecord).flatMap(Object.entries);
}

/** Each value as it is written and, if it is base64, as it is stored. */
function valuesOf(manifest: Fields): unknown[] {
  return entriesOf(manifest).flatMap(([, value]) => [
    value,
    typeof value === "string" ? decodeBase64(value, "optional")?.toString() : undefined,
  ]);
}
