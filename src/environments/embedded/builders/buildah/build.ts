import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { readImage } from "../../../../oci/images.ts";
import { layerFromFiles } from "../../../../oci/layers.ts";
import type { Layer, RunConfig } from "../../../../oci/model.ts";
import { isLoopbackHost, parseImageReference } from "../../../../oci/reference.ts";
import type { Env } from "../../../../process/group.ts";
import { decodeText } from "../../../../util/decode.ts";
import { messageOf } from "../../../../util/errors.ts";
import type { Mount } from "../../kubelet/paths.ts";
import type { OwnContainer } from "../container.ts";
import { builderLacks, Exit } from "../failures.ts";
import { builderImages } from "../s2i.ts";
import { splitPair, splitWords } from "../words.ts";
import { commandOf, execForm, type Instruction, parseDockerfile } from "./dockerfile.ts";
import { type Access, visit } from "./registry.ts";
import type { BuiltImage, Storage } from "./storage.ts";
import { type Base, Workbench } from "./workbench.ts";

export interface Build {
  dockerfile: string;
  context: string;
  volumes: Mount[];
  access: Access;
  storage: Storage;
  container: OwnContainer;
}

interface Stage {
  env: Env;
  context: string;
  bench: Workbench;
  config: RunConfig;
  variables: Map<string, string>;
  /** An ENTRYPOINT clears only the base image's CMD. */
  hasOwnCmd?: boolean;
}

const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Carries out a Dockerfile. */
export async function build(request: Build): Promise<BuiltImage> {
  const { context, storage, container } = request;
  const ignoreFile = [".containerignore", ".dockerignore"].find((name) => existsSync(join(context, name)));
  if (ignoreFile) throw builderLacks(ignoreFile);
  const instructions = parseDockerfile(container.asWritten(readDockerfile(request.dockerfile)));
  const announce = (at: number): void =>
    console.log(`STEP ${at + 1}/${instructions.length}: ${instructions[at]?.keyword} ${instructions[at]?.text}`);

  announce(0);
  const base = await pull(instructions[0]?.text ?? "", request);
  const dir = mkdtempSync(join(storage.dir, "build-"));
  try {
    const stage: Stage = {
      env: container.env,
      context,
      bench: await Workbench.open(dir, base, request.volumes),
      config: structuredClone(base.config),
      variables: new Map((base.config.Env ?? []).map(splitPair)),
    };
    if (!stage.variables.has("PATH")) stage.variables.set("PATH", DEFAULT_PATH);
    for (const [at, instruction] of instructions.entries()) {
      if (at === 0) continue;
      announce(at);
      await apply(instruction, stage).catch((error: unknown) => {
        const message = `building at STEP "${instruction.keyword} ${instruction.text}": ${messageOf(error)}`;
        throw error instanceof Exit ? new Exit(error.code, message) : new Error(message, { cause: error });
      });
    }
    const added = await Promise.all((await stage.bench.changes()).map((layer) => storage.keep(layer)));
    const config = {
      ...stage.config,
      Env: [...stage.variables].map((pair) => pair.join("=")),
      Labels: { ...stage.config.Labels, "io.buildah.version": "stand-in" },
    };
    return { config, layers: [...base.layers, ...added], created: new Date().toISOString() };
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

function readDockerfile(file: string): string {
  const bytes = readFileSync(file);
  try {
    return decodeText(bytes);
  } catch (error) {
    throw new Error(`${file} ${messageOf(error)}`);
  }
}

async function pull(name: string, { access, storage }: Build): Promise<Base> {
  if (name === "scratch") return { config: {}, layers: [] };
  const image = parseImageReference(name);
  const builder = builderImages.find((each) => each.name === `${image.host}/${image.repository}`);
  if (builder) {
    const { config, files, toolchain } = builder;
    return { config, toolchain, layers: [await storage.keep(await layerFromFiles(files()))] };
  }
  if (!isLoopbackHost(image.host)) {
    throw builderLacks(`the base image ${name}: it has only ${builderImages.map((each) => each.name).join(", ")}`);
  }
  return visit(image, access, `creating build container: initializing source docker://${name}`, async (client) => {
    const { config, layers: remote } = await readImage(client, image);
    const layers: Layer[] = [];
    for (const layer of remote) layers.push(await storage.keep(layer));
    return { config: config.config ?? {}, layers };
  });
}

async function apply({ keyword, text }: Instruction, stage: Stage): Promise<void> {
  const { bench, config, variables } = stage;
  const words = (): string[] => splitWords(text, variables);
  const pairs = (): [string, string][] => {
    const [first = "", ...rest] = words();
    return first.includes("=") ? [first, ...rest].map(splitPair) : [[first, rest.join(" ")]];
  };
  switch (keyword) {
    case "LABEL":
      config.Labels = { ...config.Labels, ...Object.fromEntries(pairs()) };
      break;
    case "ENV":
      for (const [name, value] of pairs()) variables.set(name, value);
      break;
    case "USER":
      config.User = words().join(" ");
      break;
    case "WORKDIR":
      config.WorkingDir = posix.resolve("/", config.WorkingDir ?? "", words().join(" "));
      mkdirSync(join(bench.paths.root, config.WorkingDir), { recursive: true });
      break;
    case "EXPOSE":
      for (const port of words()) {
        config.ExposedPorts = { ...config.ExposedPorts, [port.includes("/") ? port : `${port}/tcp`]: {} };
      }
      break;
    case "CMD":
      config.Cmd = commandOf(text);
      stage.hasOwnCmd = true;
      break;
    case "ENTRYPOINT":
      config.Entrypoint = commandOf(text);
      if (!stage.hasOwnCmd) config.Cmd = null;
      break;
    case "COPY":
      copy(execForm(text) ?? words(), stage);
      break;
    case "RUN": {
      const code = await bench.run(commandOf(text), variables, config.WorkingDir || "/", stage.env);
      if (code !== 0) throw new Exit(code, `exit status ${code}`);
    }
  }
}

function copy(words: string[], { context, bench, config }: Stage): void {
  const [sources, target = ""] = [words.slice(0, -1), words.at(-1)];
  if (sources.length === 0) throw new Error("COPY requires at least two arguments");
  const slash = /(^|\/)\.?$/.test(target) || sources.length > 1 ? "/" : "";
  for (const source of sources) {
    if (/[*?[]/.test(source)) throw builderLacks(`the pattern ${source}`);
    const file = join(context, posix.resolve("/", source));
    if (!existsSync(file))
      throw new Error(`checking on sources under "${context}": ${source}: no such file or directory`);
    bench.copy(file, posix.resolve("/", config.WorkingDir ?? "", target) + slash);
  }
}
