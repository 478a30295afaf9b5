import { join } from "node:path";
import {
  type Feature,
  type Fixtures,
  knativeServices,
  nodeFunction,
  type RegistryProject,
  serviceAccounts,
  suite,
  writeFiles,
} from "func-conformance";
import { recorded } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Variables = Record<string, string>;
type Source = "saved" | "variable" | "flag";

/** There are only two builders, so neighbouring sources differ. */
const BUILDERS = { saved: "s2i", variable: "pack", flag: "s2i" };

/** What a source sets, by the flag's name. Without `cli:pull-secret` that one is left out, and its checks are skipped. */
function valuesOf({ environment }: Fixtures, { prefix }: RegistryProject, source: Source): Variables {
  return {
    builder: BUILDERS[source],
    image: `${prefix}/hello:${source}`,
    domain: `${source}.example.com`,
    "service-account": source,
    ...(environment.has("cli:pull-secret") && { "image-pull-secret": source }),
  };
}

/** What the function has when every setting comes from this source. */
function allFrom(source: Source): Record<string, string | undefined> {
  return {
    builder: BUILDERS[source],
    image: source,
    "the recorded image": source,
    env: source,
    domain: source,
    "service-account": source,
    "image-pull-secret": source,
  };
}

/** The same, as it is deployed now. `digests` are those of each source's image. */
async function settingsNow(
  { cli, workloads }: Fixtures,
  dir: string,
  digests: Variables,
): Promise<Record<string, unknown>> {
  const { metadata, spec } = await workloads.get().service();
  const { reply, env } = await workloads.get().invoke();
  const { build, deploy } = await recorded(cli, dir);
  const image = String(deploy?.image);
  const isRecorded = ([tag, digest]: [string, string]): boolean =>
    image.includes(`hello:${tag}`) || image.endsWith(digest);
  return {
    // Nothing is built here, so the builder shows only in func.yaml, from where an operator's rebuild takes it.
    builder: build?.builder,
    image: reply,
    "the recorded image": Object.entries(digests).find(isRecorded)?.[0],
    env: env.TEST_FROM,
    domain: metadata.labels?.["func.domain"]?.split(".")[0],
    "service-account": spec.template.spec.serviceAccountName,
    "image-pull-secret": spec.template.spec.imagePullSecrets?.map(({ name }) => name).join(),
  };
}

const asFlags = (values: Variables): string[] => Object.entries(values).map(([flag, value]) => `--${flag}=${value}`);
const asVariables = (values: Variables): Variables =>
  Object.fromEntries(
    Object.entries(values).map(([flag, value]) => [`FUNC_${flag.toUpperCase().replaceAll("-", "_")}`, value]),
  );

/** Makes a function whose func.yaml has the saved values, and all that each source refers to. */
async function withEverySource(
  fixtures: Fixtures,
): Promise<{ dir: string; digests: Variables; project: RegistryProject }> {
  const { cli, cluster, registry } = fixtures;
  const project = await registry.project();
  await cli.login(project);
  const digests: Variables = {};
  for (const name of Object.keys(BUILDERS)) {
    await cluster.create(serviceAccounts, { metadata: { name } });
    await project.secret({ name });
    digests[name] = (await project.pushFunction({ tag: name, reply: name })).digest;
  }
  const saved = valuesOf(fixtures, project, "saved");
  const funcYaml = {
    image: saved.image,
    domain: saved.domain,
    build: { builder: saved.builder },
    deploy: { serviceAccountName: saved["service-account"], imagePullSecret: saved["image-pull-secret"] },
    run: { envs: [{ name: "TEST_FROM", value: "saved" }] },
  };
  return { dir: await cli.directory(nodeFunction({ funcYaml })), digests, project };
}

