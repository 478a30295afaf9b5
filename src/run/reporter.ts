import { once, uniqBy } from "es-toolkit";
import type { Reporter, SerializedError, TestCase, TestModule, TestRunEndReason, Vitest } from "vitest/node";
import { infoOf } from "../verdict/results.ts";
import { complain } from "./complain.ts";
import { announce } from "./conclude.ts";
import { crashOf, outcomesOf, testsRunIn } from "./outcomes.ts";
import { vitestCommand } from "./rerun.ts";
import type { Run } from "./run.ts";
import { type Begun, runs } from "./runs.ts";

/** Gives the scenarios of a vitest run their verdict, reports and exit code. It does nothing in a run without the setup. */
export class ScenarioReporter implements Reporter {
  #vitest!: Vitest;

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
  }

  onWatcherRerun(): void {
    for (const { run } of this.#runs()) run.startRound();
  }

  async onTestRunEnd(
    modules: readonly TestModule[],
    unhandled: readonly SerializedError[],
    reason: TestRunEndReason,
  ): Promise<void> {
    const others = testsRunIn(modules).filter((test) => !test.meta().scenario);
    const rounds = new Map<Run, TestCase[]>();
    for (const { run } of this.#runs()) {
      const own = modules.filter((module) => this.#runOf(module) === run);
      const tests = testsRunIn(own);
      const error = reason === "interrupted" ? "interrupted" : crashOf(own, unhandled);
      // A run of other tests alone has no verdict.
      if (!tests.some((test) => test.meta().scenario) && others.length > 0 && !error) continue;
      await run.endRound(error);
      rounds.set(run, tests);
    }
    if (rounds.size === 0) return;

    const conclude = async (): Promise<number> => {
      const codes: number[] = [];
      const { configFile } = this.#vitest.vite.config;
      for (const [run, tests] of rounds) codes.push(await concludeRound(run, tests, configFile).catch(complain));
      return Math.max(...codes);
    };
    if (this.#vitest.config.watch) return void (await conclude());
    // A baseline excuses a scenario that vitest counts as failed, but no other test.
    const restPassed = others.every((test) => test.ok()) && crashOf(modules, unhandled) === undefined;
    // By then the setup has removed the environment, which can fail too.
    const atClose = once(async () => {
      process.exitCode = (await conclude()) || (restPassed ? 0 : 1);
    });
    for (const begun of this.#runs()) begun.conclude = atClose;
  }

  #runs(): Begun[] {
    const projects = new Set([this.#vitest.getRootProject(), ...this.#vitest.projects]);
    return [...projects].flatMap((project) => runs.get(project) ?? []);
  }

  /** The root's setup serves the projects that have none. */
  #runOf({ project }: TestModule): Run | undefined {
    return (runs.get(project) ?? runs.get(this.#vitest.getRootProject()))?.run;
  }
}

async function concludeRound(run: Run, tests: TestCase[], configFile: string | undefined): Promise<number> {
  const scenarios = tests.flatMap((test) => test.meta().scenario ?? []);
  const selected = uniqBy(scenarios, ({ id }) => id).map(infoOf);
  return announce(run.plan, {
    ...run.record(outcomesOf(tests)),
    selected,
    selectedOverall: selected.map(({ id }) => id),
    rerun: vitestCommand(run.plan.options, configFile),
    isVitest: true,
  });
}
