import { Writable } from "node:stream";
import type { TestCase, TestModule, Vitest } from "vitest/node";
import { packagePath } from "../../process/package-root.ts";
import type { Outcome } from "../scenario/attempt.ts";
import type { Definition } from "../scenario/definition.ts";
import type { RunContext } from "../scenario/session.ts";
import type {} from "../scenario/suite.ts";

/** Vitest, set up for the bundled suites. */
export interface Runner extends AsyncDisposable {
  collect(): Promise<Definition[]>;
  run(context: RunContext, onOutcome: (outcome: Outcome) => void): Promise<void>;
}

export async function openRunner(): Promise<Runner> {
  const { createVitest } = await import("vitest/node");
  let onResult = (_test: TestCase): void => {};
  const silent = new Writable({ write: (_chunk, _encoding, done): void => done() });
  const vitest = await keepingSignalHandlers(() =>
    createVitest(
      "test",
      {
        config: false,
        root: packagePath("dist", "harness"),
        include: ["suites.test.js"],
        exclude: [],
        watch: false,
        cache: false,
        pool: "threads",
        maxConcurrency: Number.MAX_SAFE_INTEGER,
        // The bundle is ready to run, and Vite would take seconds to rewrite it.
        server: { deps: { external: [/(?<!\.test)\.js$/] } },
        reporters: [{ onTestCaseResult: (test: TestCase): void => onResult(test) }],
        // Assertions become the reasons in reports, where "{ a: 1, …(3) }" says nothing.
        chaiConfig: { truncateThreshold: 300 },
      },
      { logLevel: "silent", envDir: false },
      { stdout: silent, stderr: silent },
    ),
  );
  return {
    collect: async () => {
      const { testModules, unhandledErrors } = await vitest.collect();
      throwLoadError(testModules, unhandledErrors);
      return testModules
        .flatMap((module) => [...module.children.allTests()])
        .flatMap((test) => test.meta().scenario ?? []);
    },
    run: async (context, onOutcome) => {
      onResult = (test): void => {
        const { outcome } = test.meta();
        if (outcome) onOutcome(outcome);
        else throw new Error(test.result().errors?.[0]?.message);
      };
      vitest.provide("funcConformance", context);
      const { testModules, unhandledErrors } = await vitest.start();
      throwLoadError(testModules, unhandledErrors);
    },
    [Symbol.asyncDispose]: () => vitest.close(),
  };
}

function throwLoadError(modules: readonly TestModule[], unhandled: readonly unknown[]): void {
  const [first] = [...modules.flatMap((module) => module.errors()), ...unhandled] as {
    message?: string;
    stack?: string;
  }[];
  if (first) throw new Error(`the scenarios crashed: ${first.stack ?? first.message}`);
}

/** Vitest exits the process on a signal, before the run could clean up or write its reports. */
async function keepingSignalHandlers(create: () => Promise<Vitest>): Promise<Vitest> {
  const undo = (event: string, listener: () => void): void => {
    if (event === "SIGINT" || event === "SIGTERM") queueMicrotask(() => process.off(event, listener));
  };
  process.on("newListener", undo);
  return create().finally(() => process.off("newListener", undo));
}
