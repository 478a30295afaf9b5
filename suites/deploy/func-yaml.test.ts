// The settings in func.yaml, from the first deploy that has them to the first that has not.
import { configMaps, type KnativeService, nodeFunction, suite, writeFiles } from "func-conformance";
import { funcYamlText, prebuilt } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

const FIRST = {
  owner: "first",
  author: "ada",
  probes: { liveness: "/first/alive", readiness: "/first/ready" },
  scale: { min: 1, max: 2, metric: "rps", target: 7.5, utilization: 55 },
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
    upstreamTests: [
      "knative.TestInt_Metadata",
      "knative.TestInt_EnvsUpdate",
      "knative.TestInt_Scale",
      "functions.TestInt_Deploy_WithOptions",
      "functions.TestInt_Update_WithAnnotationsAndLabels",
    ],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md and schema/func_yaml-schema.json",
    replaces: ["deploy-scale-options"],
    covers: [
      ...keys("deploy", "annotations labels healthEndpoints.liveness healthEndpoints.readiness"),
      ...keys("deploy.options.scale", "min max metric target utilization"),
      ...keys("deploy.options.resources", "requests.cpu requests.memory limits.cpu limits.memory limits.concurrency"),
      ...keys("run", "envs volumes.path volumes.emptyDir.medium volumes.emptyDir.sizeLimit"),
    ],
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    for (const { owner: name } of [FIRST, SECOND]) {
      await cluster.create(configMaps, { metadata: { name }, data: { key: name, TEST_UNASKED: "1" } });
      await cluster.putSecret({ TEST_WHOLE: name }, { name });
    }
    const { cwd, workload, deploy } = await prebuilt(fixtures);

    for (const [phase, settings] of Object.entries({ set: FIRST, changed: SECOND, removed: undefined })) {
      await writeFiles(cwd, nodeFunction({ funcYaml: settings && funcYamlFor(settings) }));
      const after = `the deploy with all ${phase}`;
      await check(after, { harm: "outage" }, () => cli.succeeds(deploy, { cwd, env: { AUTHOR: settings?.author } }));

      const { env, ...inService } = settings ?? DEFAULTS;
      for (const [key, wanted] of Object.entries(inService)) {
        await check.equal(`${key} ${phase}`, wanted, async () => settingsOf(await workload.service())[key], { after });
      }
      await check.equal(`env ${phase}`, env, async () => (await workload.invoke()).env, { after });
      const isKept = async (): Promise<boolean> => (await funcYamlText(cwd)).includes("env:AUTHOR");
      await check.equal(`env:AUTHOR in func.yaml ${phase}`, Boolean(settings), isKept, { after, harm: "data-loss" });
    }
  },
);
