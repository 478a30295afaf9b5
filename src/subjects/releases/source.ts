import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inspect, keepText } from "../../environments/tools/cache.ts";
import type { Platform } from "../../environments/tools/catalogue.ts";
import { downloadText, mirrored } from "../../environments/tools/download.ts";
import { isNotFound } from "../../environments/tools/receive.ts";
import { digestOf } from "../../oci/model.ts";
import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { assetUrl, formatRelease, type ReleaseName, releasesPage } from "./names.ts";

/** Where releases come from, where they are kept, and what they have to run on. */
export interface Source {
  env: Env;
  cacheDir: string;
  platform: Platform;
  signal: AbortSignal;
}

/** A place in the cache for what `key` names for ever. */
export function cachePath({ cacheDir }: Source, key: string, file: string): string {
  return join(cacheDir, "releases", digestOf(key).slice("sha256:".length, 39), file);
}

/**
 * Reads the text that says what a release consists of, and so whether it exists. It is kept once `parse` has accepted
 * it, so that a proxy's error page never is. That of `latest` is fetched every time.
 */
export async function readAsset<T>(
  source: Source,
  release: ReleaseName,
  file: string,
  parse: (text: string, address: string) => T,
): Promise<{ parsed: T; text: string }> {
  const url = assetUrl(release, file);
  const address = mirrored(url, source.env);
  const path = cachePath(source, address, file);
  const isKept = (await inspect(path)) === "intact";
  const missing = (error: unknown): never => {
    if (!isNotFound(error)) throw error;
    const list = `The releases are listed at ${releasesPage(release)}`;
    throw new UsageError(`there is no release ${formatRelease(release)}: ${address} was not found. ${list}`);
  };
  const text = isKept ? await readFile(path, "utf8") : await downloadText(url, source).catch(missing);
  const parsed = parse(text, address);
  if (!isKept && release.version !== "latest") await keepText(source.cacheDir, path, text);
  return { parsed, text };
}
