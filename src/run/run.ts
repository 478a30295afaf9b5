import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { ProvidedContext } from "vitest";
import type { TestProject } from "vitest/node";
import { Failure } from "../contract/failure.ts";
import type { SubjectRole } from "../contract/requirement.ts";
import type { DaemonClient } from "../daemon/client.ts";
import { toWire, type WireError } from "../daemon/rpc.ts";
import { createRedactor } from "../record/redact.ts";
import type { Outcome } from "../scenario/engine/attempt.ts";
import type {} from "../scenario/engine/suite.ts";
import { invariantInfos } from "../scenario/invariants/invariants.ts";
import { REFERENCE } from "../subjects/reference.ts";
import { namedRoles, type SubjectInfo } from "../subjects/subjects.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import type { RunRecord } from "../verdict/results.ts";
import { announceDebuggees, pausesOn } from "./attend.ts";
import { runContext } from "./context.ts";
import type { Plan } from "./plan.ts";

type Installed = Pick<ProvidedContext, "funcConformance" | "funcConformanceDown">;

/** An environment with the subjects installed, held for as long as vitest runs scenarios in it. */
export class Run implements AsyncDisposable {
  readonly plan: Plan;
  /** Rejects if no scenario can run. */
  readonly ready: Promise<Installed>;
  readonly #owned = new AsyncDisposableStack();
  readonly #facts: Pick<RunRecord, "environment" | "subjects" | "features" | "unusedRights">;
  #startedAt = Date.now();
  #daemon: DaemonClient | undefined;
  #error: string | undefined;
  #roundError: string | undefined;
  #misuse: UsageError | undefined;

