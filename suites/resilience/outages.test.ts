import { conditionOf, currentCondition, expect, pipelineRuns, suite } from "func-conformance";
import { buildFollowed, midBuild, rebuiltDespiteFailures } from "../shared/builds.ts";
import { concluded, HEALS, imageFate, runsLatest, untouched } from "../shared/operator-steps.ts";

const scenario = suite("resilience", { harm: "outage", judges: ["operator"] });

const RETRIES =
  "Kubernetes controller conventions: a pass that fails is retried with back-off, with no edit to the object";
const UNAVAILABLE = { kind: "status", status: 503 } as const;

scenario(
  "resilience-git-outage",
  {
    title: "A Function reports a git server that is down, and recovers by itself",
    level: "should",
    basis: "expected",
    source: RETRIES,
    needs: ["env:git-gateway"],
  },
  async ({ check, functions }) => {
    const hello = await functions.published();
    await hello.repository.setFaults([{ effect: UNAVAILABLE }]);
    const resource = await functions.manage(hello);
    await hello.repository.sees("a request that it refused", { status: 503 });
    await check("the outage is reported", { harm: "wrong-result" }, () =>
      resource.reaches("SourceReady", { status: "False" }),
    );

    await hello.repository.setFaults([]);

    await resource.reaches("SourceReady", { recovering: true });
  },
);

scenario(
  "resilience-git-transfer-cut",
  {
    title: "A clone that is cut off half-way is made again",
    level: "should",
    basis: "expected",
    source: RETRIES,
    needs: ["env:git-gateway"],
  },
  async ({ functions }) => {
    const hello = await functions.published();
    await hello.repository.setFaults([{ match: { action: "fetch" }, times: 1, effect: { kind: "cut" } }]);

    const resource = await functions.manage(hello);

    await resource.reaches("SourceReady", { recovering: true });
    expect((await hello.repository.requests({ fault: "cut" })).length, "clones that were cut").toBe(1);
  },
);

scenario(
  "resilience-git-hang-spares-neighbours",
  {
    title: "A git server that never answers holds up no other Function",
    level: "should",
    basis: "advice",
    source: "One team's broken git server then delays no other team's functions",
    // An operator that fails this would hold up other scenarios too.
    operator: "own",
    needs: ["env:git-gateway"],
  },
  async ({ functions, operators }) => {
    const [stuck, neighbour] = [
      await functions.published({ name: "stuck" }),
      await functions.published({ name: "neighbour" }),
    ];
    await stuck.repository.setFaults([{ effect: { kind: "hold" } }]);
    await operators.start();
    await functions.manage(stuck);
    await stuck.repository.sees("the clone that hangs", { status: 0 });

    const resource = await functions.manage(neighbour);

    await resource.reaches("SourceReady");
    await neighbour.repository.sees("the neighbour's clone", { action: "fetch" });
  },
);

scenario(
  "resilience-slow-git-and-registry",
  {
    title: "A git server and a registry that take six seconds to answer are waited for",
    level: "should",
    basis: "advice",
    source: "Large repositories and distant registries take seconds to answer, and a short deadline never lets them",
    operator: "own",
    needs: ["env:git-gateway", "env:registry-gateway"],
  },
  async ({ check, functions, operators }) => {
    const hello = await functions.deployed();
    const effect = { kind: "delay", ms: 6_000 } as const;
    await hello.repository.setFaults([{ match: { action: "fetch" }, effect }]);
    await hello.project.setFaults([{ match: { target: "manifest", client: "other" }, effect }]);
    await operators.start();

    const resource = await functions.manage(hello);

    await concluded(resource);
    await hello.repository.sees("a clone that it delayed", { fault: "delay" });
    await hello.project.sees("a read of the image that it delayed", { fault: "delay" });
    await check.equal("nothing is rebuilt", 0, async () => (await hello.workload.builds()).length, {
      harm: "wrong-result",
    });
  },
);

scenario(
  "resilience-registry-outage",
  {
    title: "A registry that is down causes no rebuild, and the Function becomes Ready once it is back",
    level: "should",
    basis: "expected",
    source:
      "A failed read is no evidence: an image that cannot be read is not thereby outdated, and must not be replaced",
    replaces: ["middleware-unreadable-image"],
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const { functions, check } = fixtures;
    const hello = await functions.deployed();
    await hello.project.setFaults([{ match: { action: "pull", client: "other" }, effect: UNAVAILABLE }]);
    const resource = await functions.manage(hello);
    await hello.project.sees("the operator read the image", { status: 503 });
    await resource.until("report on the outage", (object) => currentCondition(object, "Ready"), HEALS);

    await hello.project.setFaults([]);

    await check("it becomes Ready afterwards", () => concluded(resource, HEALS));
    await check("nothing is rebuilt", { harm: "wrong-result" }, () => untouched(fixtures, hello));
  },
);

scenario(
  "resilience-registry-upload-cut",
  {
    title: "When a rebuild's uploads are cut off, the old image keeps serving and the rebuild is tried again",
    level: "should",
    basis: "expected",
    source: RETRIES,
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { check, functions, middleware, cluster } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.setFaults([{ match: { target: "blob", method: "PUT" }, effect: { kind: "cut" } }]);
    const resource = await functions.manage(hello);
    await hello.project.sees("an upload that it cut off", { fault: "cut" });
    await Promise.race([
      cluster.untilList(pipelineRuns, "a build fail", (runs) =>
        runs.some((run) => conditionOf(run, "Succeeded")?.status === "False"),
      ),
      // A CLI that uploads the source fails before there is a build.
      resource.reaches("Deployed", { status: "False", reason: "DeployFailed", recovering: true }),
    ]);
    await check.equal("a failed build deploys nothing", "kept", () => imageFate(hello));

    await hello.project.setFaults([]);

    await check.equal("the old image keeps serving", "v1", async () => (await hello.workload.invoke()).reply);
    await check("the rebuild is tried again", async () => {
      await rebuiltDespiteFailures(fixtures, hello, resource);
      await runsLatest({ middleware }, hello);
    });
  },
);

scenario(
  "resilience-build-deleted-midway",
  {
    title: "A rebuild whose PipelineRun is deleted half-way is started again",
    level: "should",
    basis: "expected",
    source: "No hang: a wait for an object ends when that object is deleted",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { functions, middleware, cluster, timeline } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await midBuild(hello, () => functions.manage(hello));
    await buildFollowed({ timeline });

    const doomed = (await hello.workload.builds()).map(({ metadata }) => metadata);
    for (const { name } of doomed) await cluster.delete(pipelineRuns, name);

    await cluster.untilList(pipelineRuns, "a new build take the place of the deleted one", (runs) =>
      runs.some(({ metadata }) => doomed.every(({ uid }) => uid !== metadata.uid)),
    );
    await hello.project.setFaults([]);
    await rebuiltDespiteFailures(fixtures, hello, resource);
    await runsLatest({ middleware }, hello);
  },
);
