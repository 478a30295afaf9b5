import {
  coreServices,
  deployments,
  deployPlain,
  expect,
  invokeInside,
  rawDeployer,
  rolledOut,
  suite,
} from "func-conformance";
import { deployersOf, needsOf, plainDeployers } from "../shared/deployers.ts";

const scenario = suite("deployers", { judges: ["operator", "operatorCli"] });

for (const deployer of plainDeployers) {
  const { name } = deployer;
  scenario(
    `${name}-rebuild`,
    {
      title: `An outdated function of the ${name} deployer is rebuilt once, with the operator's own rights, and keeps its deployer`,
      // Upstream calls its support for keda experimental.
      level: name === "raw" ? "must" : "should",
      harm: "outage",
      basis: "documented",
      source: "func-operator v0.3.2, docs/architecture.md: the supported deployers; its end-to-end tests run with each",
      needs: ["operator:builds", ...needsOf("operator", deployer)],
    },
    async (fixtures) => {
      const { check, functions, middleware, timeline } = fixtures;
      const hello = await functions.published({ funcYaml: { deploy: { deployer: name } } });
      const outdated = { middleware: middleware.previous, commit: hello.repository.head };
      const url = deployer.urlOf(
        await deployPlain(fixtures, deployer, (await hello.project.pushFunction(outdated)).pinned),
      );

      const resource = await functions.manage(hello);

      await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
      const { status } = await resource.reaches("Ready");
      const wrongResult = { harm: "wrong-result" } as const;
      await check.equal("it keeps its deployer", [name], () => deployersOf(fixtures), wrongResult);
      await check("it runs the new middleware", async () => {
        await rolledOut(fixtures);
        expect((await invokeInside(fixtures, url)).middleware, "the middleware").toBeOneOf(middleware.rebuilt);
      });
      await check.equal("the status names the deployer", name, () => status?.deployment?.deployer, {
        ...wrongResult,
        needs: ["operator:status-details"],
      });
      await timeline.settled();
      await check.equal("one build", 1, async () => (await hello.workload.builds()).length, wrongResult);
    },
  );
}

scenario(
  "raw-deployed-and-removed",
  {
    title: "A raw function that the operator deployed goes with its Function",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "An operator that removes what it deployed should do so whichever deployer func.yaml names",
    needs: ["operator:builds", "operator:first-deploy", ...needsOf("operator", rawDeployer)],
  },
  async (fixtures) => {
    const { check, functions, cluster } = fixtures;
    const hello = await functions.published({ funcYaml: { deploy: { deployer: "raw" } } });
    const resource = await functions.manage(hello, { owner: "operator" });
    await resource.reaches("Ready");
    expect(await deployersOf(fixtures), "the deployers in use").toEqual(["raw"]);

    await resource.delete();

    await resource.gone();
    await check.equal("the Deployment has gone by then", "gone", async () =>
      (await cluster.find(deployments, "hello")) ? "left" : "gone",
    );
    await check("the Service goes", () => cluster.gone(coreServices, "hello"));
  },
);
