import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { messageOf, UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";
import type { Attachment } from "../daemon/launch.ts";
import type { Display } from "../display.ts";
import { Failure } from "../failure.ts";
import { invariants } from "../invariants/invariants.ts";
import { type Attempt, infoOf, type RunRecord, type ScenarioInfo, type SubjectInfo } from "../results.ts";
import { namedRoles, type SubjectChoice } from "../subjects/subjects.ts";
import { runContext } from "./context.ts";
import { openRunner } from "./vitest.ts";

export interface Plan {
  environment: { kind: string; name: string };
  /** Starts the environment, or joins it. */
  attach(): Promise<Attachment>;
  choice: SubjectChoice;
  selected: ScenarioInfo[];
  repeat: number;
  env: Env;
  display: Display;
  /** Aborted by an interrupt. */
  signal: AbortSignal;
}

export type Execution = Omit<RunRecord, "selectedOverall" | "shard" | "rerun">;

/** Runs scenarios and records what happened, whatever that is. Only bad usage is thrown. */
export async function execute(plan: Plan): Promise<Execution> {
  const { choice } = plan;
  const unknown = (path: string | undefined, reference: string): SubjectInfo => ({
    name: path ?? reference,
    version: "unknown",
  });
  const record: Execution = {
    startedAt: Date.now(),
    durationMs: 0,
    environment: { ...plan.environment, versions: {}, standIns: [] },
    subjects: {
      cli: unknown(choice.cli, "func-ref"),
      operator: unknown(choice.operator ?? choice.operatorImage, "func-ref-operator"),
      operatorCli: unknown(choice.operatorCli, "func-ref"),
      mutant: choice.mutant,
    },
    named: namedRoles(choice),
    selected: plan.selected.map(infoOf),
    attempts: [],
    invariants: invariants.map(({ applies: _applies, check: _check, ...info }) => info),
    credentials: [],
  };
  try {
    await fill(record, plan);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if (error instanceof Failure) record.attempts = record.selected.map((scenario) => notStarted(scenario, error));
    else record.error ??= messageOf(error);
  }
  if (plan.signal.aborted) record.error = messageOf(plan.signal.reason);
  return { ...record, durationMs: Date.now() - record.startedAt };
}

async function fill(record: Execution, plan: Plan): Promise<void> {
  const { display, signal } = plan;
  await using owned = new AsyncDisposableStack();
  const { daemon } = owned.use(await plan.attach());
  owned.use(
    daemon.listen((notice) => {
      if (notice.type === "progress") display.step(notice.title, notice.state);
      if (notice.type === "aborted") record.error ??= notice.message;
    }),
  );
  const interrupted = new Promise<never>((_, reject) => {
    const abort = (): void => {
      daemon.call("abort", messageOf(signal.reason)).catch(() => {});
      reject(signal.reason);
    };
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    owned.defer(() => signal.removeEventListener("abort", abort));
  });
  interrupted.catch(() => {});

  // The daemon installs the subjects as soon as it can, while vitest loads here.
  const installing = daemon.call("useSubjects", plan.choice);
  installing.catch(() => {});
  owned.defer(() => daemon.call("releaseSubjects").catch(() => {}));
  const runner = owned.use(await openRunner());
  const status = await Promise.race([daemon.call("status"), interrupted]);
  const { kind, name, versions, standIns } = status.environment;
  record.environment = { kind, name, versions, standIns };
  const subjects = await Promise.race([installing, interrupted]);
  const info = ({ name, version }: SubjectInfo): SubjectInfo => ({ name, version });
  record.subjects = {
    ...record.subjects,
    cli: info(subjects.cli),
    operator: info(subjects.operator),
    operatorCli: info(subjects.operatorCli),
  };
  record.features = subjects.features;

  const selected = plan.selected.map(({ id }) => id);
  if (selected.length === 0) return;
  display.scenarios(selected.length * plan.repeat);
  await runner.run({ ...runContext(daemon, status, subjects, plan.env), selected, repeat: plan.repeat }, (outcome) => {
    record.attempts.push(outcome.attempt);
    record.credentials.push(...outcome.credentials);
    display.result(outcome.attempt);
  });
  if (!record.error) record.unusedRights = await daemon.call("unusedRights");
}

function notStarted(scenario: ScenarioInfo, failure: Failure): Attempt {
  const blank = { startedAt: Date.now(), durationMs: 0, timeline: [], invariants: [], volatile: [] };
  return { ...scenario, ...blank, status: "failed", reason: failure.message };
}
