import { existsSync } from "node:fs";
import { mkdir, rm, symlink } from "node:fs/promises";
import { basename, delimiter, dirname, join, posix, resolve } from "node:path";
import type { V1Container } from "@kubernetes/client-node";
import type { Env } from "../../../process/group.ts";
import { findOnPath } from "../../tools/executables.ts";
import type { Image } from "./layers.ts";
import { ADDRESS_VARIABLE, moveAddress, PORTS_VARIABLE } from "./loopback.ts";
import { isWithheld } from "./machine-programs.ts";
import { ownPlatform, platformOf } from "./native.ts";
import { type Mount, PathMap } from "./paths.ts";
import { kubeletLacks, REFUSALS_VARIABLE } from "./refusals.ts";
import { assembleRoot } from "./root.ts";
import { expand, type Variables } from "./variables.ts";

/** A container, ready to be made. */
export interface Recipe {
  container: V1Container;
  image: Image;
  variables: Variables;
}

export interface Surroundings {
  /** The container's own directory, which is emptied first. */
  dir: string;
  volumes: Map<string, string>;
  /** The machine's PATH, whose programs stand for those of the base image. */
  machinePath: string;
  preload: string;
  /** What the kubelet adds to every container's variables. */
  env: Env;
}

/** A container as a plain process. Disposal takes its mounts out of the volumes that other containers share. */
export interface Launch extends AsyncDisposable {
  command: string[];
  cwd: string;
  env: Env;
  paths: PathMap;
  portsDir: string;
  /** Whether the container declares a port or is probed. */
  serves: boolean;
}

export async function prepareLaunch({ container, image, variables }: Recipe, around: Surroundings): Promise<Launch> {
  const [root, portsDir] = [join(around.dir, "root"), join(around.dir, "ports")];
  await rm(around.dir, { recursive: true, force: true });
  await assembleRoot(image.layers, root);
  const { paths, links } = await mountVolumes(root, container, around.volumes);

  const env: Env = { HOME: paths.onMachine("/root"), ...around.env };
  const declared: Variables = new Map();
  for (const [name = "", ...value] of (image.config.Env ?? []).map((pair) => pair.split("="))) {
    declared.set(name, { value: value.join("=") });
  }
  for (const [name, variable] of variables) declared.set(name, variable);
  for (const [name, { value, verbatim }] of declared) env[name] = verbatim ? value : paths.inText(value);
  // A HOME outside the container would be a directory of the machine.
  if (!env.HOME?.startsWith(dirname(around.dir))) env.HOME = paths.onMachine(env.HOME || "/root");
  env.TMPDIR ??= paths.onMachine("/tmp");
  env.PATH = paths.searchPath(declared.get("PATH")?.value, around.machinePath);
  env.NODE_OPTIONS = `--require ${JSON.stringify(around.preload)} ${env.NODE_OPTIONS ?? ""}`.trim();
  env[PORTS_VARIABLE] = portsDir;
  env[REFUSALS_VARIABLE] = join(around.dir, "refusals");

  const cwd = paths.onMachine(container.workingDir || image.config.WorkingDir || "/");
  const imageVolumes = Object.keys(image.config.Volumes ?? {}).map((path) => paths.onMachine(path));
  for (const dir of [cwd, portsDir, env.HOME, ...imageVolumes]) await mkdir(dir, { recursive: true });

  const written = (words: string[] | undefined): string[] | undefined =>
    words?.length ? words.map((word) => expand(word, variables)) : undefined;
  const program = written(container.command) ?? image.config.Entrypoint ?? [];
  const args = written(container.args) ?? (container.command?.length ? [] : (image.config.Cmd ?? []));
  const command = paths.inCommand([...program, ...args]);
  const reserved = await moveAddress(env, portsDir);
  const release = async (): Promise<void> => {
    reserved?.[Symbol.dispose]();
    for (const link of links) await rm(link, { force: true });
  };
  const serves = Boolean(
    container.ports?.length || container.startupProbe || container.readinessProbe || container.livenessProbe,
  );
  return { command, cwd, env, paths, portsDir, serves, [Symbol.asyncDispose]: release };
}

/** Finds the file that the command starts, or says why the machine cannot run it. A link keeps its own name. */
export async function findProgram(launch: Launch, machine = ownPlatform): Promise<string> {
  const { cwd, env, paths, serves } = launch;
  const [name] = launch.command;
  if (!name) throw new Error("no command specified");
  const onPath = (env.PATH ?? "").split(delimiter).map((dir) => join(dir, basename(name)));
  // A script's interpreter arrives unmapped, and the image's own comes before the machine's.
  const named = [
    ...(name.startsWith("/") ? [paths.onMachine(name)] : []),
    ...(isWithheld(name) ? [] : [resolve(cwd, name)]),
  ];
  // The machine may keep the base image's programs elsewhere: /usr/local/bin/node is whichever node is on PATH.
  const elsewhere = /\/s?bin$/.test(dirname(name)) ? onPath : [];
  const shown = name.replace(paths.root, "");
  for (const file of name.includes("/") ? [...named, ...elsewhere] : onPath) {
    if (!findOnPath(file, env)) continue;
    const platform = file.startsWith(paths.root) ? await platformOf(file) : undefined;
    if (platform && platform !== machine) {
      const mismatch = `the program is built for ${platform}, and this machine is ${machine}`;
      // A real node has this machine's CPU, and runs Linux.
      const cause = platform === machine.replace(/^\w+/, "linux") ? kubeletLacks("a program for Linux") : undefined;
      throw new Error(`exec: "${shown}": exec format error: ${mismatch}`, { cause });
    }
    if (platform && serves && !env[ADDRESS_VARIABLE]) {
      throw kubeletLacks(`a native server without ${ADDRESS_VARIABLE}, through which it is kept on loopback`);
    }
    return file;
  }
  // The machine stands for the base image, which may well have had the program.
  const cause = !name.includes("/") || elsewhere.length > 0 ? kubeletLacks(`the program ${shown}`) : undefined;
  throw new Error(`exec: "${shown}": executable file not found in the image or on the machine's PATH`, { cause });
}

async function mountVolumes(
  root: string,
  container: V1Container,
  volumes: Map<string, string>,
): Promise<{ paths: PathMap; links: string[] }> {
  for (const dir of ["tmp", "root"]) await mkdir(join(root, dir), { recursive: true });
  const mounts: Mount[] = [];
  const links: string[] = [];
  const outerFirst = (container.volumeMounts ?? []).toSorted((a, b) => a.mountPath.length - b.mountPath.length);
  for (const { name, mountPath, subPath = "" } of outerFirst) {
    const mount = { path: posix.resolve("/", mountPath), source: join(volumes.get(name) ?? "", subPath) };
    if (!existsSync(mount.source)) await mkdir(mount.source, { recursive: true });
    // The link serves programs that reach the mount by a relative path.
    const place = new PathMap(root, mounts).onMachine(mount.path);
    await mkdir(dirname(place), { recursive: true });
    if (place.startsWith(`${root}/`)) await rm(place, { recursive: true, force: true });
    mounts.push(mount);
    if (existsSync(place)) continue;
    await symlink(mount.source, place);
    links.push(place);
  }
  return { paths: new PathMap(root, mounts), links };
}
