// The status while work is under way, or the workload is in trouble.
import { currentCondition, expect, knativeServices, suite } from "func-conformance";
import { table } from "../deploy/table.ts";
import { failUpdate, PROGRESS_DEADLINE } from "../shared/failed-update.ts";
import { HEALS, holdBuilds, rebuilt, reconciled, touch } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { judges: ["operator"], basis: "documented" });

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
  async ({ functions, middleware, environment }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const url = (await hello.workload.service()).status?.url;
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello);
    await building();

    const during = await resource.reaches("MiddlewareUpToDate", { status: "False" });

    const { status } = during;
    await table(async (row) => {
      await row("SourceReady", "True", () => currentCondition(during, "SourceReady")?.status);
      await row("Ready is true", false, () => currentCondition(during, "Ready")?.status === "True");
      if (environment.has("operator:status-details")) {
        await row("pendingRebuild", true, () => status?.middleware?.pendingRebuild);
        await row("current", middleware.previous, () => status?.middleware?.current);
        await row("available", middleware.latest, () => status?.middleware?.available);
        await row("lastRebuild", null, () => status?.middleware?.lastRebuild);
        await row("the image is the old one", true, () => status?.deployment?.image === hello.pinned);
      }
      if (environment.has("operator:service-status")) {
        await row("ServiceReady", "True", () => currentCondition(during, "ServiceReady")?.status);
        await row("service.ready", "true", () => status?.service?.ready?.toLowerCase());
        await row("service.url is the Service's", true, () => status?.service?.url === url);
      }
    });
    await hello.project.setFaults([]);
    const after = await rebuilt(hello, resource);
    expect(after.status?.middleware?.pendingRebuild ?? false, "pendingRebuild afterwards").toBe(false);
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
    const { functions, cluster } = fixtures;
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    const { template } = (await hello.workload.service()).spec;

    await failUpdate(fixtures, hello.pinned);
    await touch(hello, resource);

    // On the way there it may rightly say unknown.
    await resource.until(
      "show service.ready as false",
      ({ status }) => /^false$/i.test(status?.service?.ready ?? ""),
      HEALS,
    );
    await resource.reaches("ServiceReady", { status: "False" });
    await resource.reaches("Ready", { status: "False" });

    const metadata = { annotations: { [PROGRESS_DEADLINE]: null } };
    const { containers } = template.spec;
    await cluster.patch(knativeServices, "hello", { spec: { template: { metadata, spec: { containers } } } });
    await hello.workload.ready({ silenceSeconds: 60 });
    await touch(hello, resource, "a-third-login");

    await resource.reaches("Ready", HEALS);
  },
);
