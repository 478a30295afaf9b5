import { configMaps } from "../../../kube/core.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { goBoolean } from "../../../util/go-formats.ts";
import type { FunctionSpec } from "../../api/function.ts";
import type { Pass } from "../context.ts";
import { CONFIG_MAP } from "../names.ts";
import { Problem } from "../problem.ts";
import type { Policy, Source } from "./observed.ts";

export const CHECK_FAILED = "MiddlewareCheckFailed";

export type Config = Record<string, string>;

export function checkFailed(why: string, options?: { retry: boolean }): Problem {
  return new Problem(CHECK_FAILED, `Failed to check middleware: ${why}`, options);
}

/** The operator's ConfigMap. */
export async function readConfig(pass: Pass): Promise<Config | Problem> {
  try {
    const found = await pass.follow(configMaps, { namespace: pass.systemNamespace, name: CONFIG_MAP });
    return found ? (found.data ?? {}) : checkFailed(`there is no ConfigMap ${pass.systemNamespace}/${CONFIG_MAP}`);
  } catch (error) {
    if (hasStatus(error, 403)) return checkFailed(error.message, { retry: true });
    throw error;
  }
}

/** An unreadable setting is no permission to rebuild: it may well have said `false`. */
export function policyOf({ autoUpdateMiddleware }: FunctionSpec, config: Config | Problem): Policy | Problem {
  if (autoUpdateMiddleware !== undefined) return { enabled: autoUpdateMiddleware, source: "function" };
  if (config instanceof Problem) return config;
  const enabled = goBoolean(config.autoUpdateMiddleware?.trim() ?? "true");
  if (enabled !== undefined) return { enabled, source: "operator" };
  return checkFailed(`autoUpdateMiddleware in ConfigMap ${CONFIG_MAP} must be true or false`);
}

export function latestMiddleware({ cli: { release } }: Pass, source: Source): string | Problem | undefined {
  if (release instanceof Error) return checkFailed(release.message);
  const { middlewareVersions } = release;
  if (!Object.hasOwn(middlewareVersions, source.runtime)) return undefined;
  const version = middlewareVersions[source.runtime]?.[source.invoke];
  if (typeof version === "string") return version;
  return checkFailed(`func has no ${source.runtime} middleware for "invoke: ${source.invoke}"`);
}
