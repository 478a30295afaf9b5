import { configMaps, type Feature, type Fixtures, knativeServices, nodeFunction, suite } from "func-conformance";
import { expectRefusalNaming, funcYamlText, prebuilt, REFUSED, refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Settings = Record<string, unknown>;

interface Mistake {
  /** DEPLOY stands for the arguments that deploy a ready image, and REGISTRY and NAMESPACE for the scenario's. */
  args?: string[];
  funcYaml?: Settings | string;
  needs?: Feature[];
}

/** Deploys a function. The result checks that a mistake, made in a new copy of its directory, is refused. */
async function running(fixtures: Fixtures): Promise<(name: string, mistake: Mistake) => Promise<boolean>> {
  const { check, cli, cluster, namespace } = fixtures;
  const { project, deploy } = await prebuilt(fixtures);
  const directoryWith = (funcYaml: Settings | string): Promise<string> => {
    const own = typeof funcYaml === "string" ? {} : funcYaml;
    const settings = { ...own, deploy: { namespace, ...(own.deploy as Settings) } };
    const files = nodeFunction({ registry: project.prefix, funcYaml: settings });
    return cli.directory(typeof funcYaml === "string" ? { ...files, "func.yaml": funcYaml } : files);
  };
  // The same without a mistake succeeds, so a refusal is for the mistake.
  await cli.succeeds(deploy, { cwd: await directoryWith({}) });
  const services = async (): Promise<string> =>
    (await cluster.list(knativeServices)).map(({ metadata }) => `${metadata.uid} ${metadata.generation}`).join();
  const words: Record<string, string[]> = { DEPLOY: deploy, REGISTRY: [project.prefix], NAMESPACE: [namespace] };

  return (name, { args = ["DEPLOY"], funcYaml = {}, needs }) =>
    check.equal(
      name,
      REFUSED,
      async () => {
        const cwd = await directoryWith(funcYaml);
        const line = args.flatMap((arg) => words[arg] ?? arg);
        const before = await services();

        refusal(await cli.run(line, { cwd }), name);

        return (await services()) === before ? REFUSED : "refused after the Service was changed";
      },
      { needs },
    );
}

function refusesFiles(files: Record<string, Settings | string>): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const { cluster } = fixtures;
    await cluster.putSecret({ key: "value" }, { name: "keys" });
    await cluster.create(configMaps, { metadata: { name: "pages" }, data: { key: "value" } });
    const refuses = await running(fixtures);
    for (const [name, funcYaml] of Object.entries(files)) await refuses(name, { funcYaml });
  };
}

scenario(
  "cli-unknown-output",
  {
    title: "An unknown output format gets an error",
    level: "should",
    harm: "cosmetic",
    basis: "expected",
    source: "Fixed in knative/func v1.23, cmd/format.go",
  },
  async (fixtures) => {
    const refuses = await running(fixtures);

    for (const command of ["describe", "list", "version"])
      await refuses(`${command} -o table`, { args: [command, "-o", "table"] });
  },
);

scenario(
  "cli-wrong-arguments",
  {
    title: "A wrong value, or flags that contradict each other, get an error and change nothing",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, the refusals in cmd/deploy_test.go, delete_test.go, describe_test.go and create_test.go",
  },
  async (fixtures) => {
    const refuses = await running(fixtures);
    const lines = [
      "DEPLOY --build=maybe",
      "DEPLOY --registry REGISTRY",
      "DEPLOY --domain Not_A_Domain",
      "DEPLOY --namespace Not_A_Namespace",
      "DEPLOY --env TEST_NO_VALUE",

      "DEPLOY --pvc-size big",
      "DEPLOY --no-such-flag",
      "DEPLOY --path nowhere",
      "build --builder nothing",
      "describe --namespace NAMESPACE",
      "describe hello --path .",
      "list --namespace NAMESPACE --all-namespaces",
      "delete --namespace NAMESPACE",
      "delete hello --path .",
      "delete never-deployed",
      "create --language node Not_A_Name",
      "create --language cobol other",
      "create --language node --template nothing other",
    ];

    for (const line of lines) await refuses(line, { args: line.split(" ") });
    await refuses("DEPLOY --git-branch main", { args: ["DEPLOY", ...fixtures.cli.gitFlags({ ref: "main" })] });
  },
);

