import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { ProvidedContext } from "vitest";
import { Failure } from "../contract/failure.ts";
import type { SubjectRole } from "../contract/requirement.ts";
import type { DaemonClient } from "../daemon/client.ts";
import type { Attachment } from "../daemon/launch.ts";
import { toWire } from "../daemon/rpc.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import type { Env } from "../process/group.ts";
import type { Display } from "../report/display.ts";
import type { Outcome } from "../scenario/engine/attempt.ts";
import type { Filter } from "../scenario/engine/suite.ts";
import { invariantInfos } from "../scenario/invariants/invariants.ts";
import type { SubjectInfo } from "../subjects/subjects.ts";
import { type FetchedChoice, namedRoles, type Subjects } from "../subjects/subjects.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { infoOf, type RunRecord, type ScenarioInfo } from "../verdict/results.ts";
import { runContext } from "./context.ts";

export interface Plan {
  environment: { kind: string; name: string };
  /** Starts the environment, or joins it. */
  attach(): Promise<Attachment>;
  choice: FetchedChoice;
  filter: Filter;
  /** What is to run, where that is known before vitest has loaded it. */
  selected?: ScenarioInfo[] | undefined;
  /** The ids of those that are still to run, once it is known what the subjects and the environment have. */
  narrow?(subjects: Subjects, environment: EnvironmentInfo): string[];
  env: Env;
  display: Display;
  /** Aborted by an interrupt. */
  signal?: AbortSignal | undefined;
  /** Whether the baseline lists this failure. */
  isKnown?(outcome: Outcome): boolean;
  /** Takes what happened, and resolves with the exit code. */
  conclude(execution: Execution): Promise<number>;
  /** Takes bad usage that only the environment could find, which is otherwise thrown. */
  refuse?(error: UsageError): number;
}

export type Execution = Omit<RunRecord, "selectedOverall" | "shard" | "rerun">;

/** What vitest has run. In watch mode, a run has many rounds. */
export interface Round extends Pick<RunRecord, "selected" | "error" | "unusedRights"> {
  outcomes: Outcome[];
}

/** An environment with the subjects installed, held for as long as vitest runs scenarios in it. */
export class Run implements AsyncDisposable {
  /** What the scenarios are to be given. It rejects if they cannot run. */
  readonly ready: Promise<ProvidedContext>;
  readonly #plan: Plan;
  readonly #owned = new AsyncDisposableStack();
  #facts: Pick<RunRecord, "environment" | "subjects" | "features">;
  #startedAt = Date.now();
  #daemon: DaemonClient | undefined;
  #error: string | undefined;
  #misuse: UsageError | undefined;

  constructor(plan: Plan) {
    const { choice } = plan;
    const soFar = (role: SubjectRole, given: string): SubjectInfo => {
      const { name = given, version = "unknown" } = choice.origins?.[role] ?? {};
      return { name, version };
    };
    this.#plan = plan;
    this.#facts = {
      environment: { ...plan.environment, versions: {}, standIns: [] },
      subjects: {
        cli: soFar("cli", choice.cli ?? "func-ref"),
        operator: soFar("operator", choice.operator ?? choice.operatorImage ?? "func-ref-operator"),
        operatorCli: soFar("operatorCli", choice.operatorCli ?? "func-ref"),
        mutant: choice.mutant,
      },
    };
    this.ready = this.#start().catch((error) => {
      // A subject that does not start fails every scenario.
      if (error instanceof Failure) return { funcConformanceFilter: plan.filter, funcConformanceDown: toWire(error) };
      if (error instanceof UsageError) this.#misuse = error;
      this.fail(messageOf(error));
      throw error;
    });
    // The setup is told.
    this.ready.catch(() => {});
  }

  /** Leaves the run without a verdict. The first cause is the one that is reported. */
  fail(message: string): void {
    this.#error ??= message;
  }

  /** For a further round, which took none of the time before it. */
  startRound(): void {
    this.#startedAt = Date.now();
  }

  async unusedRights(): Promise<string[] | undefined> {
    if (this.#error) return undefined;
    return this.#daemon?.call("unusedRights").catch((error) => void this.fail(messageOf(error)));
  }

  /** Resolves with the exit code. Bad usage is thrown, since it leaves nothing to report. */
  async conclude({ selected, outcomes, error, unusedRights }: Round): Promise<number> {
    const { choice, signal } = this.#plan;
    if (this.#misuse && this.#plan.refuse) return this.#plan.refuse(this.#misuse);
    if (this.#misuse) throw this.#misuse;
    return this.#plan.conclude({
      ...this.#facts,
      startedAt: this.#startedAt,
      durationMs: Date.now() - this.#startedAt,
      named: namedRoles(choice),
      selected: (this.#plan.selected ?? selected).map(infoOf),
      attempts: outcomes.map(({ attempt }) => attempt),
      credentials: outcomes.flatMap(({ credentials }) => credentials),
      invariants: invariantInfos,
      unusedRights,
      error: signal?.aborted ? messageOf(signal.reason) : (this.#error ?? error),
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.ready.catch(() => {});
    try {
      await this.#owned.disposeAsync();
    } catch (error) {
      this.fail(messageOf(error));
    }
  }

  async #start(): Promise<ProvidedContext> {
    const { display, choice, filter, env } = this.#plan;
    const { daemon } = this.#owned.use(await this.#plan.attach());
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
    const subjects = await Promise.race([installing, interrupted]);
    const info = ({ name, version }: SubjectInfo): SubjectInfo => ({ name, version });
    this.#facts.subjects = {
      ...this.#facts.subjects,
      cli: info(subjects.cli),
      operator: info(subjects.operator),
      operatorCli: info(subjects.operatorCli),
    };
    this.#facts.features = subjects.features;
    this.#daemon = daemon;

    const ids = this.#plan.narrow?.(subjects, status.environment) ?? filter.ids;
    if (ids) display.scenarios(ids.length * filter.repeat);
    return { funcConformanceFilter: { ...filter, ids }, funcConformance: runContext(daemon, status, subjects, env) };
  }

  /** Rejects at an interrupt, at which the daemon also ends this run's scenarios. */
  #passInterruptTo(daemon: DaemonClient): Promise<never> {
    const { signal } = this.#plan;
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
