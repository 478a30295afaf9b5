// Ordinary mistakes. Each gets an error, and none a crash or a changed cluster.
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import {
  type CliOptions,
  configMaps,
  errorLine,
  expect,
  type Fixtures,
  knativeServices,
  nodeFunction,
  suite,
  writeFiles,
} from "func-conformance";
import { type Row, table } from "../deploy/table.ts";
import { funcYamlText, listed, prebuilt, REFUSED, refusal, refused } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { serve } from "./server.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Settings = Record<string, unknown>;
type Mistake = { args?: string[]; funcYaml?: Settings | string };

/** Deploys a function. With the result, a row makes a mistake in a new copy of its directory. */
async function running(fixtures: Fixtures): Promise<(row: Row, name: string, mistake: Mistake) => Promise<void>> {
  const { cli, cluster, namespace } = fixtures;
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

  return (row, name, { args = ["DEPLOY"], funcYaml = {} }) =>
    row(name, REFUSED, async () => {
      const cwd = await directoryWith(funcYaml);
      const words: Record<string, string[]> = { DEPLOY: deploy, REGISTRY: [project.prefix], NAMESPACE: [namespace] };
      const line = args.flatMap((arg) => words[arg] ?? arg);
      const before = await services();

      const result = await cli.run(line, { cwd });

      refusal(result, name);
      return (await services()) === before ? REFUSED : "refused after the Service was changed";
    });
}

/** In a line, DEPLOY stands for the arguments that deploy a ready image. */
function refusesLines(lines: string[]): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const mistake = await running(fixtures);
    await table(async (row) => {
      for (const line of lines) await mistake(row, line, { args: line.split(" ") });
    });
  };
}

function refusesFiles(files: Record<string, Settings | string>): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const { cluster } = fixtures;
    await cluster.putSecret({ key: "value" }, { name: "keys" });
    await cluster.create(configMaps, { metadata: { name: "pages" }, data: { key: "value" } });
    const mistake = await running(fixtures);
    await table(async (row) => {
      for (const [name, funcYaml] of Object.entries(files)) await mistake(row, name, { funcYaml });
    });
  };
}

scenario(
  "cli-unknown-output",
  {
    title: "An unknown output format gets an error",
    level: "should",
    basis: "expected",
    source: "Fixed in knative/func v1.23, cmd/format.go",
  },
  refusesLines(["describe -o table", "list -o table", "version -o table"]),
);

scenario(
  "cli-wrong-arguments",
  {
    title: "A wrong value, or flags that contradict each other, get an error and change nothing",
    level: "should",
    basis: "documented",
    source:
      "knative/func v1.22.2, the refusals in cmd/deploy_test.go, delete_test.go, describe_test.go and create_test.go",
  },
  refusesLines([
    "DEPLOY --build=maybe",
    "DEPLOY --registry REGISTRY",
    "DEPLOY --domain Not_A_Domain",
    "DEPLOY --namespace Not_A_Namespace",
    "DEPLOY --env TEST_NO_VALUE",
    "DEPLOY --git-branch main",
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
  ]),
);

const variable = (value: string): Settings => ({ name: "TEST_TWICE", value });

scenario(
  "cli-contradictory-func-yaml",
  {
    title: "Entries in func.yaml that contradict each other are refused before anything is deployed",
    level: "should",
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
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: envs, volumes and serviceAccountName must exist first",
  },
  async (fixtures) => {
    const mistake = await running(fixtures);
    const path = "/mnt/data";
    const runs = {
      "a ConfigMap's key": { envs: [{ name: "TEST_KEY", value: "{{ configMap:absent:key }}" }] },
      "a whole ConfigMap": { envs: [{ value: "{{ configMap:absent }}" }] },
      "a whole Secret": { envs: [{ value: "{{ secret:absent }}" }] },
      "a Secret as a volume": { volumes: [{ secret: "absent", path }] },
      "a ConfigMap as a volume": { volumes: [{ configMap: "absent", path }] },
    };
    const flags = [
      "--service-account",
      ...(fixtures.environment.has("cli:pull-secret") ? ["--image-pull-secret"] : []),
    ];

    await table(async (row) => {
      for (const [name, run] of Object.entries(runs)) await mistake(row, name, { funcYaml: { run } });
      for (const flag of flags) await mistake(row, flag, { args: ["DEPLOY", flag, "absent"] });
    });
  },
);

