import { url } from "node:inspector";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";
import type { Subjects } from "./subjects.ts";

/** Whether a debugger can stop this process or a subject. The clock goes on at a breakpoint, so no deadline applies. */
export function isDebugged({ debuggee }: Pick<Subjects, "debuggee">): boolean {
  return debuggee !== undefined || url() !== undefined;
}

/** The user's factor on every deadline, for a slow machine or a slow subject. */
export function patienceFactor(env: Env): number {
  const given = env.FUNC_CONFORMANCE_PATIENCE || "1";
  if (!(Number(given) > 0 && Number(given) <= 1000)) {
    throw new UsageError(`FUNC_CONFORMANCE_PATIENCE must be a number above 0 and up to 1000, not "${given}"`);
  }
  return Number(given);
}
