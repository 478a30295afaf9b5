// What a deploy writes into the Service, and what it leaves alone there.
import {
  configMaps,
  expect,
  hasStatus,
  knativeServices,
  nodeFunction,
  type ProxiedCall,
  pathOf,
  pods,
  suite,
} from "func-conformance";
import { enforceRestricted, prebuilt, REFUSED, refused } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "deploy-keeps-others-fields",
  {
    title: "A deploy keeps the traffic split, timeout and owner that others gave the Service, even after a conflict",
    level: "must",
    harm: "data-loss",
    basis: "expected",
    source:
      "No lost data: a client that updates a Kubernetes object keeps what others set, and reads again after a 409",
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    const { cwd, project, workload, deploy } = await prebuilt(fixtures);
    await cli.succeeds(deploy, { cwd });
    const first = await workload.ready();
    const { metadata: owner } = await cluster.create(configMaps, { metadata: { name: "application" } });
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: owner.name, uid: owner.uid }];
    const traffic = [
      { latestRevision: true, percent: 10 },
      { latestRevision: false, percent: 90, revisionName: first.status?.latestReadyRevisionName },
    ];
    const spec = { traffic, template: { spec: { timeoutSeconds: 77 } } };
    await cluster.patch(knativeServices, "hello", { metadata: { ownerReferences }, spec });
    await workload.replaced(first);
    const proxy = await cluster.proxy();
    const isUpdate = ({ verb, resource }: ProxiedCall): boolean => verb === "update" && resource === "services";
    proxy.inject({ when: (call) => call === proxy.calls.find(isUpdate), status: 409 });
    const { pinned, digest } = await project.pushFunction({ reply: "v2", tag: "v2" });

    await cli.succeeds(deployImage(pinned), { cwd, access: proxy.access });

    const after = await workload.service();
    await check.equal("the new image", true, async () => (await workload.image()).includes(digest), {
      harm: "wrong-result",
    });
    await check.equal("traffic", [10, 90], () => after.spec.traffic?.map(({ percent }) => percent));
    await check.equal("timeoutSeconds", 77, () => after.spec.template.spec.timeoutSeconds);
    await check.equal("ownerReferences", [owner.name], () => after.metadata.ownerReferences?.map(({ name }) => name));
  },
);

scenario(
  "deploy-dotted-names",
  {
    title: "A Secret or ConfigMap with a dot in its name can be used for variables and as a volume",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "Kubernetes allows such names, and tools generate them, as in example.com-tls",
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    await cluster.putSecret({ key: "from-the-dotted-one" }, { name: "example.com-tls" });
    await cluster.create(configMaps, { metadata: { name: "app.config" }, data: { TEST_WHOLE: "map" } });
    const { workload, deploy } = await prebuilt(fixtures);
    const deployWith = async (run: object): Promise<unknown> =>
      cli.succeeds(deploy, { cwd: await cli.directory(nodeFunction({ funcYaml: { run } })) });

    await check.equal("run.envs", { TEST_KEY: "from-the-dotted-one", TEST_WHOLE: "map" }, async () => {
      const key = { name: "TEST_KEY", value: "{{ secret:example.com-tls:key }}" };
      await deployWith({ envs: [key, { value: "{{ configMap:app.config }}" }] });
      return (await workload.invoke()).env;
    });
    await check.equal("run.volumes", ["example.com-tls"], async () => {
      await deployWith({ volumes: [{ secret: "example.com-tls", path: "/mnt/tls" }] });
      return (await workload.ready()).spec.template.spec.volumes?.map(({ secret }) => secret?.secretName);
    });
  },
);

scenario(
  "deploy-restricted-profile",
  {
    title: "The function's container meets the restricted Pod Security profile",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "Many namespaces enforce that profile, and knative/func v1.22.2 sets it in pkg/k8s/deployer.go",
  },
  async (fixtures) => {
    const { cli, cluster, namespace } = fixtures;
    const { cwd, workload, deploy } = await prebuilt(fixtures);
    await cli.succeeds(deploy, { cwd });
    const { containers, securityContext } = (await workload.service()).spec.template.spec;
    await enforceRestricted(fixtures);

    // Without Knative's own sidecar, which is not up to the CLI.
    const own = { name: "function", image: containers[0]?.image, securityContext: containers[0]?.securityContext };
    const body = { metadata: { name: "trial" }, spec: { securityContext, containers: [own] } };
    const call = { method: "POST", path: pathOf(pods, { namespace }), query: { dryRun: "All" }, body };
    const verdict = await cluster.kube.request(call).then(
      () => "admitted",
      (error) => (hasStatus(error, 403) ? error.message : Promise.reject(error)),
    );

    expect(verdict, "a Pod with that container").toBe("admitted");
  },
);

scenario(
  "cli-config-edits",
  {
    title: "config adds and removes variables, labels and volumes, which the next deploy then uses",
    level: "should",
    upstreamTests: [
      "e2e.TestMetadata_Envs_Add",
      "e2e.TestMetadata_Envs_Remove",
      "e2e.TestMetadata_Labels_Add",
      "e2e.TestMetadata_Labels_Remove",
      "e2e.TestMetadata_Volumes",
    ],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_config_envs_add.md and its neighbours",
    covers: ["func config envs", "func config labels", "func config volumes"],
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    await cluster.putSecret({ key: "value" }, { name: "keys" });
    // The name that stays starts with the one that is removed.
    const names = ["old", "older"];
    const { cwd, workload, deploy } = await prebuilt(fixtures, {
      run: {
        envs: names.map((name) => ({ name: `TEST_${name.toUpperCase()}`, value: "1" })),
        volumes: names.map((name) => ({ emptyDir: {}, path: `/mnt/${name}` })),
      },
      deploy: { labels: names.map((key) => ({ key, value: "1" })) },
    });
    const config = (line: string): string[] => ["config", ...line.split(" ")];

    const edits = {
      envs: ["add --name TEST_NEW --value 007", "remove --name TEST_OLD"],
      labels: ["add --name new --value true", "remove --name old"],
      volumes: ["add --type secret --source keys --mount-path /mnt/new", "remove --mount-path /mnt/old"],
    };
    for (const [kind, lines] of Object.entries(edits)) {
      await check(`config ${kind}`, async () => {
        for (const line of lines) await cli.succeeds(config(`${kind} ${line}`), { cwd });
      });
    }
    await cli.succeeds(deploy, { cwd });

    const { metadata, spec } = await workload.service();
    const { containers, volumes = [] } = spec.template.spec;
    const mounts = containers[0]?.volumeMounts?.map(({ mountPath }) => mountPath).sort();
    const labels = ["old", "older", "new"].map((key) => metadata.labels?.[key]);
    const secrets = volumes.flatMap(({ secret }) => secret?.secretName ?? []);
    await check.equal("envs", { TEST_OLDER: "1", TEST_NEW: "007" }, async () => (await workload.invoke()).env, {
      after: "config envs",
    });
    await check.equal("labels", [null, "1", "true"], () => labels, { after: "config labels" });
    await check.equal("mounts", ["/mnt/new", "/mnt/older"], () => mounts, { after: "config volumes" });
    await check.equal("Secrets", ["keys"], () => secrets, { after: "config volumes" });
    await check("envs -o json", { after: "config envs" }, async () => {
      expect(JSON.stringify((await cli.succeeds(config("envs -o json"), { cwd })).json())).toContain("TEST_NEW");
    });
    await check.equal("an invalid name", REFUSED, async () =>
      refused(await cli.run(config("envs add --name 1=1 --value 1"), { cwd })),
    );
  },
);
