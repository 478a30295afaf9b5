import type { Env } from "../process/group.ts";
import { createRedactor } from "../record/redact.ts";
import type { Execution } from "../run/run.ts";
import { patienceFactor } from "../subjects/patience.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { choiceOf, holdsAtAnyPatience, type NullResult, type NullSubject, scoreNullSubject } from "./null-subjects.ts";

export interface Trial {
  ids: string[];
  choice: SubjectChoice;
  env: Env;
  crowding?: number;
}

/** With a subject that is idle, scenarios mostly wait. */
const CROWDING = 4;
const HASTE = 5;

/** Short deadlines can only turn a pass into a failure, so each failure that they may have caused is run again. */
export async function runNullSubject(
  subject: NullSubject,
  ids: string[],
  env: Env,
  run: (trial: Trial) => Promise<Execution>,
): Promise<NullResult> {
  const trial = { choice: choiceOf(subject), crowding: CROWDING };
  const hastyEnv = { ...env, FUNC_CONFORMANCE_PATIENCE: String(patienceFactor(env) / HASTE) };
  const hasty = subject.writesNothing ? await run({ ...trial, ids, env: hastyEnv }) : undefined;
  const final = hasty?.attempts.filter(holdsAtAnyPatience) ?? [];
  const open = ids.filter((id) => !final.some((attempt) => attempt.id === id));
  const patient = open.length > 0 && !hasty?.error ? await run({ ...trial, ids: open, env }) : undefined;

  const attempts = [...final, ...(patient?.attempts ?? [])];
  const result = scoreNullSubject(subject, ids, attempts, hasty?.error ?? patient?.error);
  const redact = createRedactor([...(hasty?.credentials ?? []), ...(patient?.credentials ?? [])]);
  for (const check of result.checks) check.reason &&= redact(check.reason);
  return result;
}
