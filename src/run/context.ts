import { join } from "node:path";
import type { DaemonClient } from "../daemon/client.ts";
import type { DaemonStatus } from "../daemon/protocol.ts";
import type { Env } from "../process/group.ts";
import type { RunContext } from "../scenario/engine/connection.ts";
import { patienceFactor } from "../subjects/patience.ts";
import type { Subjects } from "../subjects/subjects.ts";

const PREFIX = "FUNC_CONFORMANCE_";

export function runContext(
  daemon: DaemonClient,
  { environment, dir }: DaemonStatus,
  subjects: Subjects,
  env: Env,
): RunContext {
  const settings = Object.entries(env).flatMap(([name, value]) =>
    name.startsWith(PREFIX) && value !== undefined ? [[name.slice(PREFIX.length), value]] : [],
  );
  return {
    daemon: daemon.address,
    environment,
    subjects,
    dir: join(dir, "scenarios"),
    patience: environment.patience * patienceFactor(env),
    settings: Object.fromEntries(settings),
  };
}
