import {
  coreServices,
  deployments,
  expect,
  type Fixtures,
  invokeInside,
  kedaDeployer,
  knativeServices,
  nodeFunction,
  type Resource,
  rawDeployer,
  rolledOut,
  suite,
  writeFiles,
} from "func-conformance";
import { deployersOf, needsOf } from "../shared/deployers.ts";
import { described, prebuilt, REFUSED, recorded, refusal, refused } from "../shared/developer.ts";

const scenario = suite("deployers", {
  judges: ["cli"],
  operator: "none",
  basis: "documented",
  needs: needsOf("cli", rawDeployer),
});

const ONE = "one deployer";

/** Deploys a new function with one deployer, and resolves with its directory. */
async function deployedWith({ cli }: Fixtures, deploy: string[], deployer: string, name: string): Promise<string> {
  const cwd = await cli.directory(nodeFunction({ name }));
  await cli.succeeds([...deploy, "--deployer", deployer], { cwd });
  return cwd;
}

/**
 * Deploys the function `was-FROM` with one deployer and then another. That may be refused or take over, but must not
 * leave both.
 */
function checkSwitch(fixtures: Fixtures, deploy: string[], from: string, to: string): Promise<boolean> {
  const name = `was-${from}`;
  return fixtures.check.equal(`${from} to ${to}`, ONE, async () => {
    const cwd = await deployedWith(fixtures, deploy, from, name);
    const result = await fixtures.cli.run([...deploy, "--deployer", to], { cwd });
    if (result.code !== 0) refusal(result, "a change of deployer");
    const inUse = await deployersOf(fixtures, name);
    return inUse.join() === (result.code === 0 ? to : from) ? ONE : inUse;
  });
}

/** Deletes the function, and waits until its name is free. Knative has a plain Service of that name too. */
async function deleted({ cli, cluster }: Fixtures, cwd: string): Promise<void> {
  await cli.succeeds(["delete"], { cwd });
  for (const kind of [knativeServices, deployments, coreServices] as Resource[]) await cluster.gone(kind, "hello");
}

scenario(
  "deployer-precedence",
  {
    title: "The deployer is that of the flag, of its variable, or of the last deploy, and an unknown one is refused",
    level: "must",
    harm: "wrong-result",
    source:
      "knative/func v1.23.1, docs/reference/func_deploy.md: --deployer; v1.22.2, docs/reference/func_yaml.md and its schema",
    covers: ["--deployer", "FUNC_DEPLOYER", "func.yaml deploy.deployer"],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const { deploy } = await prebuilt(fixtures);
    const cases = {
      "flag-raw": { flag: "raw", variable: "knative", saved: "knative", wanted: "raw" },
      "flag-knative": { flag: "knative", variable: "raw", saved: "raw", wanted: "knative" },
      "variable-raw": { flag: "", variable: "raw", saved: "knative", wanted: "raw" },
      "variable-knative": { flag: "", variable: "knative", saved: "raw", wanted: "knative" },
      saved: { flag: "", variable: "", saved: "raw", wanted: "raw" },
    };

    for (const [name, { flag, variable, saved, wanted }] of Object.entries(cases)) {
      await check.equal(name, [wanted], async () => {
        const cwd = await cli.directory(nodeFunction({ name, funcYaml: { deploy: { deployer: saved } } }));
        const env = variable ? { FUNC_DEPLOYER: variable } : {};
        await cli.succeeds([...deploy, ...(flag ? ["--deployer", flag] : [])], { cwd, env });
        return deployersOf(fixtures, name);
      });
    }
    await check.equal("unknown", [REFUSED], async () => {
      const cwd = await cli.directory(nodeFunction());
      return [refused(await cli.run([...deploy, "--deployer", "helm"], { cwd })), ...(await deployersOf(fixtures))];
    });
  },
);

scenario(
  "deployer-remembered",
  {
    title:
      "func.yaml's deployer wins over the global one, the one in use is recorded, and the choice outlasts a delete",
    level: "should",
    harm: "wrong-result",
    source:
      "knative/func v1.23.1, cmd/deploy_test.go: TestDeploy_DeployerPersists and TestDeploy_DeployerGlobalConfig; cmd/delete_test.go",
    covers: ["func.yaml deployer", "func.yaml deploy.deployer", "config.yaml deployer"],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const { deploy } = await prebuilt(fixtures);
    const outcome = async (name: string, cwd: string): Promise<object> => {
      await cli.succeeds(deploy, { cwd });
      return { inUse: await deployersOf(fixtures, name), recorded: (await recorded(cli, cwd)).deploy?.deployer };
    };
    const both = (deployer: string): object => ({ inUse: [deployer], recorded: deployer });
    const cases = {
      default: { global: "", own: undefined, wanted: "knative" },
      global: { global: "raw", own: undefined, wanted: "raw" },
      "own-knative": { global: "raw", own: "knative", wanted: "knative" },
      "own-raw": { global: "knative", own: "raw", wanted: "raw" },
    };

    for (const [name, { global, own, wanted }] of Object.entries(cases)) {
      if (global) await writeFiles(await cli.home(), { ".config/func/config.yaml": `deployer: ${global}\n` });
      const cwd = await cli.directory(nodeFunction({ name, funcYaml: { deployer: own } }));
      await check.equal(name, both(wanted), () => outcome(name, cwd));
    }
    await check.equal("after a delete", both("raw"), async () => {
      const cwd = await deployedWith(fixtures, deploy, "raw", "hello");
      await deleted(fixtures, cwd);
      return outcome("hello", cwd);
    });
  },
);

const SWITCH = "knative/func v1.23.1, cmd/deploy_test.go: TestDeploy_DeployerSwitch; pkg/deployers/deployers_test.go";

scenario(
  "deployer-switch",
  {
    title: "A change between knative and raw leaves nothing of the old deployer running, and works after a delete",
    level: "should",
    harm: "wrong-result",
    source: SWITCH,
  },
  async (fixtures) => {
    const { check } = fixtures;
    const { deploy } = await prebuilt(fixtures);

    await checkSwitch(fixtures, deploy, "knative", "raw");
    await checkSwitch(fixtures, deploy, "raw", "knative");
    await check.equal(
      "after a delete",
      ["raw"],
      async () => {
        const cwd = await deployedWith(fixtures, deploy, "knative", "hello");
        await deleted(fixtures, cwd);
        await fixtures.cli.succeeds([...deploy, "--deployer", "raw"], { cwd });
        return deployersOf(fixtures);
      },
      { harm: "outage" },
    );
  },
);

scenario(
  "keda-switch",
  {
    title: "A change between raw and keda is refused or complete, and the function still answers",
    level: "should",
    harm: "wrong-result",
    source: SWITCH,
    needs: ["cli:raw", ...needsOf("cli", kedaDeployer)],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const { deploy } = await prebuilt(fixtures);

    await checkSwitch(fixtures, deploy, "raw", "keda");
    await check("the function answers afterwards", { after: "raw to keda", harm: "outage" }, async () => {
      await rolledOut(fixtures, "was-raw");
      const { routes } = await described(fixtures.cli, ["was-raw"]);
      expect((await invokeInside(fixtures, routes?.[0])).reply, "the answer").toBe("v1");
    });
    await checkSwitch(fixtures, deploy, "keda", "raw");
  },
);
