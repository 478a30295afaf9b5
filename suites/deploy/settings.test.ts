import {
  configMaps,
  deployments,
  expect,
  FUNCTION_NAME_LABEL,
  knativeServices,
  nodeFunction,
  type Resource,
  suite,
  writeFiles,
} from "func-conformance";
import { needsOf, plainDeployers } from "../shared/deployers.ts";
import { described, expectRefusalNaming, funcYamlText, prebuilt, recorded, refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

const HEAD = "name: hello\nruntime: node\ncreated: 2026-01-01T00:00:00Z\n";

scenario(
  "deploy-prebuilt-image",
  {
    title: "A ready image is deployed as a labelled Knative Service, and a second deploy replaces it",
    level: "must",
    upstreamTests: ["knative.TestInt_Deploy", "knative.TestInt_FullPath"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --image, --build=false and --push=false",
    covers: ["func deploy", "--image", "--push", "func.yaml runtime"],
  },
  async ({ check, cli, registry, workloads, namespace }) => {
    const { cwd, project, workload, deploy } = await prebuilt({ cli, registry, workloads });

    const { output } = await cli.succeeds(deploy, { cwd });

    const { metadata, status } = await workload.service();
    await check.equal("the name label", "hello", () => metadata.labels?.[FUNCTION_NAME_LABEL]);
    await check.equal("the runtime label", "node", () => metadata.labels?.["function.knative.dev/runtime"], {
      harm: "wrong-result",
    });
    await check.equal("the function answers", "v1", async () => (await workload.invoke()).reply);
    await check("the URL is printed", { harm: "cosmetic" }, () => expect(output).toContain(String(status?.url)));
    await check.equal(
      "the namespace is recorded",
      namespace,
      async () => (await recorded(cli, cwd)).deploy?.namespace,
      { harm: "wrong-result" },
    );

    const { pinned } = await project.pushFunction({ reply: "v2", tag: "v2" });
    await check.equal("a second deploy replaces it", "v2", async () => {
      await cli.succeeds(deployImage(pinned), { cwd });
      return (await workload.invoke()).reply;
    });
  },
);

scenario(
  "deploy-env",
  {
    title: "Variables are added and removed, and come from flags, Secrets, ConfigMaps and the shell",
    level: "must",
    upstreamTests: ["e2e.TestMetadata_Envs_Add", "e2e.TestMetadata_Envs_Remove"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: envs; func_deploy.md: --env",
    covers: ["--env", "func.yaml run.envs"],
  },
  async ({ check, cli, registry, workloads, cluster }) => {
    await cluster.putSecret({ colour: "from a Secret" }, { name: "settings" });
    await cluster.create(configMaps, { metadata: { name: "defaults" }, data: { TEST_MAP: "from a ConfigMap" } });
    const envs = [
      { name: "TEST_SECRET", value: "{{ secret:settings:colour }}" },
      { name: "TEST_SHELL", value: "{{ env:GREETING }}" },
      { value: "{{ configMap:defaults }}" },
    ];
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { run: { envs } });
    const options = { cwd, env: { GREETING: "from the shell" } };
    const lasting = {
      TEST_SECRET: "from a Secret",
      TEST_MAP: "from a ConfigMap",
      TEST_SHELL: "from the shell",
      TEST_KEPT: "a=b",
    };

    await cli.succeeds([...deploy, "--env", "TEST_KEPT=a=b", "--env", "TEST_DROPPED=1"], options);
    const { env } = await workload.invoke();
    const wanted = { ...lasting, TEST_DROPPED: "1" };
    for (const [name, value] of Object.entries(wanted)) await check.equal(name, value, () => env[name]);
    await check.equal("no others", [], () => Object.keys(env).filter((name) => !(name in wanted)));

    await check.equal("--env NAME- removes one", lasting, async () => {
      await cli.succeeds([...deploy, "--env", "TEST_DROPPED-"], options);
      return (await workload.invoke()).env;
    });
  },
);

scenario(
  "deploy-labels",
  {
    title: "Labels in func.yaml reach the Service, and leave it when they are removed",
    level: "must",
    upstreamTests: ["e2e.TestMetadata_Labels_Add", "e2e.TestMetadata_Labels_Remove"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_yaml.md: labels; e2e/e2e_metadata_test.go: TestMetadata_Labels_Remove",
    covers: ["func.yaml deploy.labels"],
  },
  async ({ check, cli, registry, workloads }) => {
    const labels = [
      { key: "team", value: "blue" },
      { key: "stage", value: "trial" },
    ];
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { deploy: { labels } });

    await cli.succeeds(deploy, { cwd });
    const { metadata, spec } = await workload.service();
    const ours = ({ team, stage }: Record<string, string> = {}): object => ({ team, stage });
    await check.equal("on the Service", { team: "blue", stage: "trial" }, () => ours(metadata.labels));
    await check.equal("on the revision", { team: "blue", stage: "trial" }, () => ours(spec.template.metadata?.labels));
    const shown = async (): Promise<object> => ours((await described(cli, [], { cwd })).labels ?? {});
    await check.equal("in describe", { team: "blue", stage: "trial" }, shown);

    await writeFiles(cwd, {
      "func.yaml": `specVersion: 0.36.0\n${HEAD}deploy:\n  labels: [{key: team, value: blue}]\n`,
    });
    await check.equal("after one was removed", { team: "blue" }, async () => {
      await cli.succeeds(deploy, { cwd });
      return ours((await workload.service()).metadata.labels);
    });
    await check.equal("in describe after that", { team: "blue" }, shown, { after: "after one was removed" });
  },
);

scenario(
  "deploy-volumes",
  {
    title: "Secrets and ConfigMaps in func.yaml are mounted at their paths",
    level: "must",
    upstreamTests: ["e2e.TestMetadata_Volumes"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: volumes",
    covers: ["func.yaml run.volumes.secret", "func.yaml run.volumes.configMap", "func.yaml run.volumes.path"],
  },
  async ({ check, cli, registry, workloads, cluster }) => {
    await cluster.putSecret({ key: "value" }, { name: "keys" });
    await cluster.create(configMaps, { metadata: { name: "pages" }, data: { key: "value" } });
    const run = {
      volumes: [
        { secret: "keys", path: "/mnt/keys" },
        { configMap: "pages", path: "/mnt/pages" },
      ],
    };
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { run });

    await cli.succeeds(deploy, { cwd });

    const { containers, volumes } = (await workload.ready()).spec.template.spec;
    const mounted = (containers[0]?.volumeMounts ?? []).map(({ name, mountPath }) => {
      const volume = volumes?.find((candidate) => candidate.name === name);
      return { path: mountPath, secret: volume?.secret?.secretName, configMap: volume?.configMap?.name };
    });
    const [secret, configMap] = run.volumes;
    await check.equal("a Secret", secret, () => mounted.find(({ path }) => path === secret?.path));
    await check.equal("a ConfigMap", configMap, () => mounted.find(({ path }) => path === configMap?.path));
  },
);

scenario(
  "deploy-older-func-yaml",
  {
    title: "A func.yaml of an older specVersion is deployed with its settings",
    level: "must",
    harm: "data-loss",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/function_migrations_unit_test.go: TestMigrateToSpecs",
    covers: ["func.yaml specVersion"],
  },
  async ({ check, cli, registry, workloads }) => {
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads });
    await writeFiles(cwd, { "func.yaml": `specVersion: 0.25.0\n${HEAD}envs:\n- name: TEST_OLD\n  value: kept\n` });

    await cli.succeeds(deploy, { cwd });

    await check.equal("the function has the variable", { TEST_OLD: "kept" }, async () => (await workload.invoke()).env);
    await check.equal("func.yaml keeps it", "TEST_OLD", async () => (await funcYamlText(cwd)).match(/TEST_OLD/)?.[0]);
  },
);

