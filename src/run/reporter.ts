import { relative } from "node:path";
import type { Reporter, SerializedError, TestCase, TestModule, TestRunEndReason, Vitest } from "vitest/node";
import type {} from "../scenario/engine/suite.ts";
import { complain } from "./complain.ts";
import type { Round, Run } from "./run.ts";
import { runs } from "./runs.ts";

/** Gives the scenarios of a vitest run their verdict, reports and exit code. It does nothing in a run without the setup. */
export class ScenarioReporter implements Reporter {
  /** The exit code, once vitest has closed. */
  concluded: Promise<number> | undefined;
  #vitest!: Vitest;

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
  }

  onWatcherRerun(): void {
    for (const run of this.#runs()) run.startRound();
  }

  async onTestRunEnd(
    modules: readonly TestModule[],
    unhandled: readonly SerializedError[],
    reason: TestRunEndReason,
  ): Promise<void> {
    const others = testsRunIn(modules).filter((test) => !test.meta().scenario);
    const rounds = new Map<Run, Round>();
    for (const run of this.#runs()) {
      const own = modules.filter((module) => this.#runOf(module) === run);
      const round = roundOf(testsRunIn(own));
      const error = reason === "interrupted" ? "interrupted" : crashOf(own, unhandled);
      // A run of other tests alone has no verdict.
      if (round.selected.length === 0 && others.length > 0 && !error) continue;
      rounds.set(run, { ...round, error, unusedRights: await run.unusedRights() });
    }
    if (rounds.size === 0) return;

    const conclude = async (): Promise<number> => {
      const codes: number[] = [];
      for (const [run, round] of rounds) codes.push(await run.conclude(round).catch(complain));
      return Math.max(...codes);
    };
    if (this.#vitest.config.watch) return void (await conclude());
    // A baseline excuses a scenario that vitest counts as failed, but no other test.
    const restPassed = others.every((test) => test.ok()) && crashOf(modules, unhandled) === undefined;
    // By then the setup has removed the environment, which can fail too.
    this.#vitest.onClose(async () => {
      this.concluded = conclude();
      process.exitCode = (await this.concluded) || (restPassed ? 0 : 1);
    });
  }

  #runs(): Run[] {
    const projects = new Set([this.#vitest.getRootProject(), ...this.#vitest.projects]);
    return [...projects].flatMap((project) => runs.get(project) ?? []);
  }

  /** The root's setup serves the projects that have none. */
  #runOf({ project }: TestModule): Run | undefined {
    return runs.get(project) ?? runs.get(this.#vitest.getRootProject());
  }
}

/** One that a filter left out is skipped and has no outcome. */
function testsRunIn(modules: readonly TestModule[]): TestCase[] {
  return modules
    .flatMap((module) => [...module.children.allTests()])
    .filter((test) => test.meta().outcome || test.result().state !== "skipped");
}

function roundOf(tests: TestCase[]): Round {
  const selected = new Map(tests.flatMap((test) => test.meta().scenario ?? []).map((info) => [info.id, info]));
  const outcomes = tests.flatMap((test) => {
    const { outcome, at } = test.meta();
    const location = at && `${relative(test.project.config.root, at.file)}:${at.line}`;
    return outcome ? [{ ...outcome, attempt: { ...outcome.attempt, location } }] : [];
  });
  return { selected: [...selected.values()], outcomes };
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
