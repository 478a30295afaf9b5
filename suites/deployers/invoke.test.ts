// Functions without a route, which the CLI has to reach through the cluster.
import { deployPlain, expect, type Fixtures, nodeFunction, pods, suite } from "func-conformance";
import { needsOf, plainDeployers } from "../shared/deployers.ts";
import { enforceRestricted, refusal } from "../shared/developer.ts";

const scenario = suite("deployers", {
  judges: ["cli"],
  operator: "none",
  harm: "wrong-result",
  basis: "documented",
  source: "knative/func v1.22.2, docs/reference/func_invoke.md; pkg/k8s/dialer_int_test.go",
});

function noPodIsLeft({ cluster }: Fixtures): Promise<unknown> {
  return cluster.untilList(pods, "the CLI's own Pod go", (all) =>
    all.every(({ metadata }) => metadata.ownerReferences?.length),
  );
}

for (const deployer of plainDeployers) {
  scenario(
    `${deployer.name}-invoke`,
    {
      title: `invoke reaches a function of the ${deployer.name} deployer, whose address only the cluster knows`,
      level: "should",
      upstreamTests: ["k8s.TestInt_DialInClusterService"],
      covers: ["the in-cluster dialer"],
      // Upstream's dialer runs the image of its pipeline.
      needs: [...needsOf("cli", deployer), "cli:remote-build"],
    },
    async (fixtures) => {
      const { check, cli, registry, namespace } = fixtures;
      const { image } = await registry.pushFunction({ reply: "from inside" });
      await deployPlain(fixtures, deployer, image);
      const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace, deployer: deployer.name } } }));

      const answers = async (): Promise<void> =>
        expect((await cli.succeeds(["invoke", "--target", "remote"], { cwd })).stdout).toContain("from inside");

      await check("the answer", answers);
      await enforceRestricted(fixtures);
      await check("where Pods are restricted", { after: "the answer" }, answers);
      await check("no Pod is left", { harm: "cosmetic" }, () => noPodIsLeft(fixtures));
    },
  );
}

scenario(
  "invoke-unknown-service",
  {
    title: "invoke fails for an address in the cluster that leads nowhere, and names it",
    level: "should",
    upstreamTests: ["k8s.TestInt_DialUnreachable"],
    needs: ["cli:remote-build"],
  },
  async (fixtures) => {
    const { check, cli, namespace } = fixtures;
    const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace } } }));

    const result = await cli.run(["invoke", "--target", `http://absent.${namespace}.svc`], { cwd });

    refusal(result, "an address that leads nowhere");
    await check("it is named", { harm: "cosmetic" }, () => expect(result.stderr).toContain(`absent.${namespace}.svc`));
    await check("no Pod is left", { harm: "cosmetic" }, () => noPodIsLeft(fixtures));
  },
);
