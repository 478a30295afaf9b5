import { coreServices, deployments, expect, rawDeployer, suite } from "func-conformance";
import { deployPlain, invokeInside, rolledOut } from "../shared/in-cluster.ts";
import { deployersOf, needsOf, plainDeployers } from "./deployers.ts";

const scenario = suite("deployers", { judges: ["operator", "operatorCli"] });

for (const deployer of plainDeployers) {
  const { name } = deployer;
  scenario(
    `${name}-rebuild`,
    {
      title: `An outdated function of the ${name} deployer is rebuilt once, with the operator's own rights, and keeps its deployer`,
      // Upstream calls its support for keda experimental.
      level: name === "raw" ? "must" : "should",
      basis: "documented",
      source: "func-operator v0.3.2, docs/architecture.md: the supported deployers; its end-to-end tests run with each",
      needs: ["operator:builds", ...needsOf("operator", deployer)],
    },
    async (fixtures) => {
      const { functions, middleware, timeline, environment } = fixtures;
      const hello = await functions.published({ funcYaml: { deploy: { deployer: name } } });
      const outdated = { middleware: middleware.previous, commit: hello.repository.head };
      const url = deployer.urlOf(
        await deployPlain(fixtures, deployer, (await hello.project.pushFunction(outdated)).pinned),
      );

      const resource = await functions.manage(hello);

      await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
      const { status } = await resource.reaches("Ready");
      expect(await deployersOf(fixtures), "the deployers in use").toEqual([name]);
      await rolledOut(fixtures);
      expect(await invokeInside(fixtures, url)).toMatchObject({ middleware: expect.toBeOneOf(middleware.rebuilt) });
      if (environment.has("operator:status-details"))
        expect(status?.deployment?.deployer, "the deployer in the status").toBe(name);
      await timeline.settled();
      expect((await hello.workload.builds()).length, "the number of builds").toBe(1);
    },
  );
}

scenario(
  "raw-deployed-and-removed",
  {
    title: "A raw function that the operator deployed goes with its Function",
    level: "should",
    basis: "advice",
    source: "An operator that removes what it deployed should do so whichever deployer func.yaml names",
    needs: ["operator:builds", "operator:first-deploy", ...needsOf("operator", rawDeployer)],
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.published({ funcYaml: { deploy: { deployer: "raw" } } });
    const resource = await functions.manage(hello, { owner: "operator" });
    await resource.reaches("Ready");
    expect(await deployersOf(fixtures), "the deployers in use").toEqual(["raw"]);

    await resource.delete();

    await resource.gone();
    expect(await cluster.find(deployments, "hello").then(Boolean), "whether the Deployment is left").toBe(false);
    await cluster.gone(coreServices, "hello");
  },
);
