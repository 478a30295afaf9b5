import {
  customResourceDefinitions,
  expect,
  Failure,
  functionResources,
  hasStatus,
  knativeServices,
  suite,
} from "func-conformance";
import { cloned, movedConditions, reconciled, touch } from "../operator-steps.ts";

const scenario = suite("lifecycle", { judges: ["operator"] });
const LAST_DEPLOYED = "functions.knative.dev/last-deployed";

scenario(
  "status-names-function",
  {
    title: "The status gives the name and runtime from func.yaml, whatever the Function is called",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md: Function Status has the name from the function's metadata, and its runtime",
  },
  async ({ functions }) => {
    const resource = await functions.manage(await functions.deployed(), { name: "called-otherwise" });

    const { status } = await resource.reaches("Ready");

    expect(status?.name, "status.name").toBe("hello");
    expect(status?.runtime ?? status?.deployment?.runtime, "the runtime in the status").toBe("node");
  },
);

scenario(
  "status-describes-service",
  {
    title: "The status gives the commit, the image and the URL",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Status",
    needs: ["operator:service-status"],
  },
  async ({ functions }) => {
    const hello = await functions.deployed();

    const { status } = await functions.manageUntil(hello, "Ready");

    const url = (await hello.workload.service()).status?.url;
    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(hello.repository.head);
    expect(status?.deployment?.image, "status.deployment.image").toBe(hello.pinned);
    expect(status?.service?.url, "status.service.url").toBe(url);
    expect(status?.service?.ready?.toLowerCase(), "status.service.ready").toBe("true");
  },
);

scenario(
  "status-transition-times",
  {
    title: "A pass that changes no condition moves no lastTransitionTime",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: lastTransitionTime is when the condition's status last changed",
  },
  async (fixtures) => {
    const { functions, timeline } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    const before = await reconciled(fixtures, hello, resource);
    // Times are in whole seconds, and this takes longer than one.
    await timeline.settled();

    const seen = movedConditions(before, await touch(hello, resource)).join(", ");

    if (seen) throw new Failure("A pass that changed nothing moved a lastTransitionTime.", { wanted: "none", seen });
  },
);

scenario(
  "status-follows-generation",
  {
    title: "After an edit, Ready speaks of the new spec and says so in observedGeneration",
    level: "must",
    basis: "expected",
    source: "Kubernetes API conventions: observedGeneration says which spec a status speaks of",
  },
  async ({ functions }) => {
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await resource.reaches("Ready");

    await resource.patch({ spec: functions.spec({ url: hello.repository.url, branch: "nowhere" }) });

    // This takes only a condition whose observedGeneration is the Function's generation.
    await resource.reaches("Ready", { status: "False" });
  },
);

scenario(
  "status-not-deployed",
  {
    title: "A function that the CLI never deployed is reported as NotDeployed, and left so",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: a function that is not deployed yet has the reason NotDeployed",
    needs: ["operator:repository"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published();

    await fixtures.functions.manageUntil(hello, "Deployed", { status: "False", reason: "NotDeployed" });

    await cloned(fixtures, hello);
    await fixtures.timeline.settled();
    expect((await hello.workload.builds()).length, "the number of builds").toBe(0);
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
    basis: "expected",
    source:
      "No hot loop: a controller's own status writes must not set off its next pass, nor fill the history with copies",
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

    const entries = ((await resource.read()).status?.history ?? []).filter((entry) => entry.time === time);
    expect(
      entries.map(({ message }) => message),
      "the history's entries for that deploy",
    ).toEqual(["Function was deployed/redeployed"]);
  },
);

scenario(
  "crd-refuses-empty-spec",
  {
    title: "The CRD refuses a Function that names no repository",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Spec lists repository.url as required",
    operator: "none",
    needs: ["operator:manifest"],
  },
  async ({ functions, cluster }) => {
    // A CRD that refuses everything has not earned a pass.
    await functions.manage(await functions.published());

    try {
      await cluster.create(functionResources, { metadata: { name: "empty" }, spec: {} });
    } catch (error) {
      if (hasStatus(error, 400, 422)) return;
      throw error;
    }
    throw new Failure("The CRD accepted a Function with an empty spec.", { wanted: "status 422", seen: "spec: {}" });
  },
);

scenario(
  "crd-printer-columns",
  {
    title: "kubectl get shows whether a Function is Ready, and why",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, api/v1alpha1/function_types.go: the printer columns Ready and Reason",
    operator: "none",
    needs: ["operator:manifest"],
  },
  async ({ cluster }) => {
    const { spec } = await cluster.get(customResourceDefinitions, { name: "functions.functions.dev" });

    const version = spec.versions.find(({ name }) => name === "v1alpha1");
    const columns = (version?.additionalPrinterColumns ?? []) as { name: string; jsonPath: string }[];
    const pathOf = (column: string): string => columns.find(({ name }) => name === column)?.jsonPath ?? "";
    expect(pathOf("Ready"), "the column Ready").toMatch(/Ready.*\.status$/);
    expect(pathOf("Reason"), "the column Reason").toMatch(/Ready.*\.reason$/);
  },
);