const variable = (value: string): Settings => ({ name: "TEST_TWICE", value });

scenario(
  "cli-contradictory-func-yaml",
  {
    title: "Entries in func.yaml that contradict each other are refused before anything is deployed",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/functions/function_envs.go and function_volumes.go",
  },
  refusesFiles({
    "run.envs twice": { run: { envs: [variable("1"), variable("2")] } },
    "build.buildEnvs twice": { build: { buildEnvs: [variable("1"), variable("2")] } },
    "run.volumes on one path": {
      run: {
        volumes: [
          { secret: "keys", path: "/mnt/data" },
          { configMap: "pages", path: "/mnt/data/" },
        ],
      },
    },
    "run.volumes with two sources": { run: { volumes: [{ secret: "keys", configMap: "pages", path: "/mnt/data" }] } },
    "scale.max below min": { deploy: { options: { scale: { min: 2, max: 1 } } } },
  }),
);

scenario(
  "cli-malformed-func-yaml",
  {
    title: "An incomplete or malformed entry in func.yaml is refused before anything is deployed",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "No panic: fixed for a volume with no path in knative/func v1.23, pkg/k8s/deployer.go",
  },
  refusesFiles({
    "run.volumes without path": { run: { volumes: [{ secret: "keys" }] } },
    "run.volumes without claimName": { run: { volumes: [{ persistentVolumeClaim: {}, path: "/mnt/data" }] } },
    "run.envs without value": { run: { envs: [{ name: "TEST_EMPTY" }] } },
    "run.envs from an unset variable": { run: { envs: [{ name: "TEST_SHELL", value: "{{ env:NEVER_SET }}" }] } },
    "run.envs from a Secret without key": { run: { envs: [{ name: "TEST_KEY", value: "{{ secret:keys }}" }] } },
    "deploy.labels without key": { deploy: { labels: [{ value: "blue" }] } },
    "scale.metric unknown": { deploy: { options: { scale: { metric: "mood" } } } },
    "not YAML": "name: [hello\n",
  }),
);

scenario(
  "deploy-checks-references",
  {
    title: "An update that refers to anything absent is refused, and the Service stays as it was",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: envs, volumes and serviceAccountName must exist first",
  },
  async (fixtures) => {
    const refuses = await running(fixtures);
    const path = "/mnt/data";
    const runs = {
      "a ConfigMap's key": { envs: [{ name: "TEST_KEY", value: "{{ configMap:absent:key }}" }] },
      "a whole ConfigMap": { envs: [{ value: "{{ configMap:absent }}" }] },
      "a whole Secret": { envs: [{ value: "{{ secret:absent }}" }] },
      "a Secret as a volume": { volumes: [{ secret: "absent", path }] },
      "a ConfigMap as a volume": { volumes: [{ configMap: "absent", path }] },
    };

    for (const [name, run] of Object.entries(runs)) await refuses(name, { funcYaml: { run } });
    await refuses("--service-account", { args: ["DEPLOY", "--service-account", "absent"] });
    await refuses("--image-pull-secret", {
      args: ["DEPLOY", "--image-pull-secret", "absent"],
      needs: ["cli:pull-secret"],
    });
  },
);

scenario(
  "cli-invalid-func-yaml",
  {
    title: "A func.yaml with an invalid specVersion gives an error that names the key or its value",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "A mistake in a file that users edit gives an error that points to it, and no panic",
  },
  async ({ check, cli }) => {
    const files = nodeFunction({ funcYaml: { specVersion: "newest" } });
    const cwd = await cli.directory(files);

    const result = await cli.run(["describe"], { cwd });

    await check("the error names it", () =>
      expectRefusalNaming(result, "an invalid specVersion", /specVersion|newest/i),
    );
    await check.equal("func.yaml is kept", files["func.yaml"], () => funcYamlText(cwd), { harm: "data-loss" });
  },
);
