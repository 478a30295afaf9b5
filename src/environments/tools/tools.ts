import { constants, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import type { Env } from "../../process/group.ts";
import { isDiskFull, messageOf, UsageError } from "../../util/errors.ts";
import type { Finding, Progress } from "../environment.ts";
import { commit, defaultCacheDir, inspect, stagingDir, unwritableCache } from "./cache.ts";
import { type Catalogue, catalogue, machinePlatform, type Platform, type ToolName } from "./catalogue.ts";
import { findConda, forgetPrefix, installWithConda } from "./conda.ts";
import { downloadRelease, mirrored } from "./download.ts";
import { findOnPath } from "./executables.ts";

export interface ToolOptions {
  env: Env;
  cacheDir?: string;
  progress?: Progress;
  signal?: AbortSignal;
  platform?: Platform;
  catalogue?: Catalogue;
}

const DIRECTORY_SETTINGS = ["FUNC_CONFORMANCE_TOOLS_DIR", "KUBEBUILDER_ASSETS"];
const ADVICE = "put it in a directory and set FUNC_CONFORMANCE_TOOLS_DIR to that";

/** Paths of tools, all of which must be had. */
export async function ensureTools<Name extends ToolName>(
  names: readonly Name[],
  options: ToolOptions,
): Promise<Record<Name, string>> {
  return requireTools(names, await obtainTools(names, options));
}

export function requireTools<Name extends ToolName>(
  names: readonly Name[],
  obtained: Record<Name, string | Error>,
): Record<Name, string> {
  const problems = names.flatMap((name) => (obtained[name] instanceof Error ? [messageOf(obtained[name])] : []));
  if (problems.length > 0) throw new Error(problems.join("\n"));
  return obtained as Record<Name, string>;
}

/** Each tool's path, or why it cannot be had: from a named directory, the cache, conda-forge, then its makers. */
export async function obtainTools<Name extends ToolName>(
  names: readonly Name[],
  options: ToolOptions,
): Promise<Record<Name, string | Error>> {
  const located = await Promise.all(names.map((name) => locate(name, options)));
  const wanted = located.filter(({ state }) => state !== "intact" && state !== "named");
  const { progress = (_title, step) => step() } = options;
  const list = wanted.map(({ name, state }) => (state === "damaged" ? `${name} (the cached copy is damaged)` : name));
  let failures: Map<ToolName, string[]> | undefined;
  const fetchAll = async (): Promise<void> => {
    failures = await fetchTools(wanted, options);
    // Only so that the step shows as failed. The caller decides which tools it can do without.
    if (failures.size > 0) throw new Error("not every tool was fetched");
  };
  if (wanted.length > 0) {
    await progress(`Fetching ${list.join(", ")}`, fetchAll).catch((error) => failures ?? Promise.reject(error));
  }

  const outcome = ({ name, path, state }: Located): string | Error => {
    const reasons = failures?.get(name);
    if (!reasons) return path;
    const problem =
      state === "damaged" ? `${path} is damaged and cannot be fetched again` : `${name} cannot be fetched`;
    return new Error(`${problem}; ${ADVICE}.${reasons.map((reason) => `\n  ${reason}`).join("")}`);
  };
  return Object.fromEntries(located.map((tool) => [tool.name, outcome(tool)])) as Record<Name, string | Error>;
}

/** Whether the tool's makers publish it for this machine. */
export function isPublished(name: ToolName, options: ToolOptions): boolean {
  return settled(options).catalogue[name].release(settled(options).platform) !== undefined;
}

/** Whether the user supplies the tool. */
export function isSupplied(name: ToolName, env: Env): boolean {
  return supplied(name, env) !== undefined;
}

/** Says where a tool is or would come from. Fetches nothing. */
export async function diagnoseTool(name: ToolName, options: ToolOptions): Promise<Finding> {
  const { path, state } = await locate(name, options);
  if (state === "intact" || state === "named") return { subject: name, ok: true, detail: path };
  const { catalogue, platform } = settled(options);
  const conda = findConda(options.env);
  const url = catalogue[name].release(platform)?.url;
  const source = conda ? `conda-forge with ${basename(conda)}` : url && mirrored(url, options.env);
  const status = state === "damaged" ? `${path} is damaged` : "not fetched yet";
  return source
    ? { subject: name, ok: true, detail: `${status}; the next run fetches it from ${source}` }
    : { subject: name, ok: false, detail: `${unpublished(platform)}; install micromamba, or ${ADVICE}` };
}

interface Located {
  name: ToolName;
  path: string;
  state: "named" | "intact" | "absent" | "damaged";
}

async function locate(name: ToolName, options: ToolOptions): Promise<Located> {
  const own = supplied(name, options.env);
  if (own) return { name, path: own, state: "named" };
  const { cacheDir, catalogue, platform } = settled(options);
  const path = join(cacheDir, "tools", `${platform.os}-${platform.arch}`, `${name}-${catalogue[name].series}`, name);
  return { name, path, state: await inspect(path) };
}

function supplied(name: ToolName, env: Env): string | undefined {
  for (const setting of DIRECTORY_SETTINGS) {
    const dir = env[setting];
    if (!dir) continue;
    if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(`${setting} is set to ${dir}, which is not a directory`);
    }
    const path = resolve(dir, name);
    if (findOnPath(path, env)) return path;
    if (statSync(path, { throwIfNoEntry: false })) throw new UsageError(`${path}, in ${setting}, is not executable`);
  }
  return undefined;
}

