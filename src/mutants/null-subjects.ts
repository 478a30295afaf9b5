// A mutant shows that a scenario can fail. A null subject shows that doing nothing does not pass it.
import * as z from "zod";
import { isSubjectDown } from "../contract/failure.ts";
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
  /** An operator that never writes a status, however long it is given. */
  writesNothing: z.boolean().default(false),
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

/**
 * Whether an attempt with short deadlines would have ended the same with full ones, for an operator that writes
 * nothing. No condition can come, but any other wait may have been cut off on its way to a pass.
 */
export function holdsAtAnyPatience({ status, reason = "", cause }: Attempt): boolean {
  if (status !== "failed") return status !== "error";
  return cause === "operator absent" || /^Function \S+ did not (reach|show) /.test(reason);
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
    if (isSubjectDown(reason ?? "")) return { id, outcome: "crashed", reason };
    return { id, outcome: allowed ? "stale" : status, reason };
  });
  return { name, defect, checks };
}

/** A subject for which every scenario was skipped has shown nothing. */
export function isSound({ checks }: NullResult): boolean {
  const ran = checks.filter(({ outcome }) => outcome !== "skipped");
  return ran.length > 0 && ran.every(({ outcome }) => outcome === "failed" || outcome === "allowed");
}
