import {
  conditionOf,
  currentCondition,
  customResourceDefinitions,
  expect,
  Failure,
  functionResources,
  hasStatus,
  knativeServices,
  suite,
} from "func-conformance";
import { HEALS, touch } from "../operator-steps.ts";

const scenario = suite("lifecycle");
const LAST_DEPLOYED = "functions.knative.dev/last-deployed";

scenario(
  "status-names-function",
  { title: "The status gives the name and runtime from func.yaml, whatever the Function is called", level: "must" },
  async ({ functions }) => {
    const resource = await functions.manage(await functions.deployed(), { name: "called-otherwise" });

    const { status } = await resource.reaches("Ready");

    expect(status?.name, "status.name").toBe("hello");
    expect(status?.runtime ?? status?.deployment?.runtime, "the runtime in the status").toBe("node");
  },
);

scenario(
  "status-describes-service",
  { title: "The status gives the commit, the image and the URL", level: "must", needs: ["operator:service-status"] },
  async ({ functions }) => {
    const hello = await functions.deployed();

    const { status } = await functions.manageUntil(hello, "Ready");

    const url = (await hello.workload.service()).status?.url;
    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(hello.repository.head);
    expect(status?.deployment?.image, "status.deployment.image").toBe(hello.pinned);
    expect(status?.service, "status.service").toMatchObject({ url, ready: "true" });
  },
);

scenario(
  "status-transition-times",
  { title: "A pass that changes no condition moves no lastTransitionTime", level: "should" },
  async ({ functions, timeline }) => {
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    const before = await resource.reaches("Ready");
    // Times are in whole seconds, and this takes longer than one.
    await timeline.settled();

    const after = await touch(hello, resource);

    const types = (before.status?.conditions ?? []).map(({ type }) => type);
    const times = (object: typeof before): string =>
      types.map((type) => `${type} ${conditionOf(object, type)?.lastTransitionTime}`).join("\n");
    const [wanted, seen] = [times(before), times(after)];
    if (seen !== wanted) throw new Failure("A pass that changed nothing moved a lastTransitionTime.", { wanted, seen });
  },
);

scenario(
  "status-follows-generation",
  { title: "After an edit, Ready speaks of the new spec and says so in observedGeneration", level: "must" },
  async ({ functions }) => {
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await resource.reaches("Ready");

    await resource.patch({ spec: functions.spec({ url: hello.repository.url, branch: "nowhere" }) });

    const reported = await resource.until(
      "report on its new generation",
      (now) => currentCondition(now, "Ready"),
      HEALS,
    );
    // Not always 2: an operator that adds its finalizer with an update may write defaults into the spec.
    const observedGeneration = reported.metadata.generation;
    expect(currentCondition(reported, "Ready")).toMatchObject({ status: "False", observedGeneration });
  },
);

scenario(
  "status-not-deployed",
  {
    title: "A function that the CLI never deployed is reported as NotDeployed, and left so",
    level: "must",
    needs: ["operator:repository"],
  },
  async ({ functions, timeline }) => {
    const hello = await functions.published();

    await functions.manageUntil(hello, "Deployed", { status: "False", reason: "NotDeployed" });

    await timeline.settled();
    expect(await hello.workload.builds(), "the builds").toHaveLength(0);
  },
);

scenario(
  "status-follows-workload",
  {
    title: "A later first deploy and a deleted Service are both noticed, with no edit to the Function",
    level: "should",
    needs: ["operator:repository"],
  },
  async ({ functions, workloads, cluster }) => {
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await resource.reaches("Deployed", { status: "False" });

    await workloads.deploy((await hello.project.pushFunction()).pinned);
    await resource.reaches("Ready");
    await cluster.delete(knativeServices, "hello");

    await resource.reaches("Ready", { status: "False", reason: "NotDeployed" });
  },
);

scenario(
  "status-records-deploy-once",
  {
    title: "The CLI's last-deployed annotation gives one history entry, even while the Function fails",
    level: "should",
    needs: ["operator:history"],
  },
  async ({ functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const time = "2026-03-04T05:06:07Z";
    const resource = await functions.manage(hello, {
      registrySecret: "absent-login",
      annotations: { [LAST_DEPLOYED]: time },
    });
    await resource.reaches("Ready", { status: "False" });
    await timeline.settled();

    await resource.patch({ metadata: { annotations: { [LAST_DEPLOYED]: time } } });
    await timeline.settled();

    expect((await resource.read()).status?.history).toEqual([{ time, message: "Function was deployed/redeployed" }]);
  },
);

scenario(
  "crd-refuses-empty-spec",
  { title: "The CRD refuses a Function that names no repository", level: "should", operator: "none" },
  async ({ cluster }) => {
    const refusal = await cluster
      .create(functionResources, { metadata: { name: "hello" }, spec: {} })
      .catch((error) => error);

    expect(hasStatus(refusal, 422), "the empty spec was refused as invalid").toBe(true);
  },
);

scenario(
  "crd-printer-columns",
  { title: "kubectl get shows whether a Function is Ready, and why", level: "should", operator: "none" },
  async ({ cluster }) => {
    const { spec } = await cluster.get(customResourceDefinitions, { name: "functions.functions.dev" });

    expect(spec.versions.find(({ name }) => name === "v1alpha1")?.additionalPrinterColumns).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: "Ready", jsonPath: expect.stringMatching(/Ready.*\.status$/) }),
        expect.objectContaining({ name: "Reason", jsonPath: expect.stringMatching(/Ready.*\.reason$/) }),
      ]),
    );
  },
);
