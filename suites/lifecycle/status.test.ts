import { expect, knativeServices, suite } from "func-conformance";
import { cloned, concluded, redeploy, touch } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { harm: "wrong-result", judges: ["operator"] });
const LAST_DEPLOYED = "functions.knative.dev/last-deployed";

scenario(
  "status-names-function",
  {
    title: "The status gives the name and runtime from func.yaml, whatever the Function is called",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md: Function Status has the name from the function's metadata, and its runtime",
    covers: ["status.name", "status.deployment.runtime"],
  },
  async ({ check, functions }) => {
    const resource = await functions.manage(await functions.deployed(), { name: "called-otherwise" });

    const { status } = await concluded(resource);

    await check.equal("status.name", "hello", () => status?.name);
    await check.equal("the runtime", "node", () => status?.runtime ?? status?.deployment?.runtime);
  },
);

scenario(
  "status-describes-service",
  {
    title: "The status gives the commit, the image, the deployer and the URL, and tells of no rebuild that never was",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Status",
    needs: ["operator:service-status"],
    covers: [
      "status.git.observedCommit",
      "status.deployment.image",
      "status.deployment.deployer",
      "status.deployment.revision",
      "status.service.url",
      "status.service.ready",
    ],
  },
  async (fixtures) => {
    const { check, functions } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);

    const { status } = await concluded(resource);

    const url = (await hello.workload.service()).status?.url;
    await check.equal("status.git.observedCommit", hello.repository.head, () => status?.git?.observedCommit);
    await check.equal("status.deployment.image", hello.pinned, () => status?.deployment?.image);
    await check.equal("status.service.url", url, () => status?.service?.url);
    await check.equal("status.service.ready", "true", () => status?.service?.ready?.toLowerCase());
    await check.equal("status.deployment.deployer", "knative", () => status?.deployment?.deployer);
    await check("status.deployment.revision", () => expect(status?.deployment?.revision).toBeTypeOf("string"));
    await check.equal("no lastRebuild", "absent", () =>
      status?.middleware?.lastRebuild === undefined ? "absent" : "present",
    );
    await check.equal("no update in the history", [], () =>
      (status?.history ?? [])
        .map(({ message }) => message)
        .filter((message) => message?.includes("Middleware updated")),
    );

    const commit = await hello.repository.commit(hello.source({ reply: "v2" }));
    const { pinned } = await hello.project.pushFunction({ tag: "second", reply: "v2", commit });
    await redeploy(fixtures, hello, pinned);
    await touch(hello, resource);
    const later = (await concluded(resource)).status;
    await check.equal("the commit after a push", commit, () => later?.git?.observedCommit);
    await check.equal("the image after a deploy", pinned, () => later?.deployment?.image);
  },
);

scenario(
  "status-follows-generation",
  {
    title: "After an edit, Ready speaks of the new spec and says so in observedGeneration",
    level: "must",
    basis: "expected",
    source: "Kubernetes API conventions: observedGeneration says which spec a status speaks of",
    replaces: ["status-transition-times"],
    covers: ["status.conditions"],
  },
  async ({ functions, timeline, check }) => {
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await resource.reaches("Ready");
    // After more than a second, the invariant on lastTransitionTime can tell if the next pass moves one.
    await timeline.settled(1.5);

    // These waits take only a condition whose observedGeneration is the Function's generation.
    await check("Ready stays true after a harmless edit", async () => {
      await touch(hello, resource);
      await resource.reaches("Ready");
    });
    await resource.patch({ spec: functions.spec({ url: hello.repository.url, branch: "nowhere" }) });
    await check("Ready is false after a breaking edit", () => resource.reaches("Ready", { status: "False" }));
  },
);

scenario(
  "status-not-deployed",
  {
    title: "A function that the CLI never deployed is reported as NotDeployed, and left so",
    level: "must",
    upstreamTests: ["deploy / not yet deployed"],
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: a function that is not deployed yet has the reason NotDeployed",
    needs: ["operator:repository"],
    covers: ["condition Deployed"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published();

    await fixtures.functions.manageUntil(hello, "Deployed", { status: "False", reason: "NotDeployed" });

    await cloned(fixtures, hello);
    await fixtures.check.equal("nothing is built", 0, async () => {
      await fixtures.timeline.settled();
      return (await hello.workload.builds()).length;
    });
  },
);

scenario(
  "status-follows-workload",
  {
    title: "A later first deploy and a deleted Service are both noticed, with no edit to the Function",
    level: "should",
    basis: "advice",
    source: "A status that waits for an edit can say Ready of a function that is long gone",
    needs: ["operator:repository"],
  },
  async ({ check, functions, workloads, cluster }) => {
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await resource.reaches("Deployed", { status: "False" });

    await workloads.deploy((await hello.project.pushFunction()).pinned);
    await check("a first deploy is noticed", () => resource.reaches("Ready"));
    // Each edit catches up an operator that missed the change, so that the next claim is judged by itself.
    await touch(hello, resource);
    await resource.reaches("Ready");

    await cluster.delete(knativeServices, "hello");

    const notDeployed = { status: "False", reason: "NotDeployed" } as const;
    await check("a deleted Service is noticed", () => resource.reaches("Ready", notDeployed));
    await touch(hello, resource, "a-third-login");
    const { status } = await resource.reaches("Ready", notDeployed);
    await check.equal("its URL and image are no longer shown", [], () =>
      Object.entries({ url: status?.service?.url, image: status?.deployment?.image }).flatMap(([field, value]) =>
        value ? field : [],
      ),
    );
  },
);

scenario(
  "status-records-deploy-once",
  {
    title: "The CLI's last-deployed annotation gives one history entry, even while the Function fails",
    level: "should",
    basis: "expected",
    source:
      "No hot loop: a controller's own status writes must not set off its next pass, nor fill the history with copies",
    needs: ["operator:history"],
    covers: ["functions.knative.dev/last-deployed", "status.history"],
  },
  async ({ check, functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const time = "2026-03-04T05:06:07Z";
    const resource = await functions.manage(hello, {
      registrySecret: "absent-login",
      annotations: { [LAST_DEPLOYED]: time },
    });
    await resource.reaches("Ready", { status: "False" });
    // A failing Function is rightly tried again and again, so only a short pause is asked for.
    await check("the writes pause", async () => {
      await timeline.settled(1.5);
      await resource.patch({ metadata: { annotations: { [LAST_DEPLOYED]: time } } });
      await timeline.settled(1.5);
    });

    await check("the deploy is in the history once", async () => {
      const entries = ((await resource.read()).status?.history ?? []).filter((entry) => entry.time === time);
      // How many copies there are depends on timing.
      expect(entries.slice(0, 2).map(({ message }) => message)).toEqual(["Function was deployed/redeployed"]);
    });
  },
);
