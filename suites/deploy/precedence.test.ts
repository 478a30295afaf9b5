// Which of several sources decides a setting. Every source has a value of its own, so the result names the winner.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import {
  type CliOptions,
  FUNCTION_NAME_LABEL,
  knativeServices,
  nodeFunction,
  secrets,
  serviceAccounts,
  startApiProxy,
  suite,
  writeFiles,
} from "func-conformance";
import { listed, localBuild } from "../shared/developer.ts";
import { deployImage, IMAGE_PUSH } from "../shared/images.ts";
import { table } from "./table.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Variables = Record<string, string>;

scenario(
  "deploy-setting-precedence",
  {
    title: "A flag wins over its variable and that over func.yaml, and the next deploy remembers the winner",
    level: "must",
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
  async ({ cli, registry, cluster, workloads, environment }) => {
    const project = await registry.project();
    await cli.login(project);
    const pulls = environment.has("cli:pull-secret");
    const digests: Variables = {};
    for (const name of ["saved", "variable", "flag"]) {
      await cluster.create(serviceAccounts, { metadata: { name } });
      await project.secret({ name });
      digests[name] = (await project.pushFunction({ tag: name, reply: name })).digest;
    }
    // Nothing is built here, so the builder shows only in func.yaml, from where an operator's rebuild takes it.
    const builders: Variables = { saved: "s2i", variable: "pack", flag: "s2i" };
    const values = (source: string): Variables => ({
      builder: builders[source] ?? "",
      image: `${project.prefix}/hello:${source}`,
      domain: `${source}.example.com`,
      "service-account": source,
      ...(pulls && { "image-pull-secret": source }),
    });
    const { image, domain, builder } = values("saved");
    const deploy = { serviceAccountName: "saved", ...(pulls && { imagePullSecret: "saved" }) };
    const run = { envs: [{ name: "TEST_FROM", value: "saved" }] };
    const dir = await cli.directory(nodeFunction({ funcYaml: { image, domain, build: { builder }, deploy, run } }));
    const always = { FUNC_PATH: dir, FUNC_BUILD: "false", FUNC_PUSH: "false" };
    const variables = Object.fromEntries(
      Object.entries(values("variable")).map(([flag, value]) => [
        `FUNC_${flag.toUpperCase().replaceAll("-", "_")}`,
        value,
      ]),
    );
    const flags = Object.entries(values("flag")).map(([flag, value]) => `--${flag}=${value}`);
    const deployed = async (args: string[], env: Variables = {}): Promise<object> => {
      await cli.succeeds(["deploy", ...args], { env: { ...always, ...env } });
      const { metadata, spec } = await workloads.get().service();
      const answer = await workloads.get().invoke();
      const saved = await cli.funcYaml<{ build?: Variables; deploy?: Variables }>(dir);
      const recorded = Object.entries(digests).find(
        ([tag, digest]) => saved.deploy?.image?.includes(`hello:${tag}`) || saved.deploy?.image?.endsWith(digest),
      );
      return {
        builder: saved.build?.builder,
        recorded: recorded?.[0],
        image: answer.reply,
        env: answer.env.TEST_FROM,
        domain: metadata.labels?.["func.domain"]?.split(".")[0],
        account: spec.template.spec.serviceAccountName,
        pull: spec.template.spec.imagePullSecrets?.map(({ name }) => name).join(),
      };
    };
    const all = (from: string): object => ({
      ...{ builder: builders[from], recorded: from, image: from, env: from, domain: from, account: from },
      pull: pulls ? from : undefined,
    });

    await table(async (row) => {
      await row("func.yaml", all("saved"), () => deployed([]));
      await row("variables", { ...all("variable"), env: "saved" }, () => deployed([], variables));
      await row("flags", all("flag"), () =>
        deployed([...flags, "--env=TEST_FROM=flag", `--path=${dir}`, "--build=false", "--push=false"], {
          ...variables,
          ...{ FUNC_PATH: join(dir, "nowhere"), FUNC_BUILD: "true", FUNC_PUSH: "true" },
        }),
      );
      await row("the next deploy", all("flag"), () => deployed([]));
      const emptied = Object.keys(values("")).flatMap((flag) =>
        ["image", "builder"].includes(flag) ? [] : `--${flag}=`,
      );
      await row("empty flags", { builder: builders.flag, recorded: "flag", image: "flag", env: "flag" }, () =>
        deployed(emptied),
      );
    });
  },
);

scenario(
  "deploy-namespace-precedence",
  {
    title: "The namespace is that of the flag, its variable, func.yaml, the last deploy or the context, in that order",
    level: "must",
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
  async ({ cli, registry, cluster, namespace }) => {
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

    await table(async (row) => {
      for (const [name, { wanted, funcYaml, env, flag = [] }] of Object.entries(cases)) {
        await row(name, [wanted], async () => {
          const cwd = await cli.directory(nodeFunction({ name, funcYaml }));
          await cli.succeeds(deployImage(pinned).concat(flag), { cwd, env });
          const found = Object.entries(places).map(async ([place, namespace]) =>
            (await cluster.find(knativeServices, { namespace, name })) ? place : [],
          );
          return (await Promise.all(found)).flat();
        });
      }
    });
  },
);

scenario(
  "cli-target-namespace",
  {
    title: "describe, list and delete act in the namespace that they are given, or in that of the function's directory",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md, func_list.md and func_delete.md",
    covers: [
      "describe --namespace",
      "list --namespace",
      "delete --namespace",
      "list --all-namespaces",
      "FUNC_NAMESPACE",
    ],
  },
  async ({ cli, registry, cluster, workloads, namespace, own }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { pinned } = await registry.pushFunction();
    const [here, there] = [workloads.get(), workloads.get({ namespace: other, name: "hello" })];
    await Promise.all([here, there].map(({ ref }) => workloads.deploy(pinned, { name: ref })));
    const dir = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace: other } } }));
    const placeOf = (found: { namespace?: string } | null): string | undefined =>
      ({ [namespace]: "context", [other]: "other" })[found?.namespace ?? ""];
    const described = async (args: string[], options?: CliOptions): Promise<unknown> =>
      placeOf((await cli.succeeds(["describe", "-o", "json", ...args], options)).json());
    const inVariable = (name: string): CliOptions => ({ env: { FUNC_NAMESPACE: name } });

    await table(async (row) => {
      await row("describe NAME", "context", () => described(["hello"]));
      await row("describe FUNC_NAMESPACE", "other", () => described(["hello"], inVariable(other)));
      await row("describe -n", "other", () => described(["hello", "-n", other], inVariable(namespace)));
      await row("describe --path", "other", () => described(["--path", dir]));
      await row("list FUNC_NAMESPACE", ["other"], async () => (await listed(cli, [], inVariable(other))).map(placeOf));
      await row("list -n", ["other"], async () => (await listed(cli, ["-n", other])).map(placeOf));
      // The developer may not list the whole cluster, so what counts is that the CLI asks.
      await row("list -A", true, async () => {
        const proxy = own(await startApiProxy(cluster.kube));
        await cli.run(["list", "--all-namespaces"], { access: proxy.access });
        return proxy.calls.some((call) => call.verb === "list" && !call.namespace);
      });
      await row("delete -n", "the context's stays", async () => {
        await cli.succeeds(["delete", "hello", "-n", other]);
        await there.gone();
        return (await here.service()).metadata.deletionTimestamp ?? "the context's stays";
      });
    });
  },
);

