import { inject, test as plainTest, type TestContext } from "vitest";
import { inProfile, type Profile } from "../../contract/requirement.ts";
import { DaemonClient } from "../../daemon/client.ts";
import type { WireError } from "../../daemon/rpc.ts";
import { KubeClient } from "../../kube/client.ts";
import { readKubeconfig } from "../../kube/kubeconfig-file.ts";
import { libraryConfig } from "../../kube/library-config.ts";
import { firstError } from "../../util/errors.ts";
import { defused } from "../../util/text.ts";
import { infoOf, type Level } from "../../verdict/results.ts";
import { attempt, type Body, type Connection, type Outcome } from "./attempt.ts";
import { type Definition, define, type ScenarioOptions } from "./definition.ts";
import { errorAt, type Frame, framesOf, ownFrame } from "./frames.ts";
import type { RunContext } from "./session.ts";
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
      using kube = new KubeClient(libraryConfig(readKubeconfig(run.environment.kubeconfig)));
      await use({ run, daemon, kube });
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
    const { ids = [id], level, profile = "all", repeat = 1 } = inject("funcConformanceFilter") ?? {};
    const isWanted =
      ids.includes(id) && inProfile(profile, scenario.basis) && (level !== "must" || scenario.level === "must");

    // All start at once and wait for their turn from the daemon, so the deadlines are the harness's own.
    const settings = { concurrent: true, timeout: 0, skip: !isWanted, meta: { scenario } };
    for (let count = 0; count < (isWanted ? repeat : 1); count++) {
      test(`${id}: ${scenario.title}`, settings, async ({ connection, task, skip, signal }) => {
        let thrown: unknown;
        const watched: Body = (fixtures) =>
          unlessAborted(signal, () => body(fixtures)).catch((error) => {
            thrown = firstError(error);
            throw error;
          });
        const outcome =
          "down" in connection
            ? notStarted(scenario, connection.down.message)
            : await attempt(scenario, watched, connection);
        const failedAt = outcome.attempt.status === "passed" ? [] : framesOf(thrown);
        await tellVitest({ task, skip }, outcome, failedAt.length > 0 ? failedAt : declared);
      });
    }
  };
}

/** The reporter gets the whole outcome, and vitest a pass, a skip or an error that points into the scenario. */
async function tellVitest(
  { task, skip }: Pick<TestContext, "task" | "skip">,
  outcome: Outcome,
  frames: Frame[],
): Promise<void> {
  Object.assign(task.meta, { outcome, at: ownFrame(frames) });
  const { status, reason, invariants } = outcome.attempt;
  if (status === "skipped") skip(reason);
  const violations = invariants.flatMap(({ id, violation }) => (violation ? [`${id}: ${violation}`] : []));
  if (status === "passed" && violations.length === 0) return;
  const { createRedactor } = await import("../../record/redact.ts");
  throw errorAt(defused(createRedactor(outcome.credentials)(reason ?? violations.join("\n"))), frames);
}

function notStarted(scenario: Definition, reason: string): Outcome {
  const blank = {
    startedAt: Date.now(),
    durationMs: 0,
    timeline: [],
    checks: [],
    record: "",
    invariants: [],
    volatile: [],
  };
  return { attempt: { ...infoOf(scenario), ...blank, status: "failed", reason }, credentials: [] };
}
