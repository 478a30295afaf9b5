import { inject, test as plainTest } from "vitest";
import { KubeClient } from "../../kube/client.ts";
import { DaemonClient } from "../daemon/client.ts";
import { attempt, type Body, type Connection, type Outcome } from "./attempt.ts";
import { type Definition, define, type ScenarioOptions } from "./definition.ts";
import type { RunContext } from "./session.ts";

declare module "vitest" {
  interface ProvidedContext {
    funcConformance?: RunContext;
  }
  interface TaskMeta {
    scenario?: Definition;
    outcome?: Outcome;
  }
}

const test = plainTest.extend<{ connection: Connection }>({
  connection: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    async ({}, use): Promise<void> => {
      const run = inject("funcConformance");
      if (!run) throw new Error('scenarios need an environment: add "func-conformance/setup" to globalSetup');
      using daemon = await DaemonClient.connect(run.daemon);
      using kube = KubeClient.fromFile(run.environment.kubeconfig);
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
    const { selected, repeat = 1 } = inject("funcConformance") ?? {};
    if (selected && !selected.includes(id)) return;

    // All start at once and wait for their turn from the daemon, so the deadlines are the harness's own.
    const settings = { concurrent: true, timeout: 0, meta: { scenario } };
    for (let count = 0; count < repeat; count++) {
      test(`${id}: ${scenario.title}`, settings, async ({ connection, task, skip }) => {
        const outcome = await attempt(scenario, body, connection);
        task.meta.outcome = outcome;
        const { status, reason, invariants } = outcome.attempt;
        if (status === "skipped") skip(reason);
        const violations = invariants.flatMap(({ id, violation }) => (violation ? [`${id}: ${violation}`] : []));
        if (status !== "passed" || violations.length > 0) {
          const { createRedactor } = await import("../report/redact.ts");
          throw new Error(createRedactor(outcome.credentials)(reason ?? violations.join("\n")));
        }
      });
    }
  };
}
