// Where Go programs that were built with -cover write their counters. Each namespace has a directory, and each process
// gets one of its own inside that. Only so can a process be seen to have started and left no counters.
import { mkdirSync, mkdtempSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../util/errors.ts";
import { goModuleOf } from "./operator-identity.ts";
import type { Counting, FetchedChoice, Subjects, Uncovered } from "./subjects.ts";

/** The directory of all that runs for no scenario. No namespace can have its name. */
export const PROBES = "_probes";

const FLAGS = { cli: "--cli", operator: "--operator", operatorCli: "--operator-cli", funcUtil: "--func-util" } as const;
type Role = keyof typeof FLAGS;

/** Finds out which programs were built with -cover. */
export async function surveyPrograms(choice: FetchedChoice): Promise<{ covered: Role[]; uncovered: Uncovered[] }> {
  const covered: Role[] = [];
  const uncovered: Uncovered[] = [];
  for (const role of Object.keys(FLAGS) as Role[]) {
    const file = choice[role];
    // No edit of the user's changes a release.
    if (!file || (role !== "funcUtil" && choice.origins?.[role]?.release)) continue;
    const bytes = await readFile(file);
    if (bytes.includes("\nbuild\t-cover=true\n")) covered.push(role);
    else uncovered.push({ flag: FLAGS[role], module: goModuleOf(bytes).module });
  }
  if (covered.length > 0) return { covered, uncovered };
  const named = uncovered.map(({ flag }) => flag).join(", ");
  throw new UsageError(
    "--coverage needs a subject that was built with `go build -cover`, " +
      (named ? `and none of these is: ${named}` : "and named by its path"),
  );
}

const IN_OWN_DIRECTORY = 'GOCOVERDIR=$(command -p mktemp -d "$GOCOVERDIR/XXXXXX") exec "$@"';

/** The same command, with the same process id. */
export function counted(command: string[]): string[] {
  return ["/bin/sh", "-c", IN_OWN_DIRECTORY, "sh", ...command];
}

/** The subjects, with their counters going to one scenario's directory. */
export function countingFor(subjects: Subjects, namespace: string): Subjects {
  if (!subjects.counting) return subjects;
  return { ...subjects, baseEnv: { ...subjects.baseEnv, GOCOVERDIR: directoryOf(subjects.counting, namespace) } };
}

/** A directory for one process that is not started through `counted`. */
export function newCounterDirectory(counting: Counting, namespace: string): string {
  return mkdtempSync(join(directoryOf(counting, namespace), "process-"));
}

function directoryOf({ dir }: Counting, namespace: string): string {
  mkdirSync(join(dir, namespace), { recursive: true });
  return join(dir, namespace);
}
