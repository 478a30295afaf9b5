// Builds the usual function with an older middleware, for a runtime whose middleware the package does not ship.
import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { launcherOf, type RuntimeName, runtimes } from "../../contract/runtimes.ts";
import { APP_DIR, buildpackConfig, prepareBuildpack } from "../../environments/buildpack.ts";
import { environmentTraits } from "../../environments/environment.ts";
import { layerFromDirectory } from "../../oci/layers.ts";
import type { Layer, RunConfig } from "../../oci/model.ts";
import { runProcess } from "../../process/group.ts";
import { removeTree } from "../../util/remove.ts";
import type { RunContext } from "../engine/connection.ts";
import { fixtureFiles, functionSource, writeFiles } from "./sources.ts";

interface Wanted {
  runtime: RuntimeName;
  middleware: string;
  reply: string | undefined;
}

/** Several scenarios start from the same function. */
const built = new Map<string, Promise<Layer>>();

export async function buildOutdated(
  run: RunContext,
  { runtime, middleware, reply }: Wanted,
): Promise<{ layers: Layer[]; config: RunConfig; base: "node" | "tools" }> {
  const { previousMiddleware, toolchain } = runtimes[runtime];
  if (middleware !== previousMiddleware) {
    throw new Error(`a ready ${runtime} function can really run only the middleware ${previousMiddleware}`);
  }
  const key = JSON.stringify([runtime, reply]);
  const layer = built.get(key) ?? build(run, runtime, reply);
  built.set(key, layer);
  // A fetch that failed for one scenario need not fail for the next.
  layer.catch(() => built.delete(key));
  // Of a real cluster's two images, only the larger has an interpreter beside Node.
  return { layers: [await layer], config: buildpackConfig, base: toolchain?.compilesFor ? "node" : "tools" };
}

async function build(run: RunContext, runtime: RuntimeName, reply: string | undefined): Promise<Layer> {
  const { subjects, environment, patience } = run;
  const { toolchain, buildSeconds } = runtimes[runtime];
  await mkdir(run.dir, { recursive: true });
  const dir = await mkdtemp(join(run.dir, "outdated-"));
  try {
    const root = join(dir, "root");
    const scaffolding = Object.fromEntries(fixtureFiles(`${runtime}/outdated`));
    await writeFiles(join(root, APP_DIR), { ...scaffolding, ...functionSource({ runtime, reply, dir: "f" }) });
    const { command, cwd } = prepareBuildpack(runtime, root);
    const target = environmentTraits[environment.kind].runsImages && toolchain?.compilesFor?.(environment.architecture);
    const env = { ...subjects.baseEnv, ...target, HOME: dir, TMPDIR: dir };
    // It outlasts the scenario that asked first, since others wait for it.
    const signal = AbortSignal.timeout(Math.ceil(buildSeconds * patience) * 1000);
    const { code, stderr } = await runProcess(launcherOf(runtime), command, { cwd, env, signal });
    if (code !== 0)
      throw new Error(`this machine cannot build a ${runtime} function with older middleware:\n${stderr}`);
    return await layerFromDirectory(root, { compress: false });
  } finally {
    await removeTree(dir);
  }
}
