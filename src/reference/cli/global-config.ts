import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../process/group.ts";
import type { GlobalConfig } from "../func-yaml/index.ts";

export function configHome(env: Env): string {
  return env.XDG_CONFIG_HOME || join(env.HOME ?? "/", ".config");
}

/** The user's own defaults, which come after flags, variables and func.yaml. */
export async function readGlobalConfig(env: Env): Promise<GlobalConfig> {
  const file = env.FUNC_CONFIG_FILE || join(configHome(env), "func", "config.yaml");
  return existsSync(file) ? (await import("../func-yaml/index.ts")).loadGlobalConfig(file) : {};
}
