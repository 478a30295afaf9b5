import { configMaps, expect, FUNCTION_NAME_LABEL, knativeServices, suite, writeFiles } from "func-conformance";
import { funcYamlText, prebuilt, refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

const HEAD = "name: hello\nruntime: node\ncreated: 2026-01-01T00:00:00Z\n";

scenario(
  "deploy-prebuilt-image",
  {
    title: "A ready image is deployed as a labelled Knative Service, and a second deploy replaces it",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --image, --build=false and --push=false",
    covers: ["func deploy", "--image", "--push", "func.yaml runtime"],
  },
  async ({ cli, registry, workloads, namespace }) => {
    const { cwd, project, workload, deploy } = await prebuilt({ cli, registry, workloads });

    const { output } = await cli.succeeds(deploy, { cwd });

    const service = await workload.service();
    expect(service.metadata.labels).toMatchObject({
      [FUNCTION_NAME_LABEL]: "hello",
      "function.knative.dev/runtime": "node",
    });
    expect((await workload.invoke()).reply, "the answer").toBe("v1");
    expect(output.includes(String(service.status?.url)), "whether the deploy printed the URL").toBe(true);
    expect(await cli.funcYaml(cwd)).toMatchObject({ deploy: { namespace } });

    const { pinned } = await project.pushFunction({ reply: "v2", tag: "v2" });
    await cli.succeeds(deployImage(pinned), { cwd });

    expect((await workload.invoke()).reply, "the answer after the second deploy").toBe("v2");
  },
);

scenario(
  "deploy-env",
  {
    title: "Variables are added and removed, and come from flags, Secrets, ConfigMaps and the shell",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: envs; func_deploy.md: --env",
    covers: ["--env", "func.yaml run.envs"],
  },
  async ({ cli, registry, workloads, cluster }) => {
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
    expect((await workload.invoke()).env).toEqual({ ...lasting, TEST_DROPPED: "1" });

    await cli.succeeds([...deploy, "--env", "TEST_DROPPED-"], options);
    expect((await workload.invoke()).env, "the variables after one was removed").toEqual(lasting);
  },
);

scenario(
  "deploy-labels",
  {
    title: "Labels in func.yaml reach the Service, and leave it when they are removed",
    level: "must",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_yaml.md: labels; e2e/e2e_metadata_test.go: TestMetadata_Labels_Remove",
    covers: ["func.yaml deploy.labels"],
  },
  async ({ cli, registry, workloads }) => {
    const labels = [
      { key: "team", value: "blue" },
      { key: "stage", value: "trial" },
    ];
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { deploy: { labels } });

    await cli.succeeds(deploy, { cwd });
    const { metadata, spec } = await workload.service();
    for (const found of [metadata.labels, spec.template.metadata?.labels]) {
      expect(found).toMatchObject({ team: "blue", stage: "trial" });
    }

    await writeFiles(cwd, {
      "func.yaml": `specVersion: 0.36.0\n${HEAD}deploy:\n  labels: [{key: team, value: blue}]\n`,
    });
    await cli.succeeds(deploy, { cwd });
    const { team, stage } = (await workload.service()).metadata.labels ?? {};
    expect({ team, stage }, "the labels after one was removed").toEqual({ team: "blue" });
  },
);

scenario(
  "deploy-volumes",
  {
    title: "Secrets and ConfigMaps in func.yaml are mounted at their paths",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: volumes",
    covers: ["func.yaml run.volumes.secret", "func.yaml run.volumes.configMap", "func.yaml run.volumes.path"],
  },
  async ({ cli, registry, workloads, cluster }) => {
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
    const asked = run.volumes.map(({ path }) => mounted.find((mount) => mount.path === path));
    expect(asked, "what is mounted").toEqual(run.volumes);
  },
);

scenario(
  "deploy-scale-options",
  {
    title: "Scale and resource options reach the revision",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: options",
    covers: [
      "func.yaml deploy.options.scale.min",
      "func.yaml deploy.options.scale.max",
      "func.yaml deploy.options.scale.target",
      "func.yaml deploy.options.resources.limits.memory",
      "func.yaml deploy.options.resources.limits.concurrency",
    ],
  },
  async ({ cli, registry, workloads }) => {
    const options = {
      scale: { min: 1, max: 3, target: 7.5 },
      resources: { limits: { memory: "256Mi", concurrency: 10 } },
    };
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { deploy: { options } });

    await cli.succeeds(deploy, { cwd });

    const { metadata, spec } = (await workload.service()).spec.template;
    const setting = (key: string): string | undefined => metadata?.annotations?.[`autoscaling.knative.dev/${key}`];
    // Knative takes both spellings.
    const settings = [
      setting("min-scale") ?? setting("minScale"),
      setting("max-scale") ?? setting("maxScale"),
      setting("target"),
    ];
    expect(settings.map(Number), "the least and most replicas, and the target").toEqual([1, 3, 7.5]);
    expect(spec).toMatchObject({
      containerConcurrency: 10,
      containers: [{ resources: { limits: { memory: "256Mi" } } }],
    });
  },
);

