import {
  coreServices,
  deployments,
  expect,
  type Fixtures,
  kedaDeployer,
  knativeServices,
  nodeFunction,
  type Resource,
  rawDeployer,
  suite,
  writeFiles,
} from "func-conformance";
import { table } from "../deploy/table.ts";
import { prebuilt, REFUSED, refusal, refused } from "../shared/developer.ts";
import { invokeInside, rolledOut } from "../shared/in-cluster.ts";
import { deployersOf, described, needsOf } from "./deployers.ts";

const scenario = suite("deployers", {
  judges: ["cli"],
  operator: "none",
  basis: "documented",
  needs: needsOf("cli", rawDeployer),
});

const ONE = "one deployer";

/** Deploys with another deployer. It may be refused or take over, but must not leave both. */
async function switched(fixtures: Fixtures, deploy: string[], cwd: string, from: string, to: string): Promise<unknown> {
  const result = await fixtures.cli.run([...deploy, "--deployer", to], { cwd });
  if (result.code !== 0) refusal(result, "a change of deployer");
  const inUse = await deployersOf(fixtures);
  return inUse.join() === (result.code === 0 ? to : from) ? ONE : inUse;
}

/** Deletes the function, and waits until its name is free. Knative has a plain Service of that name too. */
async function deleted({ cli, cluster }: Fixtures, cwd: string, name = "hello"): Promise<void> {
  await cli.succeeds(["delete"], { cwd });
  for (const kind of [knativeServices, deployments, coreServices] as Resource[]) await cluster.gone(kind, name);
}

scenario(
  "deployer-precedence",
  {
    title: "The deployer is that of the flag, of its variable, or of the last deploy, and an unknown one is refused",
    level: "must",
    source:
      "knative/func v1.23.1, docs/reference/func_deploy.md: --deployer; v1.22.2, docs/reference/func_yaml.md and its schema",
    covers: ["--deployer", "FUNC_DEPLOYER", "func.yaml deploy.deployer"],
  },
  async (fixtures) => {
    const { cli } = fixtures;
    const { deploy } = await prebuilt(fixtures);
    const cases = {
      "flag-raw": { flag: "raw", variable: "knative", saved: "knative", wanted: "raw" },
      "flag-knative": { flag: "knative", variable: "raw", saved: "raw", wanted: "knative" },
      "variable-raw": { flag: "", variable: "raw", saved: "knative", wanted: "raw" },
      "variable-knative": { flag: "", variable: "knative", saved: "raw", wanted: "knative" },
      saved: { flag: "", variable: "", saved: "raw", wanted: "raw" },
    };

    await table(async (row) => {
      for (const [name, { flag, variable, saved, wanted }] of Object.entries(cases)) {
        await row(name, [wanted], async () => {
          const cwd = await cli.directory(nodeFunction({ name, funcYaml: { deploy: { deployer: saved } } }));
          const env = variable ? { FUNC_DEPLOYER: variable } : {};
          await cli.succeeds([...deploy, ...(flag ? ["--deployer", flag] : [])], { cwd, env });
          return deployersOf(fixtures, name);
        });
      }
      await row("unknown", [REFUSED], async () => {
        const cwd = await cli.directory(nodeFunction());
        return [refused(await cli.run([...deploy, "--deployer", "helm"], { cwd })), ...(await deployersOf(fixtures))];
      });
    });
  },
);

scenario(
  "deployer-remembered",
  {
    title:
      "func.yaml's deployer wins over the global one, the one in use is recorded, and the choice outlasts a delete",
    level: "should",
    source:
      "knative/func v1.23.1, cmd/deploy_test.go: TestDeploy_DeployerPersists and TestDeploy_DeployerGlobalConfig; cmd/delete_test.go",
    covers: ["func.yaml deployer", "func.yaml deploy.deployer", "config.yaml deployer"],
  },
  async (fixtures) => {
    const { cli } = fixtures;
    const { deploy } = await prebuilt(fixtures);
    const outcome = async (name: string, cwd: string): Promise<object> => {
      await cli.succeeds(deploy, { cwd });
      const saved = await cli.funcYaml<{ deploy?: { deployer?: string } }>(cwd);
      return { inUse: await deployersOf(fixtures, name), recorded: saved.deploy?.deployer };
    };
    const both = (deployer: string): object => ({ inUse: [deployer], recorded: deployer });
    const cases = {
      default: { global: "", own: undefined, wanted: "knative" },
      global: { global: "raw", own: undefined, wanted: "raw" },
      "own-knative": { global: "raw", own: "knative", wanted: "knative" },
      "own-raw": { global: "knative", own: "raw", wanted: "raw" },
    };

    await table(async (row) => {
      for (const [name, { global, own, wanted }] of Object.entries(cases)) {
        if (global) await writeFiles(await cli.home(), { ".config/func/config.yaml": `deployer: ${global}\n` });
        const cwd = await cli.directory(nodeFunction({ name, funcYaml: { deployer: own } }));
        await row(name, both(wanted), () => outcome(name, cwd));
      }
      await row("after a delete", both("raw"), async () => {
        const cwd = await cli.directory(nodeFunction());
        await cli.succeeds([...deploy, "--deployer", "raw"], { cwd });
        await deleted(fixtures, cwd);
        return outcome("hello", cwd);
      });
    });
  },
);

const SWITCH = "knative/func v1.23.1, cmd/deploy_test.go: TestDeploy_DeployerSwitch; pkg/deployers/deployers_test.go";

scenario(
  "deployer-switch",
  {
    title: "A change between knative and raw leaves nothing of the old deployer running, and works after a delete",
    level: "should",
    source: SWITCH,
  },
  async (fixtures) => {
    const { cwd, deploy } = await prebuilt(fixtures);

    await table(async (row) => {
      for (const [from, to] of [
        ["knative", "raw"],
        ["raw", "knative"],
      ] as const) {
        await fixtures.cli.succeeds([...deploy, "--deployer", from], { cwd });
        await row(`${from} to ${to}`, ONE, () => switched(fixtures, deploy, cwd, from, to));
        await deleted(fixtures, cwd);
      }
    });
  },
);

scenario(
  "keda-switch",
  {
    title: "A raw function can move to keda in place, and a move back leaves no HTTPScaledObject in charge of it",
    level: "should",
    source: SWITCH,
    needs: ["cli:raw", ...needsOf("cli", kedaDeployer)],
  },
  async (fixtures) => {
    const { cwd, deploy } = await prebuilt(fixtures);
    await fixtures.cli.succeeds([...deploy, "--deployer", "raw"], { cwd });

    await fixtures.cli.succeeds([...deploy, "--deployer", "keda"], { cwd });

    expect(await deployersOf(fixtures), "the deployers in use").toEqual(["keda"]);
    await rolledOut(fixtures);
    expect(await invokeInside(fixtures, (await described(fixtures, cwd)).routes?.[0])).toMatchObject({ reply: "v1" });
    expect(await switched(fixtures, deploy, cwd, "keda", "raw"), "after a move back to raw").toEqual(ONE);
  },
);