scenario(
  "cli-cluster-unreachable",
  {
    title: "A cluster that cannot be asked gets an error, and is never taken for one without the function",
    level: "must",
    basis: "expected",
    source: "A command whose work failed exits with an error. An operator that reads `not found` stops managing",
    covers: ["kubeconfig certificate-authority"],
  },
  async (fixtures) => {
    const { cli, registry, workloads, namespace } = fixtures;
    const { pinned } = await registry.pushFunction();
    await workloads.deploy(pinned);
    const files = nodeFunction({ funcYaml: { deploy: { namespace } } });
    await cli.succeeds(["describe"], { cwd: await cli.directory(files) });
    const stranger = await serve(fixtures, (_, response) => response.end());
    const faults: Record<string, [CliOptions["access"], string[][]]> = {
      "no API server": [
        (own) => ({ ...own, server: `https://${stranger}` }),
        [["list"], ["delete"], deployImage(pinned)],
      ],
      "an expired login": [(own) => ({ ...own, user: { token: "expired" } }), [["list"], ["describe"], ["delete"]]],
      "an untrusted certificate": [(own) => ({ ...own, ca: undefined, insecure: false }), [["describe"]]],
    };

    await table(async (row) => {
      for (const [fault, [access, commands]] of Object.entries(faults)) {
        for (const args of commands) {
          await row(`${args[0]} with ${fault}`, REFUSED, async () => {
            const cwd = await cli.directory(files);
            const result = await cli.run(args, { cwd, access });
            if (args[0] === "describe" && /not found|no describe function/.test(result.output))
              return errorLine(result.output);
            return (await funcYamlText(cwd)).includes(namespace) ? refused(result) : "func.yaml lost its namespace";
          });
        }
      }
    });
  },
);

scenario(
  "cli-kubeconfig-sources",
  {
    title: "The cluster is found as kubectl finds it: in a list of files in KUBECONFIG, or else in ~/.kube/config",
    level: "must",
    basis: "expected",
    source: "Kubernetes' rules for merging kubeconfig files; fixed in knative/func v1.23, pkg/knative/client.go",
    covers: ["KUBECONFIG", "~/.kube/config"],
  },
  async ({ cli, cluster, registry, workloads }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { pinned } = await registry.pushFunction();
    await Promise.all(["here", { namespace: other, name: "there" }].map((name) => workloads.deploy(pinned, { name })));
    const [own, home] = await Promise.all([cli.kubeconfig(), cli.home()]);
    const text = await readFile(own, "utf8");
    // It has a context and nothing else, so it works only together with the other file.
    const contexts = [{ name: "there", context: { ...JSON.parse(text).contexts[0].context, namespace: other } }];
    const partial = JSON.stringify({ apiVersion: "v1", kind: "Config", "current-context": "there", contexts });
    await writeFiles(home, { partial, ".kube/config": text });
    const lists: [string, string[], string][] = [
      ["absent:own", [join(home, "absent"), own], "here"],
      ["partial:own", [join(home, "partial"), own], "there"],
      ["own:partial", [own, join(home, "partial")], "here"],
      ["unset", [], "here"],
    ];

    await table(async (row) => {
      for (const [name, files, found] of lists) {
        const env = { KUBECONFIG: files.join(delimiter) || undefined };
        await row(`KUBECONFIG ${name}`, [found], async () => (await listed(cli, [], { env })).map(({ name }) => name));
      }
    });
  },
);

scenario(
  "cli-invalid-func-yaml",
  {
    title: "A func.yaml with an invalid specVersion gives an error that names the key or its value",
    level: "should",
    basis: "expected",
    source: "A mistake in a file that users edit gives an error that points to it, and no panic",
  },
  async ({ cli }) => {
    const files = nodeFunction({ funcYaml: { specVersion: "newest" } });
    const cwd = await cli.directory(files);

    const result = await cli.run(["describe"], { cwd });

    expect(refusal(result, "an invalid specVersion")).toMatch(/specVersion|newest/i);
    expect(await funcYamlText(cwd)).toBe(files["func.yaml"]);
  },
);
