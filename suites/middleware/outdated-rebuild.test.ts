import {
  type CheckOptions,
  conditionOf,
  currentCondition,
  expect,
  Failure,
  type Fixtures,
  suite,
} from "func-conformance";
import { HEALS, runsLatest } from "../shared/operator-steps.ts";

const scenario = suite("middleware", {
  harm: "outage",
  needs: ["operator:builds"],
  basis: "documented",
  source: "func-operator v0.3.2, README.md: it rebuilds functions whose middleware is outdated",
  judges: ["operator", "operatorCli"],
});

async function expectOneRebuild(fixtures: Fixtures, funcYaml: Record<string, unknown>): Promise<void> {
  const { functions, middleware, timeline, check } = fixtures;
  const hello = await functions.deployed({ middleware: middleware.previous, realMiddleware: true, funcYaml });
  const { workload } = hello;
  expect((await workload.invoke()).middleware, "the middleware at the start").toBe(middleware.previous);

  const resource = await functions.manage(hello);

  await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
  await check("it becomes Ready", { harm: "wrong-result" }, () => resource.reaches("Ready"));
  await workload.ready();
  await check("the latest middleware runs", () => runsLatest(fixtures, hello));
  await check.equal("the same code runs", "v1", async () => (await workload.invoke()).reply);
  await check("it is built once", { harm: "wrong-result" }, async () => {
    await timeline.settled();
    expect((await workload.builds()).length, "the number of builds").toBe(1);
  });
  const settled = await resource.read();
  const { status, reason } = conditionOf(settled, "MiddlewareUpToDate") ?? {};
  const { current, pendingRebuild } = settled.status?.middleware ?? {};
  await check.equal("it stays up to date", { status: "True", reason: "UpToDate" }, () => ({ status, reason }), {
    harm: "wrong-result",
  });
  const details: CheckOptions = { harm: "wrong-result", needs: ["operator:status-details"] };
  await check.equal("status.middleware.current", middleware.latest, () => current, details);
  await check.equal("status.middleware.pendingRebuild", false, () => pendingRebuild, details);
}

// With no builder named, upstream's func builds with pack.
scenario(
  "middleware-outdated-rebuild",
  {
    title: "A function that runs an older middleware is rebuilt exactly once, and then runs the latest",
    level: "must",
    eachRuntime: true,
  },
  (fixtures) => expectOneRebuild(fixtures, {}),
);

scenario(
  "middleware-outdated-rebuild-s2i",
  {
    title: "An outdated function whose func.yaml names the s2i builder is rebuilt exactly once",
    level: "must",
    eachRuntime: true,
  },
  (fixtures) => expectOneRebuild(fixtures, { build: { builder: "s2i" } }),
);

scenario(
  "middleware-pinned-not-relabelled",
  {
    title: "A function whose package.json pins older middleware is really updated, or is not reported as up to date",
    level: "must",
    harm: "security",
    basis: "expected",
    source: "A status that reports an update must not hide that the old, perhaps vulnerable, middleware still runs",
  },
  async ({ functions, middleware, timeline }) => {
    const pinned = { variant: "older-middleware", middleware: middleware.previous, realMiddleware: true } as const;
    const hello = await functions.deployed(pinned);
    const resource = await functions.manage(hello);

    await resource.until(
      "conclude on its middleware",
      (object) => {
        const { status = "Unknown", reason } = currentCondition(object, "MiddlewareUpToDate") ?? {};
        const hasFailed = currentCondition(object, "Deployed")?.status === "False";
        return hasFailed || (status !== "Unknown" && reason !== "MiddlewareOutdated");
      },
      HEALS,
    );
    await timeline.settled();

    if (currentCondition(await resource.read(), "MiddlewareUpToDate")?.status !== "True") return;
    await hello.workload.ready();
    const { middleware: running } = await hello.workload.invoke();
    if (middleware.rebuilt.includes(running ?? "")) return;
    throw new Failure(
      `The Function is reported as up to date, but its process still runs faas-js-runtime ${running}.`,
      {
        wanted: `faas-js-runtime ${middleware.latest}, or MiddlewareUpToDate=False`,
        seen: `faas-js-runtime ${running}`,
      },
    );
  },
);
