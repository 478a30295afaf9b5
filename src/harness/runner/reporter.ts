import { relative } from "node:path";
import type { Reporter, SerializedError, TestCase, TestModule, TestRunEndReason, Vitest } from "vitest/node";
import { messageOf } from "../../process/errors.ts";
import type { Outcome } from "../scenario/attempt.ts";
import type {} from "../scenario/suite.ts";
import type { Round } from "./run.ts";
import { runs } from "./runs.ts";

/** Gives the scenarios of a vitest run their verdict, reports and exit code. It does nothing in a run without the setup. */
export class ScenarioReporter implements Reporter {
  /** The exit code, once vitest has closed. */
  concluded: Promise<number> | undefined;
  #vitest!: Vitest;
  #outcomes: Outcome[] = [];

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
  }

  onTestRunStart(): void {
    this.#outcomes = [];
  }

  onWatcherRerun(): void {
    runs.get(this.#vitest)?.startRound();
  }

  onTestCaseResult(test: TestCase): void {
    const { outcome, at } = test.meta();
    const location = at && `${relative(test.project.config.root, at.file)}:${at.line}`;
    if (outcome) this.#outcomes.push({ ...outcome, attempt: { ...outcome.attempt, location } });
  }

  async onTestRunEnd(
    modules: readonly TestModule[],
    unhandled: readonly SerializedError[],
    reason: TestRunEndReason,
  ): Promise<void> {
    const run = runs.get(this.#vitest);
    if (!run) return;
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    // One that a filter left out is skipped and has no outcome.
    const ran = tests.filter((test) => test.meta().outcome || test.result().state !== "skipped");
    const selected = new Map(ran.flatMap((test) => test.meta().scenario ?? []).map((info) => [info.id, info]));
    const others = ran.filter((test) => !test.meta().scenario);
    if (selected.size === 0 && others.length > 0) return;

    const round: Round = {
      selected: [...selected.values()],
      outcomes: this.#outcomes,
      error: reason === "interrupted" ? "interrupted" : crashOf(modules, unhandled),
      unusedRights: await run.unusedRights(),
    };
    if (this.#vitest.config.watch) return void (await run.conclude(round).catch(complain));
    // By then the setup has removed the environment, which can fail too.
    this.#vitest.onClose(async () => {
      this.concluded = run.conclude(round).catch(complain);
      // A baseline excuses a scenario that vitest counts as failed, but no other test.
      process.exitCode = (await this.concluded) || (others.every((test) => test.ok()) ? 0 : 1);
    });
  }
}

function complain(error: unknown): number {
  console.error(`func-conformance: ${messageOf(error)}`);
  // By its name, since the setup may have a copy of the class.
  return error instanceof Error && error.name === "UsageError" ? 2 : 3;
}

/** What went wrong outside the scenarios' bodies, such as a file that does not load. */
export function crashOf(modules: readonly TestModule[], unhandled: readonly unknown[]): string | undefined {
  const errors = modules.flatMap((module) => [
    ...module.errors(),
    ...[...module.children.allSuites()].flatMap((suite) => suite.errors()),
    ...[...module.children.allTests("failed")]
      .filter((test) => test.meta().scenario && !test.meta().outcome)
      .flatMap((test) => test.result().errors ?? []),
  ]);
  const [first] = [...errors, ...unhandled] as SerializedError[];
  if (!first) return undefined;
  const frame = first.stacks?.find(({ file }) => !file.includes("/dist/harness/"));
  return `the scenarios crashed: ${first.message}${frame ? `\n  at ${frame.file}:${frame.line}` : ""}`;
}
