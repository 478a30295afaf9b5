import { randomBytes } from "node:crypto";
import { type Env, runOrThrow } from "../../src/process/group.ts";
import { packagePath } from "../../src/util/package-root.ts";

export interface Bench {
  /** Removed at the end. */
  dir: string;
  /** Each run's reports get a directory in here. */
  reports: string;
  /** How many times a short measurement is made, for its median. */
  rounds: number;
  env: Env;
  /** Aborted by an interrupt. */
  signal?: AbortSignal | undefined;
}

export interface Kept extends AsyncDisposable {
  name: string;
  exports: Env;
}

export const binary = (name: string): string => packagePath("bin", `${name}.js`);

/** Runs one of the package's executables as a user would. A command that fails has no time worth reporting. */
export function command({ dir, env, signal }: Bench, name: string, ...args: string[]): Promise<string> {
  return runOrThrow(process.execPath, [binary(name), ...args], { cwd: dir, env, signal });
}

export async function keepEnvironment(bench: Bench): Promise<Kept> {
  const name = `bench-${randomBytes(4).toString("hex")}`;
  // A kept environment outlives this process, so neither command may be cut short.
  const manage = (...args: string[]): Promise<string> =>
    command({ ...bench, signal: undefined }, "func-conformance", "env", ...args, "--name", name);
  bench.signal?.throwIfAborted();
  const { env } = JSON.parse(await manage("up", "--json"));
  return {
    name,
    exports: env,
    [Symbol.asyncDispose]: async () => void (await manage("down")),
  };
}
