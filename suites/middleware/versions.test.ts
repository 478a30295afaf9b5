import { currentCondition, expect, suite } from "func-conformance";
import { HEALS, rebuilt, redeploy, touch, untouched } from "../operator-steps.ts";

const scenario = suite("middleware", { needs: ["operator:builds"] });

scenario(
  "middleware-current-untouched",
  { title: "A function on the latest middleware is not rebuilt", level: "must" },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();

    await fixtures.functions.manageUntil(hello, "MiddlewareUpToDate", { reason: "UpToDate" });

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-newer-kept",
  { title: "Middleware that is newer than the CLI's is not downgraded", level: "should" },
  async (fixtures) => {
    // As text, this sorts before every real version.
    const hello = await fixtures.functions.deployed({ middleware: "100.0.0" });

    await fixtures.functions.manageUntil(hello, "MiddlewareUpToDate");

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-unlabelled-rebuilt",
  { title: "An image with no middleware label is rebuilt once, and gains the label", level: "must" },
  async ({ functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: "" });

    await rebuilt(hello, await functions.manage(hello));

    const { config } = await hello.project.inspect(await hello.workload.image());
    expect(config.config?.Labels).toMatchObject({ "middleware-version": middleware.latest });
    await timeline.settled();
    expect(await hello.workload.builds(), "the builds").toHaveLength(1);
  },
);

scenario(
  "middleware-private-image",
  {
    title: "The version in a private image is read with credentials, so a current one is not rebuilt",
    level: "should",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed({ registry: { private: true } });

    await fixtures.functions.manageUntil(hello, "Ready");

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-unreadable-image",
  {
    title: "An image that cannot be read is a failed check, and no reason to rebuild",
    level: "should",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();
    await hello.project.setFaults([{ match: { action: "pull" }, effect: { kind: "status", status: 503 } }]);
    const resource = await fixtures.functions.manage(hello);
    const checked = await resource.reaches("MiddlewareUpToDate", { status: "False" });
    expect(currentCondition(checked, "MiddlewareUpToDate")?.reason, "the reason").toBe("MiddlewareCheckFailed");

    await hello.project.setFaults([]);

    await resource.reaches("Ready", HEALS);
    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-runtime-without",
  { title: "A function whose runtime has no middleware, such as rust, becomes Ready", level: "should" },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed({ middleware: "", funcYaml: { runtime: "rust" } });

    await fixtures.functions.manageUntil(hello, "Ready");

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-checked-after-rebuild",
  {
    title: "A rebuild that leaves the middleware outdated is reported, and not repeated",
    level: "should",
    operator: "own",
  },
  async ({ functions, operators, timeline }) => {
    // As when the operator's func is newer than the image that its pipeline runs.
    await operators.start({ cli: { latestMiddleware: "99.0.0" } });
    const hello = await functions.deployed({ middleware: "1.0.0" });
    const before = await hello.workload.service();
    const resource = await functions.manage(hello);
    await hello.workload.replaced(before);
    await timeline.settled();

    await touch(hello, resource);
    await timeline.settled();

    expect(currentCondition(await resource.read(), "MiddlewareUpToDate")).toMatchObject({ status: "False" });
    expect(await hello.workload.builds(), "the builds").toHaveLength(1);
  },
);

scenario(
  "middleware-new-cli-noticed",
  {
    title: "A CLI with newer middleware causes one rebuild, with no edit to the Function",
    level: "should",
    operator: "own",
  },
  async ({ functions, operators, middleware, timeline }) => {
    const operator = await operators.start({
      args: ["--func-cli-check-interval=1s"],
      cli: { latestMiddleware: middleware.previous },
    });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const before = await hello.workload.service();
    const resource = await functions.manage(hello);
    await resource.reaches("Ready");

    await operator.changeCli({});

    await hello.workload.replaced(before);
    await resource.reaches("Ready");
    await timeline.settled();
    expect(await hello.workload.invoke()).toMatchObject({ middleware: expect.toBeOneOf(middleware.rebuilt) });
    expect(await hello.workload.builds(), "the builds").toHaveLength(1);
  },
);

scenario(
  "middleware-status-after-rebuild",
  {
    title: "After a rebuild, the status and the history describe the new image",
    level: "should",
    needs: ["operator:status-details", "operator:history"],
  },
  async ({ functions, middleware: { previous, latest } }) => {
    const hello = await functions.deployed({ middleware: previous, commit: "0123abc" });

    const { status } = await rebuilt(hello, await functions.manage(hello));

    expect(status?.middleware).toMatchObject({
      current: latest,
      pendingRebuild: false,
      lastRebuild: expect.any(String),
    });
    expect(status?.middleware?.available, "status.middleware.available").toBeUndefined();
    expect(status?.deployment?.revision, "status.deployment.revision").toBe(hello.repository.head.slice(0, 7));
    expect(status?.history?.map(({ message }) => message)).toEqual([
      `Middleware updated from "${previous}" to "${latest}"`,
    ]);
  },
);

scenario(
  "middleware-status-after-manual-update",
  {
    title: "After an update by hand, the status no longer offers one",
    level: "should",
    needs: ["operator:status-details", "operator:auto-update"],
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
