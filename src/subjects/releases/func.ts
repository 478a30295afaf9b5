import { join } from "node:path";
import { commit, inspect, stagingDir } from "../../environments/tools/cache.ts";
import { downloadRelease, sumFor } from "../../environments/tools/download.ts";
import { UsageError } from "../../util/errors.ts";
import { patienceFactor } from "../patience.ts";
import { probeCli } from "../probe.ts";
import { assetUrl, formatRelease, type ReleaseName } from "./names.ts";
import { cachePath, readAsset, type Source } from "./source.ts";

/** func's binary for this machine, checked against the release's checksums.txt, and its version. */
export async function fetchFunc(source: Source, release: ReleaseName): Promise<{ file: string; version: string }> {
  const { os, arch } = source.platform;
  const asset = `func_${os}_${arch}`;
  const { parsed: sha256 } = await readAsset(source, release, "checksums.txt", (sums, address) => {
    if (!/\bfunc_\w+_\w+/.test(sums)) throw new Error(`${address} is not func's list of checksums`);
    if (!sums.includes(asset)) throw new UsageError(`${formatRelease(release)} has no build for ${os}/${arch}`);
    return sumFor(asset, sums);
  });
  const file = cachePath(source, sha256, "func");
  if ((await inspect(file)) !== "intact") {
    await using staging = await stagingDir(source.cacheDir);
    const published = { url: assetUrl(release, asset), checksum: { sha256 }, archive: false };
    await commit(join(await downloadRelease(published, ["func"], staging.path, source), "func"), file);
  }
  return { file, version: release.version === "latest" ? await versionOf(file, source) : release.version };
}

/** Nothing else in a release says which one it is. */
async function versionOf(file: string, { cacheDir, env, signal }: Source): Promise<string> {
  await using home = await stagingDir(cacheDir);
  const context = { env: { HOME: home.path, PATH: env.PATH ?? "" }, cwd: home.path, signal };
  const { version } = await probeCli("cli", [file], { ...context, patience: patienceFactor(env) });
  const [, number] = /\((?:knative-)?v(\d+\.\d+\.\d+)\)$/.exec(version) ?? [];
  if (!number) throw new Error(`func@latest names no release of Knative in its version, ${JSON.stringify(version)}`);
  return number;
}
