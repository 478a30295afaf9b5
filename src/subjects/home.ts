// A pod's user often has no home that it could write to.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";

/** An `absent` one cannot be created either. */
export type HomeState = "read-only" | "absent";

export interface Home {
  path: string;
  /** Goes before the operator's command. */
  prefix: string[];
}

/** Mode bits bind root only once it has lost this capability, as it has in a restricted pod. */
const AS_ANY_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", "--"];

/** Makes a home in `dir`, which is empty and writable unless a `state` is asked for. */
export async function provideHome(dir: string, state?: HomeState): Promise<Home> {
  const path = join(dir, "home");
  await mkdir(path, { recursive: true, mode: state ? 0o555 : 0o777 });
  const prefix = state && process.getuid?.() === 0 ? AS_ANY_USER : [];
  return { path: state === "absent" ? join(path, "absent") : path, prefix };
}

/** The complaint in a process's output, if it was the prefix that failed and the operator never ran. */
export function homeFailure(output: string): Error | undefined {
  const [complaint] = /^.*\bsetpriv: .*/.exec(output) ?? [];
  return complaint ? new Error(`cannot make the operator's HOME read-only for root: ${complaint}`) : undefined;
}
