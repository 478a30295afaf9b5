import { constants, existsSync } from "node:fs";
import { access, mkdir, open, rm, stat, symlink } from "node:fs/promises";
import { basename, delimiter, dirname, join, posix, resolve } from "node:path";
import type { V1Container } from "@kubernetes/client-node";
import type { Env } from "../../../process/group.ts";
import type { Image } from "./images.ts";
import { PORTS_VARIABLE } from "./loopback.ts";
import { type Mount, PathMap } from "./paths.ts";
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
}

export async function prepareLaunch({ container, image, variables }: Recipe, around: Surroundings): Promise<Launch> {
  const [root, portsDir] = [join(around.dir, "root"), join(around.dir, "ports")];
  await rm(around.dir, { recursive: true, force: true });
  await assembleRoot(image.layers, root);
  const { paths, links } = await mountVolumes(root, container, around.volumes);

  const env: Env = { HOME: paths.onMachine("/root"), ...around.env };
  for (const [name = "", ...value] of (image.config.Env ?? []).map((pair) => pair.split("="))) {
    env[name] = paths.inText(value.join("="));
  }
  for (const [name, { value, verbatim }] of variables) env[name] = verbatim ? value : paths.inText(value);
  // A HOME outside the container would be a directory of the machine.
  if (!env.HOME?.startsWith(dirname(around.dir))) env.HOME = paths.onMachine(env.HOME || "/root");
  env.TMPDIR ??= paths.onMachine("/tmp");
  const ownPath = (env.PATH ?? "").split(delimiter).filter((dir) => dir.startsWith(dirname(around.dir)));
  env.PATH = [...ownPath, around.machinePath].join(delimiter);
  env.NODE_OPTIONS = `--require ${JSON.stringify(around.preload)} ${env.NODE_OPTIONS ?? ""}`.trim();
  env[PORTS_VARIABLE] = portsDir;

  const cwd = paths.onMachine(container.workingDir || image.config.WorkingDir || "/");
  for (const dir of [cwd, portsDir, env.HOME]) await mkdir(dir, { recursive: true });

  const written = (words: string[] | undefined): string[] | undefined =>
    words?.length ? words.map((word) => expand(word, variables)) : undefined;
  const program = written(container.command) ?? image.config.Entrypoint ?? [];
  const args = written(container.args) ?? (container.command?.length ? [] : (image.config.Cmd ?? []));
  const command = paths.inCommand([...program, ...args]);
  const unmount = async (): Promise<void> => {
    for (const link of links) await rm(link, { force: true });
  };
  return { command, cwd, env, paths, portsDir, [Symbol.asyncDispose]: unmount };
}

/** Finds the file that the command starts, or says why the machine cannot run it. */
export async function findProgram({ command: [name], cwd, env, paths }: Launch): Promise<string> {
  if (!name) throw new Error("no command specified");
  const onPath = (env.PATH ?? "").split(delimiter).map((dir) => join(dir, basename(name)));
  // The machine may keep the base image's programs elsewhere: /usr/local/bin/node is whichever node is on PATH.
  const elsewhere = /\/s?bin$/.test(dirname(name)) ? onPath : [];
  const shown = name.replace(paths.root, "");
  const hint = "the embedded environment runs containers as plain processes; use --env kind for other images";
  for (const file of name.includes("/") ? [resolve(cwd, name), ...elsewhere] : onPath) {
    if (!(await isExecutable(file))) continue;
    if (file.startsWith(paths.root) && (await isNative(file))) {
      throw new Error(`exec: "${shown}": the machine cannot run a native program from an image (${hint})`);
    }
    return file;
  }
  throw new Error(`exec: "${shown}": executable file not found in the image or on the machine's PATH (${hint})`);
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

async function isExecutable(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}

async function isNative(file: string): Promise<boolean> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(4), 0, 4, 0).finally(() => handle.close());
  return buffer.toString("latin1") === "\x7fELF";
}
