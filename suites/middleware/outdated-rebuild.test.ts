import { conditionOf, expect, suite } from "func-conformance";

const scenario = suite("middleware");

scenario(
  "middleware-outdated-rebuild",
  {
    title: "A function that runs an older middleware is rebuilt exactly once, and then runs the latest",
    level: "must",
    needs: ["operator:builds"],
  },
  async ({ functions, middleware, timeline, environment }) => {
    const hello = await functions.deployed({ middleware: middleware.previous, realMiddleware: true });
    const { workload } = hello;
    expect(await workload.invoke()).toMatchObject({ reply: "v1", middleware: middleware.previous });

    const resource = await functions.manage(hello);

    await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    await resource.reaches("Ready");
    await workload.ready();
    expect(await workload.invoke()).toMatchObject({ reply: "v1", middleware: middleware.latest });
    await timeline.settled();
    expect((await workload.builds()).length, "the number of builds").toBe(1);
    const settled = await resource.read();
    expect(conditionOf(settled, "MiddlewareUpToDate")).toMatchObject({ status: "True", reason: "UpToDate" });
    if (environment.has("operator:status-details")) {
      expect(settled.status?.middleware).toMatchObject({ current: middleware.latest, pendingRebuild: false });
    }
  },
);
