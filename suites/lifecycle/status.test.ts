import {
  customResourceDefinitions,
  expect,
  Failure,
  functionResources,
  hasStatus,
  knativeServices,
  suite,
} from "func-conformance";
import { table } from "../deploy/table.ts";
import { cloned, movedConditions, reconciled, touch } from "../shared/operator-steps.ts";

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
    covers: ["status.name", "status.deployment.runtime"],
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
  async ({ functions }) => {
    const hello = await functions.deployed();

    const { status } = await functions.manageUntil(hello, "Ready");

    const url = (await hello.workload.service()).status?.url;
    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(hello.repository.head);
    expect(status?.deployment?.image, "status.deployment.image").toBe(hello.pinned);
    expect(status?.service?.url, "status.service.url").toBe(url);
    expect(status?.service?.ready?.toLowerCase(), "status.service.ready").toBe("true");
    expect(status?.deployment?.deployer, "status.deployment.deployer").toBe("knative");
    expect(status?.deployment?.revision, "status.deployment.revision").toBeTypeOf("string");
    expect(status?.middleware?.lastRebuild, "status.middleware.lastRebuild").toBeUndefined();
    expect(status?.history ?? [], "status.history").not.toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("Middleware updated") }),
    );
  },
);

scenario(
  "status-transition-times",
  {
    title: "A pass that changes no condition moves no lastTransitionTime",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: lastTransitionTime is when the condition's status last changed",
    covers: ["status.conditions"],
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
    covers: ["status.conditions"],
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
    covers: ["condition Deployed"],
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

    const { status } = await resource.reaches("Ready", { status: "False", reason: "NotDeployed" });
    expect(Boolean(status?.service?.url || status?.deployment?.image), "the URL or image is still shown").toBe(false);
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
    covers: ["spec.repository.url"],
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
    title: "kubectl get func shows whether a Function is Ready and why, its middleware and any pending rebuild",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, api/v1alpha1/function_types.go: the short name and the printer columns",
    operator: "none",
    needs: ["operator:manifest"],
    covers: [
      "short name func",
      "column Ready",
      "column Reason",
      "column Middleware",
      "column Pending Rebuild",
      "column Age",
    ],
  },
  async ({ cluster, environment }) => {
    const { spec } = await cluster.get(customResourceDefinitions, { name: "functions.functions.dev" });

    const version = spec.versions.find(({ name }) => name === "v1alpha1");
    const columns = (version?.additionalPrinterColumns ?? []) as { name: string; jsonPath: string }[];
    const pathOf = (column: string): string => columns.find(({ name }) => name === column)?.jsonPath ?? "";
    expect(pathOf("Ready"), "the column Ready").toMatch(/Ready.*\.status$/);
    expect(pathOf("Reason"), "the column Reason").toMatch(/Ready.*\.reason$/);
    if (!environment.has("operator:status-details")) return;
    expect(spec.names, "the CRD's names").toMatchObject({ shortNames: expect.arrayContaining(["func"]) });
    expect(pathOf("Middleware"), "the column Middleware").toBe(".status.middleware.current");
    expect(pathOf("Pending Rebuild"), "the column Pending Rebuild").toBe(".status.middleware.pendingRebuild");
    expect(pathOf("Age"), "the column Age").toBe(".metadata.creationTimestamp");
  },
);

scenario(
  "crd-refuses-wrong-values",
  {
    title: "The CRD refuses a repository without a URL, and a value of the wrong type",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Spec, and the schema in its CRD",
    operator: "none",
    needs: ["operator:manifest", "operator:repository", "operator:auto-update"],
    covers: ["spec.repository.url", "spec.autoUpdateMiddleware"],
  },
  async ({ functions, cluster }) => {
    const { url } = (await functions.published()).repository;
    const answerTo = (spec: object): Promise<string> =>
      cluster.create(functionResources, { metadata: { generateName: "case-" }, spec }).then(
        () => "accepted",
        (error: unknown) => (hasStatus(error, 400, 422) ? "refused" : Promise.reject(error)),
      );

    await table(async (row) => {
      await row("a URL alone", "accepted", () => answerTo({ repository: { url } }));
      await row("no URL", "refused", () => answerTo({ repository: {} }));
      await row("an empty URL", "refused", () => answerTo({ repository: { url: "" } }));
      await row("text for a boolean", "refused", () =>
        answerTo({ repository: { url }, autoUpdateMiddleware: "false" }),
      );
      await row("a name for a reference", "refused", () => answerTo({ repository: { url, authSecretRef: "login" } }));
    });
  },
);
