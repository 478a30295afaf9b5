// A mutant shows that a scenario can fail. A null subject shows that doing nothing does not pass it.
import * as z from "zod";
import { subjectRoles } from "../contract/requirement.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { readSettings } from "../util/input-file.ts";
import { packagePath } from "../util/package-root.ts";
import type { Attempt } from "../verdict/results.ts";

const schema = z.strictObject({
  defect: z.string().min(1),
  role: z.enum(subjectRoles),
  program: z.string().min(1),
  config: z.string().optional(),
  /** The scenarios that it rightly passes, each with the reason. */
  passes: z.record(z.string(), z.string().min(1)),
});

export type NullSubject = z.infer<typeof schema> & { name: string };

export interface NullResult {
  name: string;
  defect: string;
  checks: {
    id: string;
    /** `allowed` is a pass that is listed, `unearned` one that is not, and `stale` a listed one that did not come. */
    outcome: "failed" | "skipped" | "allowed" | "unearned" | "stale" | "crashed" | "error";
    reason?: string | undefined;
  }[];
}

const pathOf = (file: string): string => packagePath("fixtures", "null-subjects", file);

export async function readNullSubjects(): Promise<NullSubject[]> {
  const byName = await readSettings(pathOf("subjects.yaml"), z.record(z.string(), schema));
  return Object.entries(byName).map(([name, subject]) => ({ name, ...subject }));
}

/** The other subjects are the reference, and so are an operator's CRD and rights. */
export function choiceOf({ role, program, config }: NullSubject): SubjectChoice {
  return { [role]: pathOf(program), config: config && pathOf(config) };
}

/** Why a subject was not running, which says nothing about any requirement. */
export function downfallIn({ checks }: Attempt): string | undefined {
  return checks.find(({ failure }) => failure?.kind === "down" || failure?.kind === "not-started")?.failure?.reason;
}

export function scoreNullSubject(
  { name, defect, passes }: NullSubject,
  ids: string[],
  attempts: Attempt[],
  runError?: string,
): NullResult {
  const checks = ids.map((id): NullResult["checks"][number] => {
    const attempt = attempts.find((candidate) => candidate.id === id);
    if (runError || !attempt || attempt.status === "error")
      return { id, outcome: "error", reason: runError ?? attempt?.reason };
    const { status, reason } = attempt;
    const allowed = passes[id];
    if (status === "passed") return { id, outcome: allowed ? "allowed" : "unearned", reason: allowed };
    const downfall = downfallIn(attempt);
    if (downfall) return { id, outcome: "crashed", reason: downfall };
    return { id, outcome: allowed ? "stale" : status, reason };
  });
  return { name, defect, checks };
}

/** A subject for which every scenario was skipped has shown nothing. */
export function isSound({ checks }: NullResult): boolean {
  const ran = checks.filter(({ outcome }) => outcome !== "skipped");
  return ran.length > 0 && ran.every(({ outcome }) => outcome === "failed" || outcome === "allowed");
}