scenario(
  "deploy-keeps-comments",
  {
    title: "A deploy keeps the comments in func.yaml",
    level: "should",
    harm: "data-loss",
    basis: "advice",
    source: "People edit func.yaml by hand, and their comments say why a setting is there",
  },
  async ({ cli, registry, workloads, namespace }) => {
    const { cwd, deploy } = await prebuilt({ cli, registry, workloads });
    await writeFiles(cwd, { "func.yaml": `specVersion: 0.36.0\n# Ask the blue team before renaming this.\n${HEAD}` });

    await cli.succeeds(deploy, { cwd });

    expect((await recorded(cli, cwd)).deploy?.namespace, "the recorded namespace").toBe(namespace);
    expect((await funcYamlText(cwd)).match(/# Ask.*/)?.[0], "the comment").toBe(
      "# Ask the blue team before renaming this.",
    );
  },
);

scenario(
  "deploy-missing-reference",
  {
    title: "A deploy that refers to an absent Secret fails by name and creates nothing, with any deployer",
    level: "should",
    upstreamTests: [
      "knative.TestInt_ResourceValidationOnFirstDeploy",
      "k8s.TestInt_ResourceValidationOnFirstDeploy",
      "keda.TestInt_ResourceValidationOnFirstDeploy",
    ],
    harm: "wrong-result",
    basis: "expected",
    source:
      "Fixed in knative/func v1.23, pkg/deployer/testing/integration_test_helper.go: TestInt_ResourceValidationOnFirstDeploy",
    replaces: ["raw-missing-reference", "keda-missing-reference"],
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    const { deploy } = await prebuilt(fixtures);
    const run = { envs: [{ name: "TEST_KEY", value: "{{ secret:forgotten:key }}" }] };
    const ways = [
      { name: "knative", kind: knativeServices as Resource, flags: [], needs: [] },
      ...plainDeployers.map((deployer) => {
        const { name } = deployer;
        return { name, kind: deployments as Resource, flags: ["--deployer", name], needs: needsOf("cli", deployer) };
      }),
    ];

    for (const { name, kind, flags, needs } of ways) {
      await check(name, { needs }, async () => {
        const cwd = await cli.directory(nodeFunction({ name, funcYaml: { run } }));
        const { finished, kill } = await cli.start([...deploy, ...flags], { cwd });
        // A CLI that has not checked would wait for minutes.
        await Promise.race([finished, cluster.until(kind, name, "appear", Boolean)]);
        kill("SIGKILL");

        expect((await cluster.find(kind, name)) ? kind.kind : "nothing", "what was created").toBe("nothing");
        expectRefusalNaming(await finished, "an absent Secret", "forgotten");
      });
    }
  },
);

scenario(
  "deploy-failed-rollout",
  {
    title: "A revision that cannot start fails the deploy, and the old one keeps serving",
    level: "must",
    harm: "wrong-result",
    basis: "expected",
    source: "A command whose work failed exits with an error, and Knative keeps traffic on the last ready revision",
  },
  async ({ check, cli, registry, workloads }) => {
    const { cwd, project, workload, deploy } = await prebuilt({ cli, registry, workloads });
    await cli.succeeds(deploy, { cwd });

    const result = await cli.run(deployImage(`${project.prefix}/hello:never-pushed`), { cwd });

    await check("the deploy fails", () => refusal(result, "an image that does not exist"));
    await check.equal("the old revision serves", "v1", async () => (await workload.invoke()).reply, { harm: "outage" });
  },
);

scenario(
  "deploy-move-namespace",
  {
    title: "A function moves to another namespace, whether or not its old Service is still there",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, cmd/deploy_test.go: TestDeploy_NoErrorOnOldFunctionNotFound",
    covers: ["deploy --namespace", "func.yaml deploy.namespace"],
  },
  async ({ check, cli, registry, workloads, cluster, namespace }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { cwd, deploy } = await prebuilt({ cli, registry, workloads }, { deploy: { namespace: other } });

    await check("the old Service has gone", async () => {
      await cli.succeeds([...deploy, "--namespace", namespace], { cwd });
      await workloads.get().ready();
    });

    const name = "still-there";
    const second = { cwd: await cli.directory(nodeFunction({ name })) };
    await cli.succeeds([...deploy, "--namespace", namespace], second);
    await check("the old Service is there", async () => {
      await cli.succeeds([...deploy, "--namespace", other], second);
      await workloads.get({ namespace: other, name }).ready();
    });
    await check("the old Service is removed", { after: "the old Service is there", harm: "wrong-result" }, () =>
      workloads.get(name).gone(),
    );
  },
);
