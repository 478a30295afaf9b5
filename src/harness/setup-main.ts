import type { TestProject } from "vitest/node";
import { findTarget, type TargetOptions } from "./commands/target.ts";
import { runContext } from "./runner/context.ts";
import type {} from "./scenario/suite.ts";
import { checkChoice } from "./subjects/choice.ts";
import type { SubjectChoice } from "./subjects/subjects.ts";

/** The flags of `func-conformance run` that choose the environment and the subjects, in camel case. */
export type SetupOptions = TargetOptions & SubjectChoice;

export type GlobalSetup = (project: TestProject) => Promise<() => Promise<void>>;

/** A vitest `globalSetup` that gives a project's own scenarios an environment and subjects. */
export function conformanceSetup(options: SetupOptions = {}): GlobalSetup {
  return async (project) => {
    const target = await findTarget(options, process.env);
    const choice = await checkChoice(options, target.kind, process.env);
    const attachment = await target.attach(choice);
    const tearDown = async (): Promise<void> => attachment[Symbol.asyncDispose]();
    try {
      const { daemon } = attachment;
      const subjects = await daemon.call("useSubjects", choice);
      project.provide("funcConformance", runContext(daemon, await daemon.call("status"), subjects, process.env));
    } catch (error) {
      await tearDown();
      throw error;
    }
    return tearDown;
  };
}

export default conformanceSetup();
