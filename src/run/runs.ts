import type { TestProject } from "vitest/node";
import type { Run } from "./run.ts";

// Vitest may load the setup and the reporter with a copy of this module each.
const key: unique symbol = Symbol.for("func-conformance.runs");
const shared: typeof globalThis & { [key]?: WeakMap<TestProject, Run> } = globalThis;
shared[key] ??= new WeakMap();

/** Where the reporter finds the run that a project's global setup has begun. */
export const runs: WeakMap<TestProject, Run> = shared[key];
