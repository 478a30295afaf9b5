import { join } from "node:path";
import type { Env } from "../../process/group.ts";
import type { HostClient } from "../host/client.ts";
import type { HostStatus } from "../host/protocol.ts";
import { patienceFactor } from "../patience.ts";
import type { RunContext } from "../scenario/session.ts";
import type { Subjects } from "../subjects/subjects.ts";

const PREFIX = "FUNC_CONFORMANCE_";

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
