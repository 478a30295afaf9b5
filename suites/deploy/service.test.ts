// What a deploy writes into the Service, at first and later, and what it leaves alone there.
import {
  configMaps,
  expect,
  hasStatus,
  type KnativeService,
  knativeServices,
  nodeFunction,
  type ProxiedCall,
  pathOf,
  pods,
  startApiProxy,
  suite,
  writeFiles,
} from "func-conformance";
import { enforceRestricted, funcYamlText, prebuilt, REFUSED, refused } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { table } from "./table.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

const FIRST = {
  owner: "first",
  author: "ada",
  probes: { liveness: "/first/alive", readiness: "/first/ready" },
  scale: { min: 1, max: 2, metric: "rps", target: 20, utilization: 55 },
  requests: { cpu: "10m", memory: "32Mi" },
  limits: { cpu: "900m", memory: "256Mi" },
  concurrency: 7,
  scratch: [{ path: "/mnt/first", emptyDir: { medium: "Memory", sizeLimit: "8Mi" } }],
  env: { TEST_KEY: "first", TEST_WHOLE: "first" },
};

const SECOND: typeof FIRST = {
  owner: "second",
  author: "grace",
  probes: { liveness: "/second/alive", readiness: "/second/ready" },
  scale: { min: 0, max: 3, metric: "concurrency", target: 4, utilization: 80 },
  requests: { cpu: "20m", memory: "48Mi" },
  limits: { cpu: "800m", memory: "300Mi" },
  concurrency: 9,
  scratch: [{ path: "/mnt/second", emptyDir: { medium: "Memory", sizeLimit: "16Mi" } }],
  env: { TEST_KEY: "second", TEST_WHOLE: "second" },
};

const DEFAULTS = {
  ...{ owner: undefined, author: undefined, scale: {}, requests: {}, limits: {}, concurrency: 0, scratch: [], env: {} },
  probes: { liveness: "/health/liveness", readiness: "/health/readiness" },
};

function funcYamlFor({
  owner,
  probes,
  scale,
  requests,
  limits,
  concurrency,
  scratch,
}: typeof FIRST): Record<string, unknown> {
  const envs = [{ name: "TEST_KEY", value: `{{ configMap:${owner}:key }}` }, { value: `{{ secret:${owner} }}` }];
  return {
    run: { envs, volumes: scratch },
    deploy: {
      annotations: { "example.com/owner": owner },
      labels: [{ key: "author", value: "{{ env:AUTHOR }}" }],
      healthEndpoints: probes,
      options: { scale, resources: { requests, limits: { ...limits, concurrency } } },
    },
  };
}

function settingsOf({ metadata, spec: { template } }: KnativeService): Record<string, unknown> {
  const { containers, volumes, containerConcurrency } = template.spec;
  const { livenessProbe, readinessProbe, resources, volumeMounts = [] } = containers[0] ?? {};
  // Knative takes two spellings of each.
  const setting = (...keys: string[]): number | string | undefined => {
    const text = keys.map((key) => template.metadata?.annotations?.[`autoscaling.knative.dev/${key}`]).find(Boolean);
    return Number.isNaN(Number(text)) ? text : Number(text);
  };
  return {
    owner: metadata.annotations?.["example.com/owner"],
    author: metadata.labels?.author,
    probes: { liveness: livenessProbe?.httpGet?.path, readiness: readinessProbe?.httpGet?.path },
    scale: {
      min: setting("min-scale", "minScale"),
      max: setting("max-scale", "maxScale"),
      metric: setting("metric"),
      target: setting("target"),
      utilization: setting("target-utilization-percentage", "targetUtilizationPercentage"),
    },
    requests: resources?.requests ?? {},
    limits: resources?.limits ?? {},
    concurrency: containerConcurrency ?? 0,
    scratch: volumeMounts.map(({ name, mountPath }) => ({
      path: mountPath,
      emptyDir: volumes?.find((volume) => volume.name === name)?.emptyDir,
    })),
  };
}

const keys = (section: string, names: string): string[] =>
  names.split(" ").map((name) => `func.yaml ${section}.${name}`);

scenario(
  "deploy-follows-func-yaml",
  {
    title: "Annotations, probes, scaling, resources, variables and volumes are set, changed and removed with func.yaml",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md and schema/func_yaml-schema.json",
    covers: [
      ...keys("deploy", "annotations labels healthEndpoints.liveness healthEndpoints.readiness"),
      ...keys("deploy.options.scale", "min max metric target utilization"),
      ...keys("deploy.options.resources", "requests.cpu requests.memory limits.cpu limits.memory limits.concurrency"),
      ...keys("run", "envs volumes.path volumes.emptyDir.medium volumes.emptyDir.sizeLimit"),
    ],
  },
  async (fixtures) => {
    const { cli, cluster } = fixtures;
    for (const { owner: name } of [FIRST, SECOND]) {
      await cluster.create(configMaps, { metadata: { name }, data: { key: name, TEST_UNASKED: "1" } });
      await cluster.putSecret({ TEST_WHOLE: name }, { name });
    }
    const { cwd, workload, deploy } = await prebuilt(fixtures);

    await table(async (row) => {
      for (const [phase, settings] of Object.entries({ set: FIRST, changed: SECOND, removed: undefined })) {
        await writeFiles(cwd, nodeFunction({ funcYaml: settings && funcYamlFor(settings) }));
        await cli.succeeds(deploy, { cwd, env: { AUTHOR: settings?.author } });

        const seen: Record<string, unknown> = {
          ...settingsOf(await workload.service()),
          env: (await workload.invoke()).env,
        };
        for (const [key, wanted] of Object.entries(settings ?? DEFAULTS))
          await row(`${key} ${phase}`, wanted, () => seen[key]);
        const saved = await funcYamlText(cwd);
        await row(`env:AUTHOR in func.yaml ${phase}`, Boolean(settings), () => saved.includes("env:AUTHOR"));
      }
    });
  },
);

