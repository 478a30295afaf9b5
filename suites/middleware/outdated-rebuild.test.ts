import { conditionOf, currentCondition, expect, Failure, type Fixtures, suite } from "func-conformance";
import { HEALS } from "../shared/operator-steps.ts";

const scenario = suite("middleware", {
  needs: ["operator:builds"],
  basis: "documented",
  source: "func-operator v0.3.2, README.md: it rebuilds functions whose middleware is outdated",
  judges: ["operator", "operatorCli"],
});

async function expectOneRebuild(fixtures: Fixtures, funcYaml: Record<string, unknown>): Promise<void> {
  const { functions, middleware, timeline, environment } = fixtures;
  const hello = await functions.deployed({ middleware: middleware.previous, realMiddleware: true, funcYaml });
  const { workload } = hello;
  expect(await workload.invoke()).toMatchObject({ reply: "v1", middleware: middleware.previous });

  const resource = await functions.manage(hello);

  await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
  await resource.reaches("Ready");
  await workload.ready();
  expect(await workload.invoke()).toMatchObject({ reply: "v1", middleware: expect.toBeOneOf(middleware.rebuilt) });
  await timeline.settled();
  expect((await workload.builds()).length, "the number of builds").toBe(1);
  const settled = await resource.read();
  expect(conditionOf(settled, "MiddlewareUpToDate")).toMatchObject({ status: "True", reason: "UpToDate" });
  if (environment.has("operator:status-details")) {
    expect(settled.status?.middleware).toMatchObject({ current: middleware.latest, pendingRebuild: false });
  }
}

// With no builder named, upstream's func builds with pack.
scenario(
  "middleware-outdated-rebuild",
  {
    title: "A function that runs an older middleware is rebuilt exactly once, and then runs the latest",
    level: "must",
  },
  (fixtures) => expectOneRebuild(fixtures, {}),
);

scenario(
  "middleware-outdated-rebuild-s2i",
  { title: "An outdated function whose func.yaml names the s2i builder is rebuilt exactly once", level: "must" },
  (fixtures) => expectOneRebuild(fixtures, { build: { builder: "s2i" } }),
);

scenario(
  "middleware-pinned-not-relabelled",
  {
    title: "A function whose package.json pins older middleware is really updated, or is not reported as up to date",
    level: "must",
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
