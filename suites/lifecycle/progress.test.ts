// The status while work is under way, or the workload is in trouble.
import { type CheckOptions, conditionOf, currentCondition, knativeServices, suite } from "func-conformance";
import { failUpdate, PROGRESS_DEADLINE } from "../shared/failed-update.ts";
import { HEALS, holdBuilds, rebuilt, reconciled, touch } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { harm: "wrong-result", judges: ["operator"], basis: "documented" });
const DETAILS: CheckOptions = { needs: ["operator:status-details"] };
const SERVICE: CheckOptions = { needs: ["operator:service-status"] };

scenario(
  "status-during-rebuild",
  {
    title: "While a rebuild runs, the status says that it is pending, and describes the function that still serves",
    level: "should",
    source:
      "func-operator v0.3.2, docs/architecture.md: the status is saved before a rebuild starts; README.md: Function Status",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
    covers: [
      "condition MiddlewareUpToDate",
      "condition ServiceReady",
      "condition Ready",
      "status.middleware.pendingRebuild",
      "status.middleware.current",
      "status.middleware.available",
      "status.deployment.image",
    ],
  },
  async ({ functions, middleware, check }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const url = (await hello.workload.service()).status?.url;
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello);
    await building();

    const during = await resource.reaches("MiddlewareUpToDate", { status: "False" });

    const { status } = during;
    await check.equal("SourceReady", "True", () => currentCondition(during, "SourceReady")?.status);
    await check.equal("Ready is true", false, () => currentCondition(during, "Ready")?.status === "True");
    await check.equal("pendingRebuild", true, () => status?.middleware?.pendingRebuild, DETAILS);
    await check.equal("current", middleware.previous, () => status?.middleware?.current, DETAILS);
    await check.equal("available", middleware.latest, () => status?.middleware?.available, DETAILS);
    await check.equal("lastRebuild", null, () => status?.middleware?.lastRebuild, DETAILS);
    await check.equal("the image is the old one", hello.pinned, () => status?.deployment?.image, DETAILS);
    await check.equal("ServiceReady", "True", () => currentCondition(during, "ServiceReady")?.status, SERVICE);
    await check.equal("service.ready", "true", () => status?.service?.ready?.toLowerCase(), SERVICE);
    await check.equal("service.url is the Service's", url, () => status?.service?.url, SERVICE);

    await hello.project.setFaults([]);
    const after = await rebuilt(hello, resource);
    await check.equal(
      "pendingRebuild afterwards",
      false,
      () => after.status?.middleware?.pendingRebuild ?? false,
      DETAILS,
    );
  },
);

scenario(
  "status-service-not-ready",
  {
    title: "A Service that is not ready makes ServiceReady and Ready false, until it is ready again",
    level: "must",
    source: "func-operator v0.3.2, README.md: Status Conditions",
    needs: ["operator:service-status"],
    covers: ["condition ServiceReady", "condition Ready", "status.service.ready"],
  },
  async (fixtures) => {
    const { check, functions, cluster } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    const { template } = (await hello.workload.service()).spec;

    await failUpdate(fixtures, hello.pinned);
    await touch(hello, resource);

    // On the way there it may rightly say unknown.
    await check("service.ready is false", () =>
      resource.until(
        "show service.ready as false",
        ({ status }) => /^false$/i.test(status?.service?.ready ?? ""),
        HEALS,
      ),
    );
    await check("ServiceReady is false", () => resource.reaches("ServiceReady", { status: "False" }));
    await check("Ready is false", () => resource.reaches("Ready", { status: "False" }));

    const metadata = { annotations: { [PROGRESS_DEADLINE]: null } };
    const { containers } = template.spec;
    await cluster.patch(knativeServices, "hello", { spec: { template: { metadata, spec: { containers } } } });
    await hello.workload.ready({ silenceSeconds: 60 });
    await touch(hello, resource, "a-third-login");

    await check("Ready returns with the Service", () => resource.reaches("Ready", HEALS));
  },
);

scenario(
  "status-ready-after-rollout",
  {
    title: "A Function that is first looked at during a rollout becomes Ready when that ends",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: a status reports the current state, and func deploy ends with a rollout",
    needs: ["operator:service-status", "env:registry-gateway"],
  },
  async ({ functions, cluster, timeline }) => {
    const hello = await functions.deployed();
    const { pinned: image } = await hello.project.pushFunction({ tag: "second", reply: "v2" });
    await hello.project.setFaults([{ match: { action: "pull", client: "runtime" }, effect: { kind: "hold" } }]);
    await cluster.patch(knativeServices, "hello", { spec: { template: { spec: { containers: [{ image }] } } } });
    await cluster.until(knativeServices, "hello", "roll out", (it) => conditionOf(it, "Ready")?.status === "Unknown");
    const resource = await functions.manage(hello);
    await resource.reaches("MiddlewareUpToDate");
    await hello.repository.sees("a clone", { action: "fetch" });
    await timeline.settled(1.5);

    await hello.project.setFaults([]);
    await hello.workload.ready();

    await resource.reaches("Ready", HEALS);
  },
);
