import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, posix } from "node:path";
import type { RuntimeName } from "../../../../contract/runtimes.ts";
import { layerFromArchive, layerFromDirectory } from "../../../../oci/layers.ts";
import type { Layer, RunConfig } from "../../../../oci/model.ts";
import { whiteoutOf } from "../../../../oci/whiteouts.ts";
import { withoutZstd } from "../../../../oci/zstd.ts";
import type { Env } from "../../../../process/group.ts";
import { packagePath } from "../../../../util/package-root.ts";
import { unpackLayer } from "../../kubelet/layers.ts";
import { PORTS_VARIABLE } from "../../kubelet/loopback.ts";
import { type Mount, PathMap } from "../../kubelet/paths.ts";
import { REFUSALS_VARIABLE } from "../../kubelet/refusals.ts";
import { assembleRoot } from "../../kubelet/root.ts";
import { isShell } from "../../kubelet/shell.ts";
import { runInStep, runWithToolchain } from "../run.ts";
import { ASSEMBLE_PROGRAM, LAYERS_VARIABLE } from "../s2i.ts";
import { CHOWN, quoted } from "../scripts.ts";

/** The image that a build starts from. */
export interface Base {
  config: RunConfig;
  layers: Layer[];
  /** Whose toolchain it stands for. */
  toolchain?: RuntimeName | undefined;
}

/** The files of an image while it is being built. Commands run in it as they do in one of the node's containers. */
export class Workbench {
  readonly paths: PathMap;
  readonly #dir: string;
  readonly #toolchain: RuntimeName | undefined;
  readonly #before: Map<string, string>;

  static async open(dir: string, base: Base, volumes: Mount[]): Promise<Workbench> {
    const layers = [];
    for (const [index, layer] of base.layers.entries()) {
      const unpacked = await unpackLayer(await withoutZstd(layer), join(dir, `base-${index}`));
      // Nothing is linked, so that every change is seen.
      layers.push({ ...unpacked, selfContained: false });
    }
    await assembleRoot(layers, join(dir, "root"));
    return new Workbench(dir, volumes, base.toolchain);
  }

  private constructor(dir: string, volumes: Mount[], toolchain: RuntimeName | undefined) {
    const root = join(dir, "root");
    this.#dir = dir;
    this.#toolchain = toolchain;
    this.paths = new PathMap(root, volumes);
    this.#before = survey(root);
    const assemble = [process.execPath, packagePath("dist", "builders", "main.js"), "assemble", root];
    const tools = { chown: CHOWN, [ASSEMBLE_PROGRAM]: `#!/bin/sh\nexec ${assemble.map(quoted).join(" ")}\n` };
    for (const path of [join(root, "tmp"), join(dir, "tools")]) mkdirSync(path, { recursive: true });
    for (const [name, script] of Object.entries(tools))
      writeFileSync(join(dir, "tools", name), script, { mode: 0o755 });
    writeFileSync(join(dir, "layers"), "");
  }

  /** A directory's contents go into the target. A file does so only if the target is a directory, or ends in a slash. */
  copy(source: string, target: string): void {
    const place = join(this.paths.root, target);
    const into = target.endsWith("/") || statSync(place, { throwIfNoEntry: false })?.isDirectory();
    const file = !statSync(source).isDirectory() && into ? join(place, basename(source)) : place;
    cpSync(source, file, { recursive: true, verbatimSymlinks: true });
  }

  /** `own` holds the variables of buildah itself. */
  run(command: string[], variables: Map<string, string>, workingDir: string, own: Env): Promise<number> {
    const { paths } = this;
    const env: Env = { HOME: paths.onMachine("/root"), TMPDIR: paths.onMachine("/tmp") };
    for (const [name, value] of variables) env[name] = paths.inText(value);
    // These keep a server that the build starts on loopback.
    env.NODE_OPTIONS = [own.NODE_OPTIONS, env.NODE_OPTIONS].join(" ").trim();
    env[PORTS_VARIABLE] = own[PORTS_VARIABLE];
    env[REFUSALS_VARIABLE] = own[REFUSALS_VARIABLE];
    const machinePath = [join(this.#dir, "tools"), own.PATH].join(delimiter);
    env.PATH = paths.searchPath(variables.get("PATH"), machinePath);
    env[LAYERS_VARIABLE] = join(this.#dir, "layers");
    const cwd = paths.onMachine(workingDir);
    mkdirSync(cwd, { recursive: true });
    const words = this.#asScript(command.at(-1) ?? "", command) ?? paths.inCommand(command);
    return this.#toolchain ? runWithToolchain(this.#toolchain, words, cwd, env) : runInStep(words, cwd, env);
  }

  /** The ready layers that a command asked for, and one with all that has changed. */
  async changes(): Promise<Layer[]> {
    const { root } = this.paths;
    const after = survey(root);
    for (const path of this.#before.keys()) {
      if (after.has(path) || after.get(posix.dirname(path)) !== DIRECTORY) continue;
      writeFileSync(join(root, dirname(path), whiteoutOf(basename(path))), "");
    }
    const include = (path: string, isDirectory: boolean): boolean =>
      isDirectory || !after.has(path) || after.get(path) !== this.#before.get(path);
    const ready = readFileSync(join(this.#dir, "layers"), "utf8").split("\n").filter(Boolean);
    return Promise.all([...ready.map(layerFromArchive), layerFromDirectory(root, { include })]);
  }

  /** An s2i script names /tmp/src, so a shell script that is a whole command has its paths mapped too. */
  #asScript(path: string, command: string[]): string[] | undefined {
    const file = this.paths.onMachine(path);
    const isWhole = command.length === 1 || (command.length === 3 && command[1] === "-c");
    if (!isWhole || !/^\/[\w./-]+$/.test(path) || !existsSync(file) || !(statSync(file).mode & 0o100)) return undefined;
    const script = readFileSync(file, "utf8");
    // A shell that is asked to run a text without a #! line reads it itself.
    const usual = command.length === 3 && !script.includes("\0") ? ["sh"] : [];
    const [shell = "", ...flags] = /^#!\s*(?:\S*\/env\s+)?(.*)/.exec(script)?.[1]?.trim().split(/\s+/) ?? usual;
    return isShell(shell) ? [basename(shell), ...flags, "-c", this.paths.inScript(shell, script), file] : undefined;
  }
}

const DIRECTORY = "directory";

/** Every path below the root, with something that differs once it has changed. */
function survey(root: string, parent = ".", found = new Map([[".", DIRECTORY]])): Map<string, string> {
  for (const name of readdirSync(join(root, parent))) {
    const path = posix.join(parent, name);
    const stats = lstatSync(join(root, path), { bigint: true });
    found.set(path, stats.isDirectory() ? DIRECTORY : [stats.ino, stats.size, stats.mode, stats.ctimeNs].join());
    if (stats.isDirectory()) survey(root, path, found);
  }
  return found;
}