  constructor(plan: Plan) {
    const { choice, target, obstacle } = plan;
    const soFar = (role: SubjectRole, given: string): SubjectInfo => {
      const { name = given, version = "unknown" } = choice.origins?.[role] ?? {};
      return { name, version };
    };
    this.plan = plan;
    this.#facts = {
      environment: { kind: target.kind, name: target.name, versions: {}, standIns: [] },
      subjects: {
        cli: soFar("cli", choice.cli ?? REFERENCE.cli),
        operator: soFar("operator", choice.operator ?? choice.operatorImage ?? REFERENCE.operator),
        operatorCli: soFar("operatorCli", choice.operatorCli ?? REFERENCE.cli),
        funcUtils: choice.funcUtils,
        mutant: plan.options.mutant,
      },
    };
    this.ready = this.#start().catch((error) => {
      // A subject that does not start fails every scenario.
      if (error instanceof Failure) return { funcConformanceDown: redacted(error, plan.userSecrets) };
      if (error instanceof UsageError && error !== obstacle) this.#misuse = error;
      this.fail(messageOf(error));
      throw error;
    });
    // Whoever waits for it is told.
    this.ready.catch(() => {});
  }

  /** Gives a project's scenarios what they need. Without `ids`, all may run. */
  async provideTo(project: TestProject, ids?: string[]): Promise<void> {
    const { level, profile, repeat = 1 } = this.plan.options;
    const { funcConformance, funcConformanceDown } = await this.ready;
    project.provide("funcConformance", funcConformance);
    project.provide("funcConformanceDown", funcConformanceDown);
    project.provide("funcConformanceFilter", { ids, level, profile, repeat });
  }

  /** Leaves the run without a verdict. The first cause is the one that is reported. */
  fail(message: string): void {
    this.#error ??= message;
  }

  /** In watch mode a run has many rounds, and each took none of the time before it. */
  startRound(): void {
    this.#startedAt = Date.now();
  }

  /** Notes what only the environment knows, while it is still up. An error leaves this round without a verdict. */
  async endRound(error: string | undefined): Promise<void> {
    this.#roundError = error;
    const daemon = this.#error ? undefined : this.#daemon;
    this.#facts.unusedRights = await daemon?.call("unusedRights").catch((thrown) => void this.fail(messageOf(thrown)));
  }

  /** What happened. The caller knows what was selected, and how. Bad usage is thrown, since it leaves nothing to report. */
  record(outcomes: Outcome[]): Omit<RunRecord, "selected" | "selectedOverall" | "rerun"> {
    const { choice, signal, userSecrets } = this.plan;
    if (this.#misuse) throw this.#misuse;
    return {
      ...this.#facts,
      startedAt: this.#startedAt,
      durationMs: Date.now() - this.#startedAt,
      named: namedRoles(choice),
      runtime: choice.runtime,
      attempts: outcomes.map(({ attempt }) => attempt),
      credentials: [...userSecrets, ...outcomes.flatMap(({ credentials }) => credentials)],
      invariants: invariantInfos,
      error: signal?.aborted ? messageOf(signal.reason) : (this.#error ?? this.#roundError),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.ready.catch(() => {});
    try {
      await this.#owned.disposeAsync();
    } catch (error) {
      this.fail(messageOf(error));
    }
  }

  async #start(): Promise<Installed> {
    const { target, display, choice, env, obstacle, signal } = this.plan;
    signal?.throwIfAborted();
    if (obstacle) throw obstacle;
    const { daemon } = this.#owned.use(await target.attach());
    this.#owned.use(
      daemon.listen((notice) => {
        if (notice.type === "progress") display.step(notice.title, notice.state);
        if (notice.type === "aborted") this.fail(notice.message);
      }),
    );
    const interrupted = this.#passInterruptTo(daemon);

    const installing = daemon.call("useSubjects", choice);
    installing.catch(() => {});
    this.#owned.defer(() => daemon.call("releaseSubjects").catch(() => {}));
    const status = await Promise.race([daemon.call("status"), interrupted]);
    const { kind, name, versions, standIns } = status.environment;
    this.#facts.environment = { kind, name, versions, standIns };
    const context = runContext(daemon, status, await Promise.race([installing, interrupted]), env);
    if (context.subjects.debuggee) this.#owned.use(announceDebuggees(context.subjects.debuggee, display));
    if (Object.values(context.subjects.byRuntime).some((facts) => facts.whyUnavailable["operator:latest-middleware"])) {
      const { learnLatestMiddleware } = await import("./latest-middleware.ts");
      context.subjects = await learnLatestMiddleware(context, daemon);
    }
    if (this.plan.options.pause && signal) {
      daemon.onPause = this.#owned.use(pausesOn(process.stdin, display, signal)).pause;
      context.pause = { baseline: this.plan.gate.baseline };
    }

    const { cli, operator, operatorCli, features } = context.subjects;
    const info = ({ name, version }: SubjectInfo): SubjectInfo => ({ name, version });
    Object.assign(this.#facts.subjects, { cli: info(cli), operator: info(operator), operatorCli: info(operatorCli) });
    this.#facts.features = features;
    if (context.subjects.operatorPerScenario) this.#facts.environment.operatorPerScenario = true;
    this.#daemon = daemon;
    return { funcConformance: context };
  }

  /** Rejects at an interrupt, at which the daemon also ends this run's scenarios. */
  #passInterruptTo(daemon: DaemonClient): Promise<never> {
    const { signal } = this.plan;
    const interrupted = new Promise<never>((_, reject) => {
      const abort = (): void => {
        daemon.call("abort", messageOf(signal?.reason)).catch(() => {});
        reject(signal?.reason);
      };
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort);
      this.#owned.defer(() => signal?.removeEventListener("abort", abort));
    });
    interrupted.catch(() => {});
    return interrupted;
  }
}

/** A subject that does not start may print its settings, and vitest shows a failure before any report is made. */
function redacted({ message, details }: Failure, secrets: string[]): WireError {
  const redact = createRedactor(secrets);
  return toWire(new Failure(redact(message), { ...details, cause: details.cause && redact(details.cause) }));
}
