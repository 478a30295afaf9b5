import { join } from "node:path";
import { findOnPath } from "../../src/environments/tools/index.ts";
import { runOrThrow } from "../../src/process/group.ts";
import { packagePath } from "../../src/util/package-root.ts";

// biome-ignore lint/style/noProcessEnv: Go needs the user's settings and caches.
const env = { ...process.env, CGO_ENABLED: "0" };

export const hasGo = findOnPath("go", env) !== undefined;
export const goSource = packagePath("fixtures", "go-subject");

export function go(...args: string[]): Promise<string> {
  return runOrThrow("go", args, { env, cwd: goSource });
}

/** Builds the small Go program into a directory, and resolves with its path. */
export async function buildGoSubject(dir: string, ...flags: string[]): Promise<string> {
  const file = join(dir, `subject${flags.length}`);
  await go("build", "-buildvcs=false", ...flags, "-o", file, ".");
  return file;
}
