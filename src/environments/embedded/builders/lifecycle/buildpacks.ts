import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type RuntimeName, toolchains } from "../../../../contract/runtimes.ts";
import type { ImageRecipe } from "../../../../oci/images.ts";
import { layerFromArchive, layerFromDirectory } from "../../../../oci/layers.ts";
import type { Layer, RunConfig } from "../../../../oci/model.ts";
import type { Env } from "../../../../process/group.ts";
import { APP_DIR, buildpackConfig, prepareBuildpack, WEB_PROCESS } from "../../../buildpack.ts";
import type { OwnContainer } from "../container.ts";
import { builderLacks, Exit } from "../failures.ts";
import { install } from "../node/install.ts";
import { readLock, readManifest } from "../node/manifest.ts";
import { startScript } from "../node/start.ts";
import { runWithToolchain } from "../run.ts";
import { splitPair, splitWords } from "../words.ts";

type Variables = Map<string, string>;

/** The tiny one has fewer buildpacks. */
export type Builder = "base" | "tiny";

const LABELS = "BP_IMAGE_LABELS";
const NO_GROUP = "No buildpack groups passed detection.";
const NOTHING_DETECTED = 20;
const MAIN_FILES = ["server.js", "app.js", "main.js", "index.js"];

/** Files that would bring in one of the real builder's other buildpacks. */
const OTHER_BUILDPACKS = {
  "pyproject.toml": "Poetry Run",
  "requirements.txt": "Pip Install",
  "pom.xml": "Java",
  "Cargo.toml": "Rust",
  "yarn.lock": "Yarn",
  Procfile: "Procfile",
};
/** Variables that the real buildpacks would act on, and these do not. */
const UNSUPPORTED_FOR_NODE = /^BP_(NODE_(?!RUN_SCRIPTS$)|NPM_|OCI_|LAUNCHPOINT|LIVE_RELOAD)/;
const UNSUPPORTED_AT_LAUNCH = /^BPE_(APPEND|PREPEND|DELIM)_/;

/** The platform gives each build variable as a file. */
export function readBuildVariables(platform: string, container: OwnContainer): Variables {
  const dir = join(platform, "env");
  const names = existsSync(dir) ? readdirSync(dir) : [];
  return new Map(names.map((name) => [name, container.asWritten(readFileSync(join(dir, name), "utf8"))]));
}

/** The runtime whose buildpacks apply. Throws if none do, or if others would. */
export function detect(app: string, variables: Variables, builder: Builder): RuntimeName {
  const has = (file: string): boolean => existsSync(join(app, file));
  const refuseVariables = (isUnsupported: (name: string) => boolean): void => {
    const variable = [...variables.keys()].find((name) => isUnsupported(name) || UNSUPPORTED_AT_LAUNCH.test(name));
    if (variable) throw builderLacks(`the build variable ${variable}`);
  };
  for (const [runtime, { buildpack }] of toolchains) {
    if (!buildpack.files.every(has)) continue;
    if (builder === "tiny" && !buildpack.isInTinyBuilder) throw new Exit(NOTHING_DETECTED, NO_GROUP);
    refuseVariables((name) => name.startsWith("BP_") && ![...buildpack.variables, LABELS].includes(name));
    return runtime;
  }
  const other = Object.entries(OTHER_BUILDPACKS).find(([file]) => has(file));
  if (other) throw builderLacks(`the ${other[1]} buildpack, which ${other[0]} asks for`);
  if (builder === "tiny" || !has("package.json")) throw new Exit(NOTHING_DETECTED, NO_GROUP);
  refuseVariables((name) => UNSUPPORTED_FOR_NODE.test(name));
  return "node";
}

/** Does in `root` the work of the buildpacks for the runtime, image labels and environment variables. */
export async function buildApp(
  runtime: RuntimeName,
  app: string,
  root: string,
  variables: Variables,
  env: Env,
): Promise<ImageRecipe> {
  const Labels = Object.fromEntries(splitWords(variables.get(LABELS) ?? "").map(splitPair));
  cpSync(app, join(root, APP_DIR), { recursive: true, verbatimSymlinks: true });
  const buildEnv = { ...env, ...Object.fromEntries(variables) };
  const { layers, config } = await (runtime === "node"
    ? buildNode(root, buildEnv)
    : buildOther(runtime, root, buildEnv));

  const atLaunch = [...variables].flatMap(([name, value]) => {
    const launchName = /^BPE_(?:DEFAULT_|OVERRIDE_)?(.+)/.exec(name)?.[1];
    return launchName ? [`${launchName}=${value}`] : [];
  });
  return {
    layers: [...layers, await layerFromDirectory(root)],
    config: {
      ...config,
      User: "1002:1000",
      Env: [...(config.Env ?? []), ...atLaunch],
      Labels: { "io.buildpacks.build.metadata": "{}", ...Labels },
    },
  };
}

/** What an image needs beside the files that were left in its root. */
interface Built {
  layers: Layer[];
  config: RunConfig;
}

async function buildNode(root: string, env: Env): Promise<Built> {
  const dir = join(root, APP_DIR);
  const archive = await install({
    ...{ root, dir, env },
    command: readLock(dir) ? "ci" : "install",
    scripts: (env.BP_NODE_RUN_SCRIPTS ?? "build").split(",").map((name) => name.trim()),
  });

  const main = MAIN_FILES.find((file) => existsSync(join(dir, file)));
  const script = startScript(readManifest(dir), "start", main && `node ${main}`);
  mkdirSync(dirname(join(root, WEB_PROCESS)), { recursive: true });
  writeFileSync(join(root, WEB_PROCESS), script, { mode: 0o755 });
  return {
    layers: archive ? [await layerFromArchive(archive)] : [],
    config: { ...buildpackConfig, Env: ["NODE_ENV=production"] },
  };
}

async function buildOther(runtime: RuntimeName, root: string, env: Env): Promise<Built> {
  const { command, cwd } = prepareBuildpack(runtime, root);
  const code = await runWithToolchain(runtime, command, cwd, env);
  if (code !== 0) throw new Error(`exit status ${code}`);
  return { layers: [], config: buildpackConfig };
}