scenario(
  "deploy-keeps-others-fields",
  {
    title: "A deploy keeps the traffic split, timeout and owner that others gave the Service, even after a conflict",
    level: "must",
    basis: "expected",
    source:
      "No lost data: a client that updates a Kubernetes object keeps what others set, and reads again after a 409",
  },
  async (fixtures) => {
    const { cli, cluster, own } = fixtures;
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
    const proxy = own(await startApiProxy(cluster.kube));
    const isUpdate = ({ verb, resource }: ProxiedCall): boolean => verb === "update" && resource === "services";
    proxy.inject({ when: (call) => call === proxy.calls.find(isUpdate), status: 409 });
    const { pinned, digest } = await project.pushFunction({ reply: "v2", tag: "v2" });

    await cli.succeeds(deployImage(pinned), { cwd, access: proxy.access });

    const after = await workload.service();
    await table(async (row) => {
      await row("the new image", true, async () => (await workload.image()).includes(digest));
      await row("traffic", [10, 90], () => after.spec.traffic?.map(({ percent }) => percent));
      await row("timeoutSeconds", 77, () => after.spec.template.spec.timeoutSeconds);
      await row("ownerReferences", [owner.name], () => after.metadata.ownerReferences?.map(({ name }) => name));
    });
  },
);

scenario(
  "deploy-dotted-names",
  {
    title: "A Secret or ConfigMap with a dot in its name can be used for variables and as a volume",
    level: "should",
    basis: "expected",
    source: "Kubernetes allows such names, and tools generate them, as in example.com-tls",
  },
  async (fixtures) => {
    const { cli, cluster } = fixtures;
    await cluster.putSecret({ key: "secret" }, { name: "example.com-tls" });
    await cluster.create(configMaps, { metadata: { name: "app.config" }, data: { TEST_WHOLE: "map" } });
    const { workload, deploy } = await prebuilt(fixtures);
    const deployWith = async (run: object): Promise<unknown> =>
      cli.succeeds(deploy, { cwd: await cli.directory(nodeFunction({ funcYaml: { run } })) });

    await table(async (row) => {
      await row("run.envs", { TEST_KEY: "secret", TEST_WHOLE: "map" }, async () => {
        const key = { name: "TEST_KEY", value: "{{ secret:example.com-tls:key }}" };
        await deployWith({ envs: [key, { value: "{{ configMap:app.config }}" }] });
        return (await workload.invoke()).env;
      });
      await row("run.volumes", ["example.com-tls"], async () => {
        await deployWith({ volumes: [{ secret: "example.com-tls", path: "/mnt/tls" }] });
        return (await workload.ready()).spec.template.spec.volumes?.map(({ secret }) => secret?.secretName);
      });
    });
  },
);

scenario(
  "deploy-restricted-profile",
  {
    title: "The function's container meets the restricted Pod Security profile",
    level: "should",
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
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_config_envs_add.md and its neighbours",
    covers: ["func config envs", "func config labels", "func config volumes"],
  },
  async (fixtures) => {
    const { cli, cluster } = fixtures;
    await cluster.putSecret({ key: "value" }, { name: "keys" });
    const names = ["old", "kept"];
    const { cwd, workload, deploy } = await prebuilt(fixtures, {
      run: {
        envs: names.map((name) => ({ name: `TEST_${name.toUpperCase()}`, value: "1" })),
        volumes: names.map((name) => ({ emptyDir: {}, path: `/mnt/${name}` })),
      },
      deploy: { labels: names.map((key) => ({ key, value: "1" })) },
    });
    const config = (line: string): string[] => ["config", ...line.split(" ")];

    for (const line of [
      "envs add --name TEST_NEW --value 007",
      "envs remove --name TEST_OLD",
      "labels add --name new --value true",
      "labels remove --name old",
      "volumes add --type secret --source keys --mount-path /mnt/new",
      "volumes remove --mount-path /mnt/old",
    ]) {
      await cli.succeeds(config(line), { cwd });
    }
    await cli.succeeds(deploy, { cwd });

    const { metadata, spec } = await workload.service();
    const { containers, volumes = [] } = spec.template.spec;
    await table(async (row) => {
      await row("envs", { TEST_KEPT: "1", TEST_NEW: "007" }, async () => (await workload.invoke()).env);
      await row("labels", [null, "1", "true"], () => ["old", "kept", "new"].map((key) => metadata.labels?.[key]));
      await row("mounts", ["/mnt/kept", "/mnt/new"], () =>
        containers[0]?.volumeMounts?.map(({ mountPath }) => mountPath).sort(),
      );
      await row("Secrets", ["keys"], () => volumes.flatMap(({ secret }) => secret?.secretName ?? []));
      await row("envs -o json", true, async () =>
        JSON.stringify((await cli.succeeds(config("envs -o json"), { cwd })).json()).includes("TEST_NEW"),
      );
      await row("an invalid name", REFUSED, async () =>
        refused(await cli.run(config("envs add --name 1=1 --value 1"), { cwd })),
      );
    });
  },
);
