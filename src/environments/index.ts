import { tmpdir } from "node:os";
import type { Env } from "../process/group.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import type { Environment, EnvironmentKind, Finding, StartOptions } from "./environment.ts";
import { diagnoseMachine, requireFitMachine } from "./machine.ts";
import { askSsh } from "./programs.ts";

export { defaultCacheDir } from "./tools/cache.ts";

interface Provider {
  start(options: StartOptions): Promise<Environment>;
  diagnose(env: Env, cacheDir: string): Promise<Finding[]>;
}

// Loaded on demand, so that embedded never pays for testcontainers.
const providers: Record<EnvironmentKind, () => Promise<Provider>> = {
  embedded: () => import("./embedded/embedded.ts"),
  kind: () => import("./kind/kind.ts"),
  existing: () => import("./existing/existing.ts"),
};

/** Throws a `UsageError` for a missing or bad setting. A start that fails has removed what it made. */
export async function startEnvironment(kind: EnvironmentKind, options: StartOptions): Promise<Environment> {
  const [ssh] = await Promise.all([askSsh(options.env), requireFitMachine(options.env, tmpdir())]);
  const environment = await (await providers[kind]()).start(options);
  if (ssh.fault) {
    const { info } = environment;
    info.features = info.features.filter((feature) => feature !== "env:git-ssh");
    info.whyMissing["env:git-ssh"] ??= ssh.fault;
  }
  return environment;
}

/** What an environment needs of this machine, and whether it is there. Fetches nothing and leaves nothing. */
export async function diagnose(kind: EnvironmentKind, env: Env, cacheDir: string): Promise<Finding[]> {
  const own = (await providers[kind]()).diagnose(env, cacheDir).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
    return [{ subject: "settings", ok: false, detail: messageOf(error) }];
  });
  return (await Promise.all([own, diagnoseMachine(env, tmpdir(), cacheDir)])).flat();
}
