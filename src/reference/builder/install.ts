import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { installDependencies } from "../image/install.ts";
import { INSTALL_KEY } from "./request.ts";
import type { Step } from "./step.ts";

/** The one step that runs the function's own scripts. It is given neither git nor registry credentials. */
export async function install({ dir, paths, env }: Step): Promise<void> {
  const settings = JSON.parse(await readFile(join(paths.installSettings, INSTALL_KEY), "utf8"));
  await installDependencies(dir, settings, {
    env: { npm_config_cache: join(paths.workspace, "npm-cache"), ...env },
    onOutput: (text) => process.stdout.write(text),
  });
}