scenario(
  "deploy-setting-precedence",
  {
    title: "A flag wins over its variable and that over func.yaml, and the next deploy remembers the winner",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_deploy.md; cmd/deploy_test.go: TestDeploy_ConfigPrecedence and TestDeploy_UnsetFlag",
    covers: [
      ...["--image", "FUNC_IMAGE", "func.yaml image", "--domain", "FUNC_DOMAIN", "func.yaml domain"],
      ...["--service-account", "FUNC_SERVICE_ACCOUNT", "func.yaml deploy.serviceAccountName"],
      ...["--image-pull-secret", "FUNC_IMAGE_PULL_SECRET", "func.yaml deploy.imagePullSecret"],
      ...["--builder", "FUNC_BUILDER", "func.yaml build.builder", "func.yaml deploy.image"],
      ...["--path", "FUNC_PATH", "--push", "FUNC_PUSH", "--env"],
    ],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const { dir, digests, project } = await withEverySource(fixtures);
    const variables = asVariables(valuesOf(fixtures, project, "variable"));
    const flags = valuesOf(fixtures, project, "flag");
    const { builder: _builder, image: _image, ...optional } = flags;
    const deploys: Record<string, { args?: string[]; env?: Variables; after?: string; wanted: object }> = {
      "func.yaml": { wanted: allFrom("saved") },
      variables: { env: variables, wanted: { ...allFrom("variable"), env: "saved" } },
      flags: {
        args: asFlags({ ...flags, env: "TEST_FROM=flag", path: dir, build: "false", push: "false" }),
        env: { ...variables, FUNC_PATH: join(dir, "nowhere"), FUNC_BUILD: "true", FUNC_PUSH: "true" },
        wanted: allFrom("flag"),
      },
      "the next deploy": { after: "flags", wanted: allFrom("flag") },
      "empty flags": {
        after: "flags",
        args: Object.keys(optional).map((flag) => `--${flag}=`),
        wanted: { ...allFrom("flag"), domain: undefined, "service-account": undefined, "image-pull-secret": undefined },
      },
    };

    for (const [name, { args = [], env, after, wanted }] of Object.entries(deploys)) {
      let seen: Record<string, unknown> = {};
      await check(name, { after }, async () => {
        await cli.succeeds(["deploy", ...args], {
          env: { FUNC_PATH: dir, FUNC_BUILD: "false", FUNC_PUSH: "false", ...env },
        });
        seen = await settingsNow(fixtures, dir, digests);
      });
      for (const [setting, value] of Object.entries(wanted)) {
        const needs: Feature[] = setting === "image-pull-secret" ? ["cli:pull-secret"] : [];
        await check.equal(`${name}: ${setting}`, value, () => seen[setting], { after: name, needs });
      }
    }
  },
);

scenario(
  "deploy-namespace-precedence",
  {
    title: "The namespace is that of the flag, its variable, func.yaml, the last deploy or the context, in that order",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --namespace; cmd/root_test.go: Test_defaultNamespace",
    covers: [
      "deploy --namespace",
      "FUNC_NAMESPACE",
      "func.yaml namespace",
      "func.yaml deploy.namespace",
      "func.yaml name",
    ],
  },
  async ({ check, cli, registry, cluster, namespace }) => {
    const places = {
      context: namespace,
      first: await cluster.newNamespace("a"),
      second: await cluster.newNamespace("b"),
    };
    const { first, second } = places;
    await Promise.all([first, second].map((other) => cli.grant(other)));
    await writeFiles(await cli.home(), { ".config/func/config.yaml": `namespace: ${second}\n` });
    const { pinned } = await registry.pushFunction();
    const cases: Record<
      string,
      { wanted: string; funcYaml?: Record<string, unknown>; env?: Variables; flag?: string }
    > = {
      "context-over-config": { wanted: "context" },
      "last-over-context": { wanted: "first", funcYaml: { deploy: { namespace: first } } },
      "saved-over-context": { wanted: "first", funcYaml: { namespace: first } },
      "variable-over-saved": { wanted: "second", funcYaml: { namespace: first }, env: { FUNC_NAMESPACE: second } },
      "flag-over-variable": { wanted: "first", env: { FUNC_NAMESPACE: second }, flag: `--namespace=${first}` },
    };

    for (const [name, { wanted, funcYaml, env, flag = [] }] of Object.entries(cases)) {
      await check.equal(name, [wanted], async () => {
        const cwd = await cli.directory(nodeFunction({ name, funcYaml }));
        await cli.succeeds(deployImage(pinned).concat(flag), { cwd, env });
        const found = Object.entries(places).map(async ([place, namespace]) =>
          (await cluster.find(knativeServices, { namespace, name })) ? place : [],
        );
        return (await Promise.all(found)).flat();
      });
    }
  },
);
