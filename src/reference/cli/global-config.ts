import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";
import { decodeText } from "../../process/text.ts";

export interface GlobalConfig {
  registry?: string | undefined;
  registryInsecure?: boolean | undefined;
  namespace?: string | undefined;
  language?: string | undefined;
  builder?: string | undefined;
}

export function configHome(env: Env): string {
  return env.XDG_CONFIG_HOME || join(env.HOME ?? "/", ".config");
}

/** The user's own defaults, which come after flags, variables and func.yaml. */
export async function readGlobalConfig(env: Env): Promise<GlobalConfig> {
  const file = env.FUNC_CONFIG_FILE || join(configHome(env), "func", "config.yaml");
  if (!existsSync(file)) return {};
  try {
    const config = parse(decodeText(readFileSync(file)), { version: "1.1", logLevel: "error" }) ?? {};
    const text = (key: string): string | undefined => (config[key] ? String(config[key]) : undefined);
    const registryInsecure = config.registryInsecure === true;
    return {
      registry: text("registry"),
      namespace: text("namespace"),
      language: text("language"),
      builder: text("builder"),
      registryInsecure,
    };
  } catch (error) {
    throw new UsageError(`cannot read ${file}: ${(error as Error).message.split("\n")[0]}`);
  }
}
