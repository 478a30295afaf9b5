// Reads what vitest has run.
import { relative } from "node:path";
import type { SerializedError, TestCase, TestModule } from "vitest/node";
import type { Outcome } from "../scenario/engine/attempt.ts";
import { type Frame, ownFrame } from "../scenario/engine/frames.ts";
import type {} from "../scenario/engine/suite.ts";

/** One that a filter left out is skipped and has no outcome. */
export function testsRunIn(modules: readonly TestModule[]): TestCase[] {
  return modules
    .flatMap((module) => [...module.children.allTests()])
    .filter((test) => test.meta().outcome || test.result().state !== "skipped");
}

export function outcomesOf(tests: TestCase[]): Outcome[] {
  return tests.flatMap((test) => {
    const { outcome, at } = test.meta();
    if (!outcome) return [];
    const placeOf = (frame: Frame | undefined): string | undefined =>
      frame && `${relative(test.project.config.root, frame.file)}:${frame.line}`;
    const checks = outcome.attempt.checks.map((check) => ({
      ...check,
      location: placeOf(ownFrame(outcome.frames[check.name] ?? [])),
    }));
    return [{ ...outcome, attempt: { ...outcome.attempt, checks, location: placeOf(at) } }];
  });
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
