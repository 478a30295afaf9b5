import { join } from "node:path";
import { UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";
import type { HostClient } from "../host/client.ts";
import type { HostStatus } from "../host/protocol.ts";
import type { RunContext } from "../scenario/session.ts";
import type { Subjects } from "../subjects/subjects.ts";

const PREFIX = "FUNC_CONFORMANCE_";

/** The user's factor on every deadline, for a slow machine or a slow subject. */
export function patienceFactor(env: Env): number {
  const given = env.FUNC_CONFORMANCE_PATIENCE || "1";
  if (!(Number(given) > 0 && Number(given) <= 1000)) {
    throw new UsageError(`FUNC_CONFORMANCE_PATIENCE must be a number above 0 and up to 1000, not "${given}"`);
  }
  return Number(given);
}

export function runContext(
  host: HostClient,
  { environment, dir }: HostStatus,
  subjects: Subjects,
  env: Env,
): RunContext {
  const settings = Object.entries(env).flatMap(([name, value]) =>
    name.startsWith(PREFIX) && value !== undefined ? [[name.slice(PREFIX.length), value]] : [],
  );
  return {
    host: host.address,
    environment,
    subjects,
    dir: join(dir, "scenarios"),
    patience: environment.patience * patienceFactor(env),
    repeat: 1,
    settings: Object.fromEntries(settings),
  };
}
