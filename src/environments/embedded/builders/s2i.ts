import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RuntimeName, toolchains } from "../../../contract/runtimes.ts";
import type { LayerFile } from "../../../oci/layers.ts";
import type { RunConfig } from "../../../oci/model.ts";
import { textFilesIn } from "../../../util/files.ts";
import { packagePath } from "../../../util/package-root.ts";
import { DEFAULT_ADDRESS } from "../../buildpack.ts";
import type { OwnContainer } from "./container.ts";
import { install } from "./node/install.ts";
import { readManifest } from "./node/manifest.ts";
import { startScript } from "./node/start.ts";
import { BASH_AS_SH } from "./scripts.ts";

/** The buildah stand-in puts this program on the PATH of each RUN, so that no image holds a path of the machine. */
export const ASSEMBLE_PROGRAM = "stand-in-assemble";
/** Names a file in which a RUN lists ready layers, which the buildah stand-in adds to the image. */
export const LAYERS_VARIABLE = "FUNC_CONFORMANCE_LAYERS_FILE";

const APP_ROOT = "/opt/app-root";

export interface BuilderImage {
  name: string;
  /** Whose toolchain its commands run with. */
  toolchain?: RuntimeName;
  files: () => Record<string, LayerFile>;
  config: RunConfig;
}

function configWith(...variables: string[]): RunConfig {
  return {
    User: "1001",
    WorkingDir: `${APP_ROOT}/src`,
    Env: [`APP_ROOT=${APP_ROOT}`, `HOME=${APP_ROOT}/src`, ...variables],
    ExposedPorts: { "8080/tcp": {} },
    Labels: { "io.openshift.s2i.scripts-url": "image:///usr/libexec/s2i" },
  };
}

/** The scripts in the runtime's folder, which are all programs. */
function filesOf(runtime: RuntimeName): Record<string, LayerFile> {
  const root = packagePath("fixtures", "functions", runtime, "builders", "s2i");
  const scripts = [["bin/sh", BASH_AS_SH], ...textFilesIn(root)];
  return Object.fromEntries(scripts.map(([path, content]) => [path, { content, executable: true }]));
}

/** For Node and TypeScript. */
const nodeBuilderImage: BuilderImage = {
  name: "registry.access.redhat.com/ubi8/nodejs-20-minimal",
  files: () => ({
    "/usr/libexec/s2i/assemble": { content: `#!/bin/sh\nexec ${ASSEMBLE_PROGRAM}\n`, executable: true },
    "/usr/libexec/s2i/run": { content: '#!/bin/sh\nexec sh "$APP_ROOT/etc/start"\n', executable: true },
  }),
  config: configWith("NPM_RUN=start", "NODE_ENV=production"),
};

/** They stand in for the builder images that upstream's func names. */
export const builderImages: BuilderImage[] = [
  nodeBuilderImage,
  ...toolchains.map(([runtime, { s2iImage }]) => ({
    name: s2iImage,
    toolchain: runtime,
    files: () => filesOf(runtime),
    config: configWith(`PATH=${APP_ROOT}/bin:/usr/bin:/bin`, DEFAULT_ADDRESS),
  })),
];

/** The Node image's `assemble`: moves the source into place, installs its dependencies and runs its build script. */
export async function assemble({ root, env }: OwnContainer): Promise<void> {
  const [source, dir] = [join(root, "tmp/src"), join(root, APP_ROOT, "src")];
  console.log("---> Installing application source");
  for (const name of readdirSync(source)) renameSync(join(source, name), join(dir, name));

  console.log("---> Installing all dependencies");
  const archive = await install({ root, dir, command: "install", scripts: ["build"], env });
  if (archive) appendFileSync(env[LAYERS_VARIABLE] ?? "", `${archive}\n`);

  const script = env.NPM_RUN ?? "start";
  const fallback = script === "start" && existsSync(join(dir, "server.js")) ? "node server.js" : undefined;
  mkdirSync(join(root, APP_ROOT, "etc"), { recursive: true });
  writeFileSync(join(root, APP_ROOT, "etc/start"), startScript(readManifest(dir), script, fallback));
}
