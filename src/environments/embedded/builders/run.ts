import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { launcherOf, type RuntimeName, runtimes } from "../../../contract/runtimes.ts";
import type { Env } from "../../../process/group.ts";
import { findOnPath } from "../../tools/executables.ts";
import { builderLacks } from "./failures.ts";

const TAIL_LENGTH = 16_384;

/** Runs a command with this process's output and in its group, so that it ends with the container. */
export function runInStep([file = "", ...args]: string[], cwd: string, env: Env): Promise<number> {
  return codeOf(spawn(file, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] }));
}

/** The same with a toolchain's settings and caches. A failure that is this machine's is a refusal, and not a subject's. */
export async function runWithToolchain(
  runtime: RuntimeName,
  command: string[],
  cwd: string,
  env: Env,
): Promise<number> {
  const launcher = findOnPath(launcherOf(runtime), env);
  if (!launcher) throw builderLacks(`${runtime} functions, as this run has found no toolchain for them`);
  const child = spawn(launcher, command, { cwd, env, stdio: ["ignore", "inherit", "pipe"] });
  let errors = "";
  child.stderr.on("data", (chunk: Buffer) => {
    process.stderr.write(chunk);
    errors = (errors + chunk).slice(-TAIL_LENGTH);
  });
  const code = await codeOf(child);
  const fault = code === 0 ? undefined : runtimes[runtime].toolchain?.machineFault;
  const line = errors.split("\n").findLast((each) => fault?.test(each));
  if (line) throw builderLacks(`this build, for which this machine's ${runtime} lacks something: ${line.trim()}`);
  return code;
}

async function codeOf(child: ChildProcess): Promise<number> {
  const [code, signal] = await once(child, "close");
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
