// What a command of the CLI left, and the failures that this can be.
import type * as z from "zod";
import { Failure } from "../../contract/failure.ts";
import type { Finished } from "../../process/group.ts";
import { shellCommand } from "../../process/shell.ts";
import { indent } from "../../util/text.ts";
import { errorLine } from "../engine/error-line.ts";

export interface CliResult extends Finished {
  /** Both streams, as an operator reads them. */
  output: string;
  /** Parses stdout, and fails the check if it is not JSON, or not of the shape that is given. */
  json<T = unknown>(shape?: z.ZodType<T>): T;
}

export function exitFailure(args: string[], result: Pick<CliResult, "code" | "output" | "stdout" | "stderr">): Failure {
  const { code, output } = result;
  const lines = output.trim().split("\n");
  const error = errorLine(result);
  const details = indent(`$ ${commandLine(args)}\n${lines.slice(-40).join("\n")}`);
  return new Failure(`func ${args[0]} exited with ${code}: ${error}\n\n${details}`, {
    owner: "cli",
    wanted: "exit code 0",
    seen: `exit code ${code}`,
    cause: `${args[0]} ${code}: ${error}`,
    quote: error,
  });
}

export function commandLine(args: string[]): string {
  return shellCommand(["func", ...args]);
}

/** A subject may write anything, and a scenario that stumbled over it would blame the harness. */
export function shaped<T>(what: string, value: unknown, shape: z.ZodType<T> | undefined): T {
  const result = shape?.safeParse(value) ?? { success: true, data: value as T };
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => `${path.join(".") || "top level"}: ${message}`);
  const seen = JSON.stringify(value);
  throw new Failure(`${what} has the wrong shape: ${faults.join("; ")}`, { owner: "cli", step: "shape", seen });
}

export function parseJson(args: string[], stdout: string): unknown {
  try {
    return JSON.parse(stdout);
  } catch {
    const message = `func ${args[0]} did not print JSON: ${stdout.trim().split("\n")[0] || "it printed nothing"}`;
    throw new Failure(message, { owner: "cli", wanted: "JSON", seen: stdout });
  }
}
