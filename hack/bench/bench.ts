import { randomBytes } from "node:crypto";
import { type Env, runOrThrow } from "../../src/process/group.ts";
import { packagePath } from "../../src/process/package-root.ts";

export interface Bench {
  /** Removed at the end. */
  dir: string;
  env: Env;
}

export interface Kept extends AsyncDisposable {
  name: string;
  exports: Env;
}

export const binary = (name: string): string => packagePath("bin", `${name}.js`);

/** Runs one of the package's executables as a user would. A command that fails has no time worth reporting. */
export function command({ dir, env }: Bench, name: string, ...args: string[]): Promise<string> {
  return runOrThrow(process.execPath, [binary(name), ...args], { cwd: dir, env });
}

export async function keepEnvironment(bench: Bench): Promise<Kept> {
  const name = `bench-${randomBytes(4).toString("hex")}`;
  const { env } = JSON.parse(await command(bench, "func-conformance", "env", "up", "--name", name, "--json"));
  return {
    name,
    exports: env,
    [Symbol.asyncDispose]: async () => void (await command(bench, "func-conformance", "env", "down", "--name", name)),
  };
}
