import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Env } from "../../../process/group.ts";

/** Runs a command with this process's output and in its group, so that it ends with the container. */
export async function runInStep([file = "", ...args]: string[], cwd: string, env: Env): Promise<number> {
  const [code, signal] = await once(spawn(file, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] }), "exit");
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
