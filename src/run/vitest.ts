import { Writable } from "node:stream";
import type { Reporter, TestModule, Vitest } from "vitest/node";
import type { Definition } from "../scenario/engine/definition.ts";
import { packagePath } from "../util/package-root.ts";
import { suitesConfig } from "./config.ts";
import { crashOf } from "./outcomes.ts";

/** What these files declare, each with its file. No environment is started. */
export async function collectSuites(files: string[]): Promise<(Definition & { file: string })[]> {
  const vitest = await openVitest({});
  try {
    vitest.getRootProject().provide("funcConformanceFiles", files);
    const { testModules, unhandledErrors } = await vitest.collect();
    const crash = crashOf(testModules, unhandledErrors);
    if (crash) throw new Error(crash);
    return testModules.flatMap(declaredIn);
  } finally {
    await vitest.close();
  }
}

function declaredIn(together: TestModule): (Definition & { file: string })[] {
  return [...together.children.suites()].flatMap(({ name: file, children }) =>
    [...children.allTests()].flatMap((test) => test.meta().scenario ?? []).map((scenario) => ({ ...scenario, file })),
  );
}

/** A vitest that runs the files which its project is given as `funcConformanceFiles`. */
export async function openVitest(reporter: Reporter): Promise<Vitest> {
  const { createVitest } = await import("vitest/node");
  // Standard output is for the verdict.
  const silent = new Writable({ write: (_chunk, _encoding, done): void => done() });
  const test = {
    ...suitesConfig(),
    include: ["src/run/together.ts"],
    passWithNoTests: true,
    reporters: [reporter],
  };
  return createVitest(
    "test",
    { config: false, root: packagePath(), watch: false, cache: false },
    { test, logLevel: "silent", envDir: false },
    { stdout: silent, stderr: process.stderr },
  );
}
