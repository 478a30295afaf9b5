// Finds the machine's Go and Python for a run. A CLI, embedded's builders and the scenarios all build with these.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { launcherOf, type RuntimeName, type Toolchain, toolchains } from "../contract/runtimes.ts";
import { imageMirror, inMirror } from "../environments/settings.ts";
import { defaultCacheDir, findOnPath } from "../environments/tools/index.ts";
import { proxyLogins, proxyVariables } from "../net/proxy.ts";
import { type Env, runProcess } from "../process/group.ts";
import { shellQuote } from "../process/shell.ts";
import { packagePath } from "../util/package-root.ts";
import { goWrapper } from "./go-wrapper.ts";

export interface Toolchains {
  /** Holds their programs and launchers. */
  bin: string;
  /** Their settings and caches, for a subject that runs them itself. */
  env: Record<string, string>;
  /** With an image mirror, the base images as it has them. func would go to Docker Hub. */
  mirroredBases: Partial<Record<RuntimeName, string>>;
  /** Why this machine cannot build a runtime that was wanted. */
  obstacles: Partial<Record<RuntimeName, string>>;
}

type Settings = Record<string, string>;

export async function prepareToolchains(wanted: RuntimeName[], env: Env, bin: string): Promise<Toolchains> {
  const all: Toolchains = { bin, env: {}, mirroredBases: {}, obstacles: {} };
  const prepare = async ([runtime, toolchain]: [RuntimeName, Toolchain]): Promise<Settings> => {
    const dir = join(dirname(bin), `${runtime}-toolchain`);
    await mkdir(dir);
    const found = await ask(runtime, toolchain, dir, env);
    if (typeof found === "string") {
      all.obstacles[runtime] = found;
      return {};
    }
    const mirror = imageMirror(env);
    const base = mirror && (await baseImageOf(toolchain, env));
    if (base) all.mirroredBases[runtime] = inMirror(base, mirror);
    const caches = toolchain.caches.map((name) => [name, join(defaultCacheDir(env), runtime, name.toLowerCase())]);
    const settings = { ...toolchain.env, ...found.settings, ...Object.fromEntries(caches), ...proxyVariables(env) };
    // The program on the user's PATH may be a shim that needs their HOME.
    const program =
      runtime === "go"
        ? goWrapper({ go: found.file, dir: bin, flock: findOnPath("flock", env) })
        : `#!/bin/sh\nexec ${shellQuote(found.file)} "$@"\n`;
    await writeFile(join(bin, toolchain.command), program, { mode: 0o755 });
    // What a toolchain notes about itself must not end up in the HOME of an image.
    await writeFile(join(bin, launcherOf(runtime)), launcher({ ...settings, XDG_CONFIG_HOME: dir }), { mode: 0o700 });
    return settings;
  };
  const each = await Promise.all(toolchains.filter(([runtime]) => wanted.includes(runtime)).map(prepare));
  return { ...all, env: Object.assign({}, ...each) };
}

/** What a function that is built on this machine is put on, if it needs a base and the machine has its toolchain. */
export async function baseImageOf({ program, baseImage }: Toolchain, env: Env): Promise<string | undefined> {
  const onPath = findOnPath(program, env);
  if (!baseImage || !onPath) return undefined;
  const version = (await runProcess(onPath, ["-V"], { env })).stdout.match(/\d+\.\d+/)?.[0];
  return version && baseImage(version);
}

/** The logins in the addresses of the user's proxies and indexes. */
export function loginsOf({ env }: Toolchains): string[] {
  const addresses = Object.values(env).flatMap((value) => value.match(/\w+:\/\/[^\s,|]+/g) ?? []);
  return proxyLogins({}, ...addresses);
}

/** A build's own variables win over these. */
function launcher(settings: Settings): string {
  const lines = Object.entries(settings).map(
    ([name, value]) => `[ "$${name}" ] || export ${name}=${shellQuote(value)}`,
  );
  return ["#!/bin/sh", ...lines, 'exec "$@"', ""].join("\n");
}

/** Asks as the user, whose settings may be in a file of the toolchain's. Resolves with the obstacle if there is one. */
async function ask(
  runtime: RuntimeName,
  { program, command, printsSettings, rootVariable, variables }: Toolchain,
  scratch: string,
  env: Env,
): Promise<{ file: string; settings: Settings } | string> {
  const onPath = findOnPath(program, env);
  if (!onPath) return `"${program}" is not on PATH`;
  const args = [...printsSettings(packagePath("fixtures", "functions", runtime), scratch), ...variables];
  const { code, stdout, stderr } = await runProcess(onPath, args, { env });
  if (code !== 0) return `"${program}" exits with ${code}: ${stderr.trim().split("\n")[0]}`;
  const lines = stdout.split("\n");
  const values = variables.map((name, at) => [name, lines[at] || env[name]]);
  const settings: Settings = Object.fromEntries(values.filter(([, value]) => value));
  const file = findOnPath(join(settings[rootVariable] ?? "/", "bin", command), env);
  return file ? { file, settings } : `the ${rootVariable} that "${program}" gives has no bin/${command}`;
}
