import { chmodSync, existsSync, mkdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join, posix, relative, resolve } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import validRange from "semver/ranges/valid.js";
import type { Env } from "../../../../process/group.ts";
import { builderLacks } from "../failures.ts";
import { runInStep } from "../run.ts";
import { commandsOf, type Manifest, readLock, readManifest } from "./manifest.ts";
import { SHIPPED_MODULES, shippedFor } from "./shipped.ts";

export interface Installation {
  /** The root of the image that is being built. */
  root: string;
  /** The function's directory, below the root. */
  dir: string;
  /** `ci` refuses a lock file that does not fit package.json, and `install` overrules it. */
  command: "ci" | "install";
  /** The scripts to run after those of the installation itself, if the function has them. */
  scripts: string[];
  env: Env;
}

interface Dependency {
  name: string;
  range: string;
  /** The directory of the package that asks for it. */
  from: string;
}

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

/**
 * Does the work of npm, offline. A shipped package is linked and not copied, which saves packing thousands of files for
 * each build, so the image also needs the layer whose archive is returned.
 */
export async function install({ root, dir, command, scripts, env }: Installation): Promise<string | undefined> {
  const manifest = readManifest(dir);
  if (manifest.workspaces) throw builderLacks("npm workspaces");
  const commands = [
    ...INSTALL_SCRIPTS.flatMap((name) => manifest.scripts?.[name] || []),
    ...scripts.flatMap((name) => commandsOf(manifest, name)),
  ];
  const needed = await gather(dir, { ...manifest.dependencies, ...manifest.optionalDependencies }, root);
  // Only a script could use the development dependencies, which the real builders prune afterwards.
  const forScripts = commands.length > 0 ? await gather(dir, manifest.devDependencies, root) : [];
  const wanted = [...needed, ...forScripts].map((each) => locked(each, dir, command));

  const shipped = shippedFor(new Map(wanted.toReversed().map(({ name, range }) => [name, range])));
  const modules = join(root, SHIPPED_MODULES);
  const links = wanted.map(({ name, range, from }) => ({
    path: join(from, "node_modules", name),
    ...shipped.find(name, range),
  }));
  const made = links.map(({ path, dir: name, bin }) => [link(path, join(modules, name)), ...linkPrograms(path, bin)]);
  // What those packages depend on can be required too, as after npm's hoisting.
  if (links.length > 0) link(join(dirname(dir), "node_modules"), modules);

  if (commands.length > 0 && links.length > 0) await unpack(shipped.archive, root, 0);
  for (const script of commands) {
    console.log(`> ${script}`);
    const PATH = [join(dir, "node_modules/.bin"), env.PATH].join(delimiter);
    const code = await runInStep(["/bin/sh", "-c", script], dir, { ...env, PATH });
    if (code !== 0)
      throw new Error(`npm error code ${code}\nnpm error command failed\nnpm error command sh -c ${script}`);
  }
  const kept = new Set(made.slice(0, needed.length).flat());
  for (const path of made.flat()) if (!kept.has(path)) rmSync(path, { force: true });
  rmSync(dirname(modules), { recursive: true, force: true });
  return links.length > 0 ? shipped.archive : undefined;
}

/** Installs the `file:` dependencies, and theirs, and returns what has to come from the registry. */
async function gather(
  from: string,
  dependencies: Manifest["dependencies"],
  root: string,
  seen = new Set([from]),
): Promise<Dependency[]> {
  const wanted: Dependency[] = [];
  for (const [name, range] of Object.entries(dependencies ?? {})) {
    if (!/^(@\w[\w.~-]*\/)?\w[\w.~-]*$/.test(name)) throw new Error(`npm error Invalid package name "${name}"`);
    const local = /^file:(.*)|^(\.\.?\/.*)/.exec(range);
    if (!local) {
      wanted.push({ name, range, from });
      continue;
    }
    const source = resolve(from, local[1] ?? local[2] ?? "");
    if (!source.startsWith(`${root}/`) || !existsSync(source)) {
      throw new Error(`npm error code ENOENT\nnpm error ${name}@${range} is not in the function's source`);
    }
    const path = join(from, "node_modules", name);
    const isArchive = statSync(source).isFile();
    if (isArchive) await unpack(source, path, 1);
    else link(path, source);
    const dir = isArchive ? path : source;
    const manifest = readManifest(dir);
    const script = INSTALL_SCRIPTS.find((each) => manifest.scripts?.[each]);
    if (script) throw builderLacks(`the ${script} script of the dependency ${name}`);
    const programs = typeof manifest.bin === "string" ? { [name]: manifest.bin } : (manifest.bin ?? {});
    for (const program of linkPrograms(path, programs)) if (existsSync(program)) chmodSync(program, 0o755);
    if (!seen.has(dir)) wanted.push(...(await gather(dir, manifest.dependencies, root, seen.add(dir))));
  }
  return wanted;
}

/** The function's own dependencies get exactly the version in its lock file. */
function locked(dependency: Dependency, dir: string, command: Installation["command"]): Dependency {
  const { name, range, from } = dependency;
  const lock = from === dir ? readLock(dir) : undefined;
  if (!lock) return dependency;
  const { version } = lock.packages?.[`node_modules/${name}`] ?? lock.dependencies?.[name] ?? {};
  if (version && satisfies(version, range)) return { ...dependency, range: version };
  // A tag or a URL is left to be refused by name.
  if (command === "install" || (version && !validRange(range))) return dependency;
  const fault = version
    ? `Invalid: lock file's ${name}@${version} does not satisfy ${name}@${range}`
    : `Missing: ${name}@${range} from lock file`;
  throw new Error(
    `npm error code EUSAGE\nnpm error \`npm ci\` needs package.json and package-lock.json to be in sync\nnpm error ${fault}`,
  );
}

function linkPrograms(installed: string, programs: Record<string, string>): string[] {
  const bin = join(installed.slice(0, installed.lastIndexOf("/node_modules/")), "node_modules/.bin");
  return Object.entries(programs).map(([name, file]) =>
    link(join(bin, posix.basename(name)), join(installed, posix.resolve("/", file))),
  );
}

function link(path: string, target: string): string {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { recursive: true, force: true });
  symlinkSync(relative(dirname(path), target), path);
  return path;
}

async function unpack(file: string, cwd: string, strip: number): Promise<void> {
  const { extract } = await import("tar");
  mkdirSync(cwd, { recursive: true });
  extract({ file, cwd, strip, sync: true, preserveOwner: false });
}
