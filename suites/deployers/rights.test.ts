import { deployments, expect, rawDeployer, suite } from "func-conformance";
import { deployersOf, needsOf, plainDeployers } from "../shared/deployers.ts";
import { described, listed, prebuilt } from "../shared/developer.ts";

const scenario = suite("deployers", { judges: ["cli"], operator: "none", basis: "expected", harm: "outage" });

const EVENTING = { apiGroups: ["eventing.knative.dev"], resources: ["*"], verbs: ["*"] };

for (const deployer of plainDeployers) {
  const { name } = deployer;
  scenario(
    `${name}-without-serving-rights`,
    {
      title: `With only the rights that the guide names for ${name}, a function is deployed, listed, described and deleted`,
      level: "should",
      source:
        "knative/func v1.22.2, docs/building-functions/on_cluster_build.md; fixed in v1.23, pkg/knative/lister.go",
      needs: needsOf("cli", deployer),
    },
    async (fixtures) => {
      const { check, cli, cluster } = fixtures;
      await cli.limitTo([...deployer.rules, EVENTING]);
      const { cwd, deploy } = await prebuilt(fixtures);

      await cli.succeeds([...deploy, "--deployer", name], { cwd });

      expect(await deployersOf(fixtures), "the deployers in use").toEqual([name]);
      await check.equal("list", ["hello"], async () => (await listed(cli)).map((item) => item.name));
      await check.equal("describe", name, async () => (await described(cli, [], { cwd })).deployer);
      await check("delete", async () => {
        await cli.succeeds(["delete"], { cwd });
        await cluster.gone(deployments, "hello");
      });
    },
  );
}

scenario(
  "raw-without-eventing-rights",
  {
    title: "A raw deploy of a function with no subscriptions needs no right to Triggers",
    level: "should",
    source: "Fixed in knative/func v1.23, pkg/k8s/deployer.go",
    needs: needsOf("cli", rawDeployer),
  },
  async (fixtures) => {
    await fixtures.cli.limitTo(rawDeployer.rules);
    const { cwd, deploy } = await prebuilt(fixtures);

    await fixtures.cli.succeeds([...deploy, "--deployer", "raw"], { cwd });

    expect(await deployersOf(fixtures), "the deployers in use").toEqual(["raw"]);
  },
);
