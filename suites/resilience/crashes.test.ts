import { type ApiProxy, type Fixtures, suite } from "func-conformance";
import { rebuiltDespiteFailures } from "../shared/builds.ts";
import { concluded, HEALS, runsLatest } from "../shared/operator-steps.ts";
import { exploreCrashPoints, SIDE_BY_SIDE, type Trial } from "./crash-points.ts";

const scenario = suite("resilience", {
  harm: "outage",
  operator: "own",
  needs: ["operator:builds"],
  basis: "expected",
  source: "Kubernetes API conventions: a controller is level-based, and works towards the spec whatever it has missed",
  judges: ["operator", "operatorCli"],
  minutes: 15,
  weight: SIDE_BY_SIDE,
  redoesKilledWork: true,
});

async function operatorIn(
  { operators }: Fixtures,
  namespace: string,
  proxy: ApiProxy,
): Promise<Pick<Trial, "crash" | "stop" | "restart">> {
  let current = await operators.start({ watch: [namespace], access: proxy.access });
  return {
    crash: () => current.kill(),
    stop: () => current.stop(),
    restart: async () => (current = await operators.start({ watch: [namespace] })),
  };
}

scenario(
  "resilience-crash-during-deploy",
  {
    title: "An operator that is killed after any write of a first deploy finishes it when it is restarted",
    level: "should",
    needs: ["operator:first-deploy", "operator:watch-namespace"],
  },
  (fixtures) =>
    exploreCrashPoints(fixtures, async (namespace, proxy) => {
      const subject = await fixtures.functions.published({ namespace });
      const run = async (): Promise<void> => {
        const resource = await fixtures.functions.manage(subject, { owner: "operator" });
        await concluded(resource, HEALS);
        await subject.workload.ready();
      };
      return { subject, run, ...(await operatorIn(fixtures, namespace, proxy)) };
    }),
);

scenario(
  "resilience-crash-during-rebuild",
  {
    title: "An operator that is killed after any write of a rebuild finishes it when it is restarted",
    level: "should",
    needs: ["operator:watch-namespace"],
  },
  (fixtures) =>
    exploreCrashPoints(fixtures, async (namespace, proxy) => {
      const { functions, middleware } = fixtures;
      const subject = await functions.deployed({ namespace, middleware: middleware.previous });
      const run = async (): Promise<void> => {
        await rebuiltDespiteFailures(fixtures, subject, await functions.manage(subject));
        await runsLatest(fixtures, subject);
      };
      return { subject, run, ...(await operatorIn(fixtures, namespace, proxy)) };
    }),
);

scenario(
  "resilience-crash-during-delete",
  {
    title: "An operator that is killed after any write of a deletion leaves no orphan when it is restarted",
    level: "should",
    harm: "wrong-result",
    source: "Kubernetes finalizers: a controller removes its finalizer only once its clean-up is done",
    judges: ["operator"],
    needs: ["operator:first-deploy", "operator:watch-namespace", "env:garbage-collection"],
  },
  (fixtures) =>
    exploreCrashPoints(fixtures, async (namespace, proxy) => {
      const subject = await fixtures.functions.published({ namespace });
      const operator = await operatorIn(fixtures, namespace, proxy);
      const resource = await fixtures.functions.manage(subject, { owner: "operator" });
      await resource.reaches("Ready");
      const run = async (): Promise<void> => {
        await resource.delete();
        await resource.gone();
        await subject.workload.gone();
      };
      return { subject, run, ...operator };
    }),
);
