import { conditionOf, expect, type FunctionObject, functionResources, pipelineRuns, suite } from "func-conformance";
import { table } from "../deploy/table.ts";
import { REFUSE_PUSH } from "../shared/images.ts";
import { HEALS, rebuilt, reconciled } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { judges: ["operator"], needs: ["operator:annotations"], basis: "documented" });
const PREFIX = "functions.knative.dev/";
const LAST_DEPLOYED = `${PREFIX}last-deployed`;

const isHandled = ({ metadata }: FunctionObject): boolean =>
  !Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith(PREFIX));

scenario(
  "annotation-requests-pass",
  {
    title: "Any functions.knative.dev/ annotation causes a pass and is then removed, and nothing else is",
    level: "must",
    source: "func-operator v0.3.2, README.md: Triggering a Reconciliation",
    covers: ["functions.knative.dev/*", "status.git.observedCommit", "status.git.lastChecked"],
  },
  async (fixtures) => {
    const { functions, cluster, timeline, own } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    let before = await reconciled(fixtures, hello, resource);
    const { spec } = before;
    const annotations = { "function.knative.dev/note": "kept", "example.com/functions.knative.dev": "kept" };
    const labels = { [`${PREFIX}team`]: "kept" };
    const finalizer = "example.com/backup";
    const finalizers = before.metadata.finalizers ?? [];
    await resource.patch({ metadata: { annotations, labels, finalizers: [...finalizers, finalizer] } });
    own({
      [Symbol.asyncDispose]: async (): Promise<void> =>
        void (await cluster.kube.patch(functionResources, resource.ref, { metadata: { finalizers } })),
    });

    for (const request of [{ reconcile: "true" }, { anything: "", "at-all": "now" }]) {
      // Times are in whole seconds, and this takes longer than one.
      await timeline.settled();
      const commit = await hello.repository.commit({ "NOTES.md": JSON.stringify(request) });
      const asked = Object.fromEntries(Object.entries(request).map(([key, value]) => [PREFIX + key, value]));
      await resource.patch({ metadata: { annotations: asked } });

      const after = await resource.until(
        "report the new commit and remove the request",
        (now) => isHandled(now) && now.status?.git?.observedCommit === commit,
      );
      const checked = ({ status }: FunctionObject): number => Date.parse(status?.git?.lastChecked ?? "");
      expect(checked(after) > checked(before), "status.git.lastChecked moved on").toBe(true);
      expect(after.metadata.annotations, "the others' annotations").toMatchObject(annotations);
      expect(after.metadata.labels, "the labels").toMatchObject(labels);
      expect(after.metadata.finalizers, "the finalizers").toContain(finalizer);
      expect(after.spec, "the spec").toEqual(spec);
      before = after;
    }
  },
);

scenario(
  "annotation-last-deployed",
  {
    title: "The CLI's last-deployed annotation dates the image and joins the last 20 events, if it holds a time",
    level: "should",
    source:
      "func-operator v0.3.2, README.md, Function Status, and internal/controller/function_controller_test.go for the annotation",
    needs: ["operator:history", "operator:status-details"],
    covers: [LAST_DEPLOYED, "status.deployment.imageBuilt", "status.history"],
  },
  async (fixtures) => {
    const { functions, cluster, timeline } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    await timeline.settled();
    const deployedAt = async (time: string): Promise<NonNullable<FunctionObject["status"]>> => {
      await resource.patch({ metadata: { annotations: { [LAST_DEPLOYED]: time } } });
      await resource.until("remove the annotation", isHandled);
      // The status may be written after the annotation has gone.
      await timeline.settled();
      return (await resource.reaches("Ready")).status ?? {};
    };
    const day = (number: number): string => `2026-01-${String(number).padStart(2, "0")}T12:00:00Z`;
    const days = (newest: number): string[] => Array.from({ length: 20 }, (_, index) => day(newest - index));
    timeline.step("Fill status.history, as 20 earlier deploys would");
    const history = days(20).map((time) => ({ time, message: "An earlier deploy" }));
    await cluster.kube.patch(functionResources, resource.ref, { status: { history } }, "status");

    await table(async (row) => {
      for (const [name, time] of Object.entries({
        "a time with an offset": "2026-01-21T14:00:00+02:00",
        "no time": "yesterday",
      })) {
        await row(name, { imageBuilt: day(21), history: days(21) }, async () => {
          const status = await deployedAt(time);
          const times = (status.history ?? []).map((entry) => entry.time);
          return { imageBuilt: status.deployment?.imageBuilt, history: times.sort().reverse() };
        });
      }
    });
  },
);

scenario(
  "annotation-retries-failed-build",
  {
    title: "An annotation gets a rebuild that keeps failing another attempt at once",
    level: "should",
    basis: "advice",
    source: "Somebody who has mended the cause should not have to wait for a back-off to end",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async ({ functions, middleware, cluster, timeline }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.setFaults([REFUSE_PUSH]);
    const resource = await functions.manage(hello);
    const failed = new Set<string | undefined>();
    await cluster.untilList(pipelineRuns, "three failed builds", (runs) => {
      for (const run of runs) if (conditionOf(run, "Succeeded")?.status === "False") failed.add(run.metadata.uid);
      return failed.size >= 3;
    });
    await hello.project.setFaults([]);
    await timeline.settled();

    await resource.patch({ metadata: { annotations: { [`${PREFIX}reconcile`]: "true" } } });

    await rebuilt(hello, resource, HEALS);
  },
);
