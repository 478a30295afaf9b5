import { existsSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Env, startProcess } from "../../process/group.ts";
import { refuseBrokenLinks, refuseOutsideDependencies } from "./local-dependencies.ts";
import { MIDDLEWARE_PACKAGE } from "./middleware.ts";
import { readPackageJson } from "./project.ts";

/** What npm is given besides the source. Both may hold tokens, so neither goes into an image. */
export interface InstallSettings {
  /** func.yaml's `buildEnvs`. */
  env: Record<string, string>;
  npmrc: string;
}

export interface InstallOptions {
  env: Env;
  signal?: AbortSignal | undefined;
  onOutput?: ((text: string) => void) | undefined;
}

/** In a staged source: installs its dependencies, runs its build script, and keeps only what it needs to run. */
export async function installDependencies(
  dir: string,
  settings: InstallSettings,
  options: InstallOptions,
): Promise<void> {
  const npm = (...args: string[]): Promise<void> =>
    runNpm(dir, args, { ...options, env: { ...options.env, ...settings.env } });
  const manifest = await readPackageJson(dir);
  const original = await readFile(join(dir, "package.json"));
  const { [MIDDLEWARE_PACKAGE]: _, ...dependencies } = manifest.dependencies ?? {};
  const dropMiddleware = (): Promise<void> =>
    writeFile(join(dir, "package.json"), JSON.stringify({ ...manifest, dependencies }));
  const install = ["package-lock.json", "npm-shrinkwrap.json"].some((file) => existsSync(join(dir, file)))
    ? "ci"
    : "install";

  refuseOutsideDependencies(dir, { ...manifest, dependencies });
  await writeFile(join(dir, ".npmrc"), settings.npmrc, { mode: 0o600 });
  if (manifest.scripts?.build) {
    // A compiler needs the development dependencies, and the middleware's types.
    await npm(install, "--include=dev");
    await npm("run", "build");
    await dropMiddleware();
    await npm("prune", "--omit=dev");
  } else {
    await dropMiddleware();
    await npm(install, "--omit=dev");
  }
  await writeFile(join(dir, "package.json"), original);
  // A second copy of the middleware would be found first, and the image's label would be wrong about it.
  const unwanted = [".npmrc", `node_modules/${MIDDLEWARE_PACKAGE}`, `node_modules/.bin/${MIDDLEWARE_PACKAGE}`];
  await Promise.all(unwanted.map((path) => rm(join(dir, path), { recursive: true, force: true })));
  await refuseBrokenLinks(dir);
}

async function runNpm(cwd: string, args: string[], { env, signal, onOutput }: InstallOptions): Promise<void> {
  signal?.throwIfAborted();
  // --prefix keeps npm from taking a directory further up for the project.
  const quiet = ["--prefix", cwd, "--no-audit", "--no-fund", "--no-update-notifier"];
  const npm = startProcess("npm", [...args, ...quiet], { env, cwd, onOutput });
  const stop = (): void => void npm.stop();
  signal?.addEventListener("abort", stop);
  const { code } = await npm.exited;
  signal?.removeEventListener("abort", stop);
  signal?.throwIfAborted();
  if (code !== 0) throw new Error(`npm ${args.join(" ")} exited with ${code}:\n${causeIn(npm.tail())}`);
}

/** npm's output without the warnings before its error, and the usage and the log's name after it. */
function causeIn(output: string): string {
  const cause = output
    .replace(/^(npm (error|ERR!) .*\n)?(npm (error|ERR!) *\n)*npm (error|ERR!) Usage:$[\s\S]*/m, "")
    .replace(/^npm (warn|WARN|notice|(error|ERR!)( A complete log| *$)).*\n?/gm, "")
    .trim();
  // A compiler's first error is the one to read, and npm's own comes last.
  return cause.length > 2000 ? `${cause.slice(0, 1000)}\n[...]\n${cause.slice(-1000)}` : cause;
}
