// A runtime's folder has a script that does its buildpacks' work. Embedded's builder runs it, and so do scenarios.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { RuntimeName } from "../contract/runtimes.ts";
import type { RunConfig } from "../oci/model.ts";
import { packagePath } from "../util/package-root.ts";

export const APP_DIR = "/workspace";
export const WEB_PROCESS = "/cnb/process/web";

/** Where the middleware would listen anyway. The real images do not say so, but embedded's node has to move it. */
export const DEFAULT_ADDRESS = "LISTEN_ADDRESS=[::]:8080";

export const buildpackConfig: RunConfig = { Entrypoint: [WEB_PROCESS], WorkingDir: APP_DIR, Env: [DEFAULT_ADDRESS] };

/** The command that turns the source in an image's APP_DIR into its WEB_PROCESS. It needs the runtime's toolchain. */
export function prepareBuildpack(runtime: RuntimeName, root: string): { command: string[]; cwd: string } {
  mkdirSync(dirname(join(root, WEB_PROCESS)), { recursive: true });
  const script = packagePath("fixtures", "functions", runtime, "builders", "buildpack.sh");
  return { command: ["sh", script, root], cwd: join(root, APP_DIR) };
}
