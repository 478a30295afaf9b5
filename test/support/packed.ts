// For tests: the package as npm packs it. It is packed when a test first asks, for the whole run.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { extract } from "tar";
import { inject } from "vitest";
import { type Env, runOrThrow } from "../../src/process/group.ts";
import { packagePath } from "../../src/util/package-root.ts";

interface Manifest {
  name: string;
  files: string[];
  dependencies: Record<string, string>;
}

const ARCHIVE = "package.tgz";
const manifest: Manifest = JSON.parse(await readFile(packagePath("package.json"), "utf8"));

/** The root of the packed package, in a project that the tests share. */
export async function packedRoot(env: Env): Promise<string> {
  return join(await sharedProject(env), "node_modules", manifest.name);
}

export async function installPacked(project: string, env: Env): Promise<void> {
  await install(join(await sharedProject(env), ARCHIVE), project);
}

/** Of workers that ask at the same moment, each packs, and all use the result of the first. */
async function sharedProject(env: Env): Promise<string> {
  const dir = inject("packedDir");
  if (!dir) throw new Error("the packed package is only for the tests of the unit project");
  const project = join(dir, "project");
  if (existsSync(project)) return project;
  const draft = await mkdtemp(`${project}-`);
  await rename(await pack(await mkdtemp(`${project}-pack-`), env), join(draft, ARCHIVE));
  await install(join(draft, ARCHIVE), draft);
  await rename(draft, project).catch((error: unknown) => {
    if (!existsSync(project)) throw error;
  });
  return project;
}

/** Packs a copy, because some versions of npm run `prepare` whatever they are told, and other tests are using dist/. */
async function pack(dir: string, ambient: Env): Promise<string> {
  const copy = join(dir, "copy");
  const named = (await readdir(packagePath())).filter((name) => manifest.files.some((entry) => entry.startsWith(name)));
  await mkdir(copy);
  await runOrThrow("cp", ["-R", ...named, copy], { cwd: packagePath(), env: ambient });
  await writeFile(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const env = { ...ambient, npm_config_cache: join(dir, "npm"), npm_config_update_notifier: "false" };
  return join(copy, (await runOrThrow("npm", ["pack", "--silent"], { cwd: copy, env })).trim());
}

/** Installs without a registry. Only the dependencies that the package declares are within its reach. */
async function install(file: string, project: string): Promise<void> {
  const modules = join(project, "node_modules");
  await mkdir(join(modules, manifest.name), { recursive: true });
  await extract({ file, cwd: join(modules, manifest.name), strip: 1 });
  for (const name of Object.keys(manifest.dependencies)) {
    await mkdir(dirname(join(modules, name)), { recursive: true });
    await symlink(packagePath("node_modules", name), join(modules, name));
  }
}
