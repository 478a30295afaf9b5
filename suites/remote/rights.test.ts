import { configMaps, expect, guideRules, serviceAccounts, suite } from "func-conformance";
import { unmanaged } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

/** What it takes to order a build and follow it. */
const ORDERING = [
  { apiGroups: ["tekton.dev"], resources: ["*"], verbs: ["*"] },
  { apiGroups: [""], resources: ["secrets", "persistentvolumeclaims", "pods", "pods/log", "events"], verbs: ["*"] },
];

scenario(
  "remote-guide-rights",
  {
    title:
      "With only the rights that the guide names, a remote build deploys a function that refers to a ServiceAccount, a ConfigMap and a Secret",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.23.1, docs/building-functions/on_cluster_build.md: the permissions for all deployers",
    waives: { "no-forbidden-request": "The pipeline may try to read what the function refers to" },
  },
  async ({ cli, cluster, functions, environment }) => {
    await cli.limitPipelineTo(guideRules);
    // A CLI may deploy by itself once the pipeline has built the image, and must not need more for that.
    await cli.limitTo([...guideRules, ...ORDERING]);
    await cluster.create(serviceAccounts, { metadata: { name: "runner" } });
    await cluster.create(configMaps, { metadata: { name: "defaults" }, data: { TEST_MAP: "1" } });
    await cluster.putSecret({ TEST_SECRET: "2" }, { name: "keys" });
    const envs = [{ value: "{{ configMap:defaults }}" }, { value: "{{ secret:keys }}" }];
    const funcYaml = { run: { envs }, deploy: { serviceAccountName: "runner" } };
    const { project, repository, workload } = await functions.published({ funcYaml });
    await cli.login(project);

    await cli.succeeds(
      ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), ...unmanaged({ environment })],
      {
        cwd: await repository.checkout(),
      },
    );

    expect((await workload.service()).spec.template.spec.serviceAccountName, "the ServiceAccount").toBe("runner");
    expect((await workload.invoke()).env, "the variables").toEqual({ TEST_MAP: "1", TEST_SECRET: "2" });
  },
);