/** Fills the cache, and returns what went wrong for each tool that is still missing. */
async function fetchTools(tools: Located[], options: ToolOptions): Promise<Map<ToolName, string[]>> {
  const { cacheDir, catalogue, platform } = settled(options);
  await using staging = await stagingDir(cacheDir);
  const failures = new Map(tools.map(({ name }) => [name, [] as string[]]));

  const attempt = async (group: Located[], source: () => Promise<string>): Promise<void> => {
    const note = (name: ToolName, error: unknown): void => {
      options.signal?.throwIfAborted();
      if (error instanceof UsageError) throw error;
      // No other source would fit either.
      if (isDiskFull(error)) throw unwritableCache(cacheDir, error);
      failures.get(name)?.push(messageOf(error));
    };
    const dir = source();
    for (const { name, path } of group) {
      try {
        // A copy, because conda links its files to a cache of its own.
        await copyFile(join(await dir, name), join(staging.path, name), constants.COPYFILE_FICLONE);
        await commit(join(staging.path, name), path);
        failures.delete(name);
      } catch (error) {
        note(name, error);
      }
    }
  };

  const conda = findConda(options.env);
  if (conda) {
    const specs = tools.map(({ name }) => catalogue[name].conda);
    const prefix = join(staging.path, "conda");
    await attempt(tools, () => installWithConda(conda, specs, prefix, options)).finally(() =>
      forgetPrefix(conda, prefix, options.env),
    );
  }

  const downloads = new Map<string, Promise<void>>();
  const remaining = tools.filter(({ name }) => failures.has(name));
  for (const { name } of remaining) {
    const release = catalogue[name].release(platform);
    if (!release) failures.get(name)?.push(unpublished(platform));
    if (!release || downloads.has(release.url)) continue;
    const group = remaining.filter((tool) => catalogue[tool.name].release(platform)?.url === release.url);
    const programs = group.map((tool) => tool.name);
    downloads.set(
      release.url,
      attempt(group, () => downloadRelease(release, programs, staging.path, options)),
    );
  }
  // All must have ended before their directory goes.
  await Promise.allSettled(downloads.values());
  await Promise.all(downloads.values());
  return failures;
}

function unpublished({ os, arch }: Platform): string {
  return `its makers publish no build for ${os}/${arch}`;
}

function settled(options: ToolOptions): { cacheDir: string; catalogue: Catalogue; platform: Platform } {
  return {
    cacheDir: options.cacheDir ?? defaultCacheDir(options.env),
    catalogue: options.catalogue ?? catalogue,
    platform: options.platform ?? machinePlatform(),
  };
}
