import type { TestProject } from "vitest/node";
import type { Run } from "./run.ts";

/** A run that a project's global setup has begun. */
export interface Begun {
  run: Run;
  /** Set by the reporter. The setup calls it when vitest closes, before it gives up the report directory. */
  conclude?: () => Promise<void>;
}

// Vitest may load the setup and the reporter with a copy of this module each.
const key: unique symbol = Symbol.for("func-conformance.runs");
const shared: typeof globalThis & { [key]?: WeakMap<TestProject, Begun> } = globalThis;
shared[key] ??= new WeakMap();

export const runs: WeakMap<TestProject, Begun> = shared[key];
