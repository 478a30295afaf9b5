import { inject, test as plainTest, type TestContext } from "vitest";
import { inProfile, MAIN_CHECK, type Profile } from "../../contract/requirement.ts";
import { DaemonClient } from "../../daemon/client.ts";
import { fromWire, type WireError } from "../../daemon/rpc.ts";
import { defused } from "../../util/text.ts";
import type { Level } from "../../verdict/results.ts";
import { attempt, type Body, type Outcome } from "./attempt.ts";
import { failureOf } from "./blame.ts";
import { type Connection, connect, type RunContext } from "./connection.ts";
import { type Definition, define, repetitionsOf, type ScenarioOptions } from "./definition.ts";
import { errorAt, type Frame, framesOf, ownFrame } from "./frames.ts";
import { notStarted } from "./outcome.ts";
import { unlessAborted } from "./wait.ts";

/** Which scenarios run, beside vitest's own filters, and how often. */
export interface Filter {
  /** All when absent. */
  ids?: string[] | undefined;
  level?: Level | undefined;
  profile?: Profile | undefined;
  repeat: number;
}

declare module "vitest" {
  interface ProvidedContext {
    funcConformance?: RunContext | undefined;
    funcConformanceFilter?: Filter | undefined;
    /** Why a subject could not be installed. */
    funcConformanceDown?: WireError | undefined;
    funcConformanceFiles?: string[];
  }
  interface TaskMeta {
    scenario?: Definition;
    outcome?: Outcome;
    /** Where it failed, or else where it is declared. */
    at?: Frame | undefined;
  }
}

const test = plainTest.extend<{ connection: Connection | { down: WireError } }>({
  connection: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    async ({}, use): Promise<void> => {
      const down = inject("funcConformanceDown");
      if (down !== undefined) return use({ down });
      const run = inject("funcConformance");
      if (!run) throw new Error('scenarios need an environment: add "func-conformance/setup" to globalSetup');
      using daemon = await DaemonClient.connect(run.daemon);
      await using connection = connect(run, daemon);
      await use(connection);
    },
    { scope: "worker" },
  ],
});

export type Scenario = (id: string, options: ScenarioOptions, body: Body) => void;

/** Returns the function that declares a suite's scenarios. `needs` in the defaults adds to each scenario's own. */
export function suite(name: string, defaults: Omit<ScenarioOptions, "title" | "level"> = {}): Scenario {
  return (id, options, body) => {
    const needs = [...(defaults.needs ?? []), ...(options.needs ?? [])];
    const scenario = define(name, id, { ...defaults, ...options, needs });
    const declared = framesOf(new Error());
    for (const each of [scenario, ...((options.eachRuntime ?? defaults.eachRuntime) ? repetitionsOf(scenario) : [])])
      declare(each, body, declared);
  };
}

function declare(scenario: Definition, body: Body, declared: Frame[]): void {
  const { id } = scenario;
  const { ids = [id], level, profile = "all", repeat = 1 } = inject("funcConformanceFilter") ?? {};
  const isWanted =
    ids.includes(id) && inProfile(profile, scenario.basis) && (level !== "must" || scenario.level === "must");

  // All start at once and wait for their turn from the daemon, so the deadlines are the harness's own.
  const settings = { concurrent: true, timeout: 0, skip: !isWanted, meta: { scenario } };
  for (let count = 0; count < (isWanted ? repeat : 1); count++) {
    test(`${id}: ${scenario.title}`, settings, async ({ connection, task, skip, signal }) => {
      const watched: Body = (fixtures) => unlessAborted(signal, () => body(fixtures));
      const outcome =
        "down" in connection
          ? { attempt: notStarted(scenario, failureOf(fromWire(connection.down), [])), credentials: [], frames: {} }
          : await attempt({ ...scenario, rank: ids.indexOf(id) }, watched, connection);
      tellVitest({ task, skip }, outcome, declared);
    });
  }
}

/** The reporter gets the whole outcome, and vitest a pass, a skip or an error that points into the scenario. */
function tellVitest({ task, skip }: Pick<TestContext, "task" | "skip">, outcome: Outcome, declared: Frame[]): void {
  const { status, reason, checks, invariants } = outcome.attempt;
  const misses = checks.flatMap(({ name, failure }) => (failure ? { name, reason: failure.reason } : []));
  const frames = misses.map(({ name }) => outcome.frames[name] ?? []).find(({ length }) => length > 0) ?? declared;
  Object.assign(task.meta, { outcome, at: ownFrame(frames) });
  if (status === "skipped") skip(reason);
  const lines = [
    ...misses.map(({ name, reason }) => (name === MAIN_CHECK ? reason : `${name}: ${reason}`)),
    ...invariants.flatMap(({ id, violations }) => violations.map(({ failure }) => `${id}: ${failure.reason}`)),
  ];
  if (lines.length > 0) throw errorAt(defused(lines.join("\n\n")), frames);
}
