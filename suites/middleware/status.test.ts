// What the status says once the middleware has changed.
import { expect, suite } from "func-conformance";
import { rebuilt, redeploy, touch } from "../shared/operator-steps.ts";

const scenario = suite("middleware", { needs: ["operator:builds"], judges: ["operator"] });

scenario(
  "middleware-status-after-rebuild",
  {
    title: "After a rebuild, the status and the history describe the new image",
    level: "should",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md, Function Status, and internal/controller/function_controller_test.go for the history's entry",
    judges: ["operator", "operatorCli"],
    needs: ["operator:status-details", "operator:history"],
    covers: [
      "status.middleware.current",
      "status.middleware.pendingRebuild",
      "status.middleware.lastRebuild",
      "status.deployment.image",
      "status.deployment.imageBuilt",
      "status.deployment.revision",
      "status.history",
    ],
  },
  async ({ functions, middleware: { previous, latest } }) => {
    const hello = await functions.deployed({ middleware: previous, commit: "0123abc" });

    const { status } = await rebuilt(hello, await functions.manage(hello));

    const { current, available = latest, pendingRebuild, lastRebuild } = status?.middleware ?? {};
    expect({ current, available, pendingRebuild }, "status.middleware").toEqual({
      current: latest,
      available: latest,
      pendingRebuild: false,
    });
    expect(lastRebuild, "status.middleware.lastRebuild").toBeTypeOf("string");
    expect(status?.deployment?.imageBuilt, "status.deployment.imageBuilt").toBeTypeOf("string");
    expect(status?.deployment?.image === (await hello.workload.image()), "the status has the new image").toBe(true);
    const history = (status?.history ?? []).map(({ message }) => message);
    expect(history, "status.history").toContain(`Middleware updated from "${previous}" to "${latest}"`);
    expect(status?.deployment?.revision, "status.deployment.revision").not.toBe("0123abc");
  },
);

scenario(
  "middleware-status-after-manual-update",
  {
    title: "After an update by hand, the status no longer offers one",
    level: "should",
    basis: "advice",
    source: "An available version that is already installed reads as an update that is still due",
    needs: ["operator:status-details", "operator:auto-update"],
    covers: ["status.middleware.available"],
  },
  async (fixtures) => {
    const { functions, middleware } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { autoUpdate: false });
    const outdated = await resource.reaches("Ready");
    expect(outdated.status?.middleware).toMatchObject({ current: middleware.previous, available: middleware.latest });

    await redeploy(fixtures, hello, (await hello.project.pushFunction()).pinned);
    await touch(hello, resource);

    const { status } = await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    expect(status?.middleware?.current).toBe(middleware.latest);
    expect(status?.middleware?.available, "status.middleware.available").toBeUndefined();
  },
);