scenario(
  "deploy-older-func-yaml",
  {
    title: "A func.yaml of an older specVersion is deployed with its settings",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/function_migrations_unit_test.go: TestMigrateToSpecs",
    covers: ["func.yaml specVersion"],
  },
  async ({ cli, registry, workloads }) => {
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads });
    await writeFiles(cwd, { "func.yaml": `specVersion: 0.25.0\n${HEAD}envs:\n- name: TEST_OLD\n  value: kept\n` });

    await cli.succeeds(deploy, { cwd });

    expect((await workload.invoke()).env, "the function's variables").toEqual({ TEST_OLD: "kept" });
    expect((await funcYamlText(cwd)).includes("TEST_OLD"), "whether func.yaml still has the variable").toBe(true);
  },
);

scenario(
  "deploy-keeps-comments",
  {
    title: "A deploy keeps the comments in func.yaml",
    level: "should",
    basis: "advice",
    source: "People edit func.yaml by hand, and their comments say why a setting is there",
  },
  async ({ cli, registry, workloads, namespace }) => {
    const { cwd, deploy } = await prebuilt({ cli, registry, workloads });
    await writeFiles(cwd, { "func.yaml": `specVersion: 0.36.0\n# Ask the blue team before renaming this.\n${HEAD}` });

    await cli.succeeds(deploy, { cwd });

    expect(await cli.funcYaml(cwd)).toMatchObject({ deploy: { namespace } });
    expect((await funcYamlText(cwd)).match(/# Ask.*/)?.[0], "the comment").toBe(
      "# Ask the blue team before renaming this.",
    );
  },
);

scenario(
  "deploy-missing-reference",
  {
    title: "A deploy that refers to an absent Secret fails by name, and creates no Service",
    level: "should",
    basis: "expected",
    source:
      "Fixed in knative/func v1.23, pkg/deployer/testing/integration_test_helper.go: TestInt_ResourceValidationOnFirstDeploy",
  },
  async ({ cli, registry, workloads, cluster }) => {
    const run = { startTimeout: "5s", envs: [{ name: "TEST_KEY", value: "{{ secret:forgotten:key }}" }] };
    const { cwd, deploy } = await prebuilt({ cli, registry, workloads }, { run });

    const output = refusal(await cli.run(deploy, { cwd }), "an absent Secret");

    expect((await cluster.list(knativeServices)).length, "the number of Services").toBe(0);
    expect(output.includes("forgotten"), "whether the error names the Secret").toBe(true);
  },
);

scenario(
  "deploy-failed-rollout",
  {
    title: "A revision that cannot start fails the deploy, and the old one keeps serving",
    level: "must",
    basis: "expected",
    source: "A command whose work failed exits with an error, and Knative keeps traffic on the last ready revision",
  },
  async ({ cli, registry, workloads }) => {
    const { cwd, project, workload, deploy } = await prebuilt({ cli, registry, workloads });
    await cli.succeeds(deploy, { cwd });

    const result = await cli.run(deployImage(`${project.prefix}/hello:never-pushed`), { cwd });

    refusal(result, "an image that does not exist");
    expect(await workload.invoke()).toMatchObject({ reply: "v1" });
  },
);

scenario(
  "deploy-move-namespace",
  {
    title: "A function moves to another namespace, whether or not its old Service is still there",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, cmd/deploy_test.go: TestDeploy_NoErrorOnOldFunctionNotFound",
    covers: ["deploy --namespace", "func.yaml deploy.namespace"],
  },
  async ({ cli, registry, workloads, cluster, namespace }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { cwd, workload, deploy } = await prebuilt({ cli, registry, workloads }, { deploy: { namespace: other } });

    await cli.succeeds([...deploy, "--namespace", namespace], { cwd });
    await workload.ready();

    await cli.succeeds([...deploy, "--namespace", other], { cwd });
    await workloads.get({ namespace: other, name: "hello" }).ready();
    await workload.gone();
  },
);
