// Runs a subject under Delve.
import { readFile } from "node:fs/promises";
import type { SubjectRole } from "../contract/requirement.ts";
import { findOnPath } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";
import { packagePath } from "../util/package-root.ts";
import type { Debuggee, Debugging, FetchedChoice } from "./subjects.ts";

export interface Waiting {
  address: string;
}

const ROLES: Record<string, SubjectRole> = { cli: "cli", operator: "operator", "operator-cli": "operatorCli" };

/** Takes the value of `--debug`. */
export async function checkDebugging(given: string, choice: FetchedChoice, env: Env): Promise<Debugging> {
  const [, flag = "", command] = /^(cli|operator-cli|operator(?!:))(?::([\w-]+))?$/.exec(given) ?? [];
  const role = ROLES[flag];
  if (!role) {
    throw new UsageError(
      `--debug takes operator, cli, operator-cli, or one command such as cli:deploy, not "${given}"`,
    );
  }
  const file = choice[role];
  if (!file) throw new UsageError(`--debug ${given} needs --${flag} with the path of a Go program`);
  const bytes = await readFile(file);
  const at = bytes.indexOf("\nbuild\t-compiler=gc\n");
  if (at < 0) throw new UsageError(`--debug ${given}: ${file} is not a Go program`);
  if (/^build\t-ldflags=(.*[ "])?-[sw][ "\n]/m.test(bytes.toString("latin1", at, at + 16_384))) {
    throw new UsageError(
      `--debug ${given}: ${file} was linked with -s or -w, so it has nothing that Delve could read. ` +
        "Build it without them, and with -gcflags='all=-N -l'",
    );
  }
  const dlv = findOnPath("dlv", env);
  if (dlv) return { role, command, dlv };
  throw new UsageError("--debug needs dlv on PATH: go install github.com/go-delve/delve/cmd/dlv@latest");
}

export function debugged(command: string[], debuggee: Debuggee): string[] {
  return [process.execPath, packagePath("dist", "harness", "bin", "debuggee.js"), JSON.stringify(debuggee), ...command];
}
