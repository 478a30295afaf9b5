import { conditionOf, expect, type FunctionObject, functionResources, pipelineRuns, suite } from "func-conformance";
import { REFUSE_PUSH } from "../shared/images.ts";
import { concluded, HEALS, rebuilt, reconciled } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", {
  harm: "wrong-result",
  judges: ["operator"],
  needs: ["operator:annotations"],
  basis: "documented",
});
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
    const { check, functions, cluster, timeline, own } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    const before = await reconciled(fixtures, hello, resource);
    const annotations = { "function.knative.dev/note": "kept", "example.com/functions.knative.dev": "kept" };
    const labels = { [`${PREFIX}team`]: "kept" };
    const finalizer = "example.com/backup";
    const finalizers = before.metadata.finalizers ?? [];
    await resource.patch({ metadata: { annotations, labels, finalizers: [...finalizers, finalizer] } });
    own({
      [Symbol.asyncDispose]: async (): Promise<void> =>
        void (await cluster.kube.patch(functionResources, resource.ref, { metadata: { finalizers } })),
    });

    const requests = { reconcile: { reconcile: "true" }, "any other name": { anything: "", "at-all": "now" } };
    const checkedAt = async (): Promise<number> => Date.parse((await resource.read()).status?.git?.lastChecked ?? "");
    for (const [name, request] of Object.entries(requests)) {
      // Times are in whole seconds, and this takes longer than one.
      await timeline.settled(1.5);
      const earlier = await checkedAt();
      const commit = await hello.repository.commit({ "NOTES.md": name });
      const asked = Object.fromEntries(Object.entries(request).map(([key, value]) => [PREFIX + key, value]));
      await resource.patch({ metadata: { annotations: asked } });

      const pass = `${name} causes a pass`;
      await check(pass, () =>
        resource.until("report the new commit", (now) => now.status?.git?.observedCommit === commit),
      );
      await check(`${name} is removed`, () => resource.until("remove the request", isHandled));
      await check.equal(
        `${name} moves lastChecked`,
        "later",
        async () => ((await checkedAt()) > earlier ? "later" : "no later"),
        { after: pass },
      );
    }

    const { metadata, spec } = await resource.read();
    const LOSS = { harm: "data-loss" } as const;
    await check("other annotations stay", LOSS, () => expect(metadata.annotations ?? {}).toMatchObject(annotations));
    await check("labels stay", LOSS, () => expect(metadata.labels ?? {}).toMatchObject(labels));
    await check("finalizers stay", LOSS, () => expect(metadata.finalizers ?? []).toContain(finalizer));
    await check.equal("the spec stays", before.spec, () => spec, LOSS);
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
    const { check, functions, cluster, timeline } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    await concluded(resource);
    await timeline.settled(1.5);
    const deployedAt = async (time: string): Promise<NonNullable<FunctionObject["status"]>> => {
      await resource.patch({ metadata: { annotations: { [LAST_DEPLOYED]: time } } });
      await resource.until("remove the annotation", isHandled);
      // The status may be written after the annotation has gone.
      await timeline.settled(1.5);
      return (await resource.reaches("Ready")).status ?? {};
    };
    const day = (number: number): string => `2026-01-${String(number).padStart(2, "0")}T12:00:00Z`;
    const days = (newest: number): string[] => Array.from({ length: 20 }, (_, index) => day(newest - index));
    timeline.step("Fill status.history, as 20 earlier deploys would");
    const history = days(20).map((time) => ({ time, message: "An earlier deploy" }));
    await cluster.kube.patch(functionResources, resource.ref, { status: { history } }, "status");

    for (const [name, time] of Object.entries({
      "a time with an offset": "2026-01-21T14:00:00+02:00",
      "no time": "yesterday",
    })) {
      await check.equal(name, { imageBuilt: day(21), history: days(21) }, async () => {
        const status = await deployedAt(time);
        const times = (status.history ?? []).map((entry) => entry.time);
        return { imageBuilt: status.deployment?.imageBuilt, history: times.sort().reverse() };
      });
    }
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
    await timeline.settled(1.5);

    await resource.patch({ metadata: { annotations: { [`${PREFIX}reconcile`]: "true" } } });

    await rebuilt(hello, resource, HEALS);
  },
);
