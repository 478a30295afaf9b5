// A stand-in that runs inside a container tells of a refusal in a file, as its output is mixed with the subject's.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import type { Env } from "../../../process/group.ts";
import { type Limit, Unsupported } from "../refusal.ts";

/** Names that file. Each line has a stand-in, a tab, and what it lacks. */
export const REFUSALS_VARIABLE = "FUNC_CONFORMANCE_REFUSALS_FILE";

export const KUBELET = "the kubelet";

export function kubeletLacks(what: string): Unsupported {
  return new Unsupported(KUBELET, what);
}

export function writeRefusal(env: Env, { standIn, what }: Limit): void {
  const file = env[REFUSALS_VARIABLE];
  if (file) appendFileSync(file, `${standIn}\t${what.replace(/\s/g, " ")}\n`);
}

export function readRefusals(env: Env): Limit[] {
  const file = env[REFUSALS_VARIABLE];
  const text = file && existsSync(file) ? readFileSync(file, "utf8") : "";
  return [...text.matchAll(/^(.+)\t(.+)\n/gm)].map(([, standIn = "", what = ""]) => ({ standIn, what }));
}
