import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ImageRecipe } from "../../../../oci/images.ts";
import { layerFromArchive, layerFromDirectory } from "../../../../oci/layers.ts";
import type { Env } from "../../../../process/group.ts";
import type { OwnContainer } from "../container.ts";
import { builderLacks, Exit } from "../failures.ts";
import { install } from "../node/install.ts";
import { readLock, readManifest } from "../node/manifest.ts";
import { startScript } from "../node/start.ts";
import { splitPair, splitWords } from "../words.ts";

type Variables = Map<string, string>;

const APP_DIR = "/workspace";
const WEB_PROCESS = "/cnb/process/web";
const NOTHING_DETECTED = 20;
const MAIN_FILES = ["server.js", "app.js", "main.js", "index.js"];

/** Files that would bring in one of the real builder's other buildpacks. */
const OTHER_BUILDPACKS = {
  "go.mod": "Go",
  "pyproject.toml": "Python",
  "requirements.txt": "Python",
  "pom.xml": "Java",
  "Cargo.toml": "Rust",
  "yarn.lock": "Yarn",
  Procfile: "Procfile",
};
/** Variables that the real buildpacks would act on, and these do not. */
const UNSUPPORTED_VARIABLE =
  /^(BP_(NODE_(?!RUN_SCRIPTS$)|NPM_|OCI_|LAUNCHPOINT|LIVE_RELOAD)|BPE_(APPEND|PREPEND|DELIM)_)/;

/** The platform gives each build variable as a file. */
export function readBuildVariables(platform: string, container: OwnContainer): Variables {
  const dir = join(platform, "env");
  const names = existsSync(dir) ? readdirSync(dir) : [];
  return new Map(names.map((name) => [name, container.asWritten(readFileSync(join(dir, name), "utf8"))]));
}

/** Throws unless the Node.js buildpacks, and no others, apply. */
export function detect(app: string, variables: Variables, hasNode: boolean): void {
  const other = Object.entries(OTHER_BUILDPACKS).find(([file]) => existsSync(join(app, file)));
  if (other) throw builderLacks(`the ${other[1]} buildpack, which ${other[0]} asks for: it builds only with npm`);
  if (!hasNode || !existsSync(join(app, "package.json"))) {
    throw new Exit(NOTHING_DETECTED, "No buildpack groups passed detection.");
  }
  const variable = [...variables.keys()].find((name) => UNSUPPORTED_VARIABLE.test(name));
  if (variable) throw builderLacks(`the build variable ${variable}`);
}

/** Does in `root` the work of the buildpacks for Node.js, image labels and environment variables. */
export async function buildApp(app: string, root: string, variables: Variables, env: Env): Promise<ImageRecipe> {
  const Labels = Object.fromEntries(splitWords(variables.get("BP_IMAGE_LABELS") ?? "").map(splitPair));
  const dir = join(root, APP_DIR);
  cpSync(app, dir, { recursive: true, verbatimSymlinks: true });
  const archive = await install({
    ...{ root, dir },
    command: readLock(dir) ? "ci" : "install",
    scripts: (variables.get("BP_NODE_RUN_SCRIPTS") ?? "build").split(",").map((name) => name.trim()),
    env: { ...env, ...Object.fromEntries(variables) },
  });

  const manifest = readManifest(dir);
  const main = MAIN_FILES.find((file) => existsSync(join(dir, file)));
  mkdirSync(dirname(join(root, WEB_PROCESS)), { recursive: true });
  writeFileSync(join(root, WEB_PROCESS), startScript(manifest, "start", main && `node ${main}`), { mode: 0o755 });

  const atLaunch = [...variables].flatMap(([name, value]) => {
    const launchName = /^BPE_(?:DEFAULT_|OVERRIDE_)?(.+)/.exec(name)?.[1];
    return launchName ? [`${launchName}=${value}`] : [];
  });
  return {
    layers: await Promise.all([...(archive ? [layerFromArchive(archive)] : []), layerFromDirectory(root)]),
    config: {
      Entrypoint: [WEB_PROCESS],
      WorkingDir: APP_DIR,
      User: "1002:1000",
      Env: ["NODE_ENV=production", ...atLaunch],
      Labels: { "io.buildpacks.build.metadata": "{}", ...Labels },
    },
  };
}