scenario(
  "cli-delete-options",
  {
    title: "delete spares the rest with --all=false, and in a directory keeps its files and records the removal",
    level: "should",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_delete.md",
    covers: ["delete --all", "FUNC_ALL", "func delete"],
  },
  async ({ cli, registry, cluster, workloads, namespace }) => {
    const { pinned } = await registry.pushFunction();
    const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace } } }));
    const files = await readdir(cwd);
    await cluster.create(secrets, { metadata: { name: "of-a-build", labels: { [FUNCTION_NAME_LABEL]: "hello" } } });
    const secretAfter = async (args: string[], env?: Variables): Promise<string> => {
      // A case that failed has left its Service.
      const workload = (await cluster.find(knativeServices, "hello"))
        ? workloads.get()
        : await workloads.deploy(pinned);
      await cli.succeeds(["delete", ...args], { cwd, env });
      await workload.gone();
      return (await cluster.find(secrets, "of-a-build")) ? "kept" : "removed";
    };

    await table(async (row) => {
      await row("FUNC_ALL=false", "kept", () => secretAfter(["hello"], { FUNC_ALL: "false" }));
      await row("--all=true", "removed", () => secretAfter(["--all=true"], { FUNC_ALL: "false" }));
      await row("files", files, async () => (await readdir(cwd)).filter((file) => files.includes(file)));
      await row("deploy.namespace", false, async () =>
        Boolean((await cli.funcYaml<{ deploy?: { namespace?: string } }>(cwd)).deploy?.namespace),
      );
    });
  },
);

scenario(
  "build-registry-precedence",
  {
    title: "The registry is that of the flag, its variable, func.yaml or the global config, and an image wins over it",
    level: "must",
    basis: "documented",
    source:
      "knative/func v1.22.2, cmd/build_test.go: TestBuild_ConfigPrecedence; docs/reference/func_build.md: --image",
    needs: ["cli:build", "env:registry-gateway"],
    minutes: 10,
    covers: [
      ...["--registry", "FUNC_REGISTRY", "func.yaml registry", "config.yaml registry"],
      ...["FUNC_CONFIG_FILE", "XDG_CONFIG_HOME", "--image"],
    ],
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const at = (source: string): string => `${project.prefix}/${source}`;
    const home = await cli.home();
    await writeFiles(home, {
      ".config/func/config.yaml": `registry: ${at("config")}\n`,
      "xdg/func/config.yaml": `registry: ${at("xdg")}\n`,
      "named.yaml": `registry: ${at("named")}\n`,
    });
    const cwd = await cli.directory(runtime.source());
    const xdg = { XDG_CONFIG_HOME: join(home, "xdg") };
    const variable = { FUNC_REGISTRY: at("variable") };
    const cases: Record<string, { saved?: string; env?: Variables; args?: string[] }> = {
      config: {},
      xdg: { env: xdg },
      named: { env: { ...xdg, FUNC_CONFIG_FILE: join(home, "named.yaml") } },
      saved: { saved: at("saved") },
      variable: { saved: at("saved"), env: variable },
      flag: { saved: at("saved"), env: variable, args: ["--registry", at("flag")] },
      image: { saved: at("saved"), env: variable, args: ["--image", `${at("image")}/hello:latest`] },
    };

    await table(async (row) => {
      for (const [source, { saved, env, args = [] }] of Object.entries(cases)) {
        await row(source, [source], async () => {
          await writeFiles(cwd, { ...runtime.source({ registry: saved }), ".func": null });
          const before = (await project.requests(IMAGE_PUSH)).length;
          await cli.succeeds(...localBuild({ runtime }, ["build", "--push", ...args], cwd, env));
          const pushes = (await project.requests(IMAGE_PUSH)).slice(before);
          return [...new Set(pushes.map(({ repository }) => repository?.split("/").at(-2)))];
        });
      }
    });
  },
);
