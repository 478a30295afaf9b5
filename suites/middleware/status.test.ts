// What the status says once the middleware has changed.
import { expect, suite } from "func-conformance";
import { concluded, rebuilt, redeploy, touch } from "../shared/operator-steps.ts";

const scenario = suite("middleware", { harm: "wrong-result", needs: ["operator:builds"], judges: ["operator"] });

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
  async ({ check, functions, middleware: { previous, latest } }) => {
    const hello = await functions.deployed({ middleware: previous });
    const oldCommit = hello.repository.head.slice(0, 7);
    // Only func.yaml changes, as when a deploy's record is committed, so any operator may build this commit.
    await hello.repository.commit(hello.source({ funcYaml: { deploy: { namespace: hello.namespace } } }));

    const { status } = await rebuilt(hello, await functions.manage(hello));

    const { current, available = latest, pendingRebuild, lastRebuild } = status?.middleware ?? {};
    const { image, imageBuilt, revision } = status?.deployment ?? {};
    await check.equal("status.middleware.current", latest, () => current);
    await check.equal("status.middleware.available", latest, () => available);
    await check.equal("status.middleware.pendingRebuild", false, () => pendingRebuild);
    await check("status.middleware.lastRebuild", () => expect(lastRebuild).toBeTypeOf("string"));
    await check("status.deployment.imageBuilt", () => expect(imageBuilt).toBeTypeOf("string"));
    const images = { [hello.pinned]: "the old image", [await hello.workload.image()]: "the new image" };
    await check.equal("status.deployment.image", "the new image", () => images[image ?? ""] ?? image);
    await check.equal("status.deployment.revision", "another", () =>
      revision === oldCommit ? "the old image's" : "another",
    );
    await check("status.history", { harm: "cosmetic" }, () => {
      expect((status?.history ?? []).map(({ message }) => message)).toContain(
        `Middleware updated from "${previous}" to "${latest}"`,
      );
    });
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
    const { check, functions, middleware } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { autoUpdate: false });
    const { current, available } = (await concluded(resource)).status?.middleware ?? {};
    const offer = { current: middleware.previous, available: middleware.latest };
    await check.equal("an update is offered at first", offer, () => ({ current, available }));

    await redeploy(fixtures, hello, (await hello.project.pushFunction()).pinned);
    await touch(hello, resource);

    const { status } = await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    await check.equal("status.middleware.current", middleware.latest, () => status?.middleware?.current);
    await check.equal("status.middleware.available", null, () => status?.middleware?.available);
  },
);
