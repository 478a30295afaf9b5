// Which function a command acts on, and how much of it.
import { readdir } from "node:fs/promises";
import { type CliOptions, FUNCTION_NAME_LABEL, knativeServices, nodeFunction, secrets, suite } from "func-conformance";
import { described, listed, recorded } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Variables = Record<string, string>;

scenario(
  "cli-target-namespace",
  {
    title: "describe, list and delete act in the namespace that they are given, or in that of the function's directory",
    level: "must",
    harm: "wrong-result",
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
  async ({ check, cli, registry, cluster, workloads, namespace }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { pinned } = await registry.pushFunction();
    const [here, there] = [workloads.get(), workloads.get({ namespace: other, name: "hello" })];
    await Promise.all([here, there].map(({ ref }) => workloads.deploy(pinned, { name: ref })));
    const dir = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace: other } } }));
    const placeOf = (found: { namespace?: unknown }): unknown =>
      ({ [namespace]: "context", [other]: "other" })[String(found.namespace)] ?? found.namespace;
    const placeDescribed = async (args: string[], options?: CliOptions): Promise<unknown> =>
      placeOf(await described(cli, args, options));
    const inVariable = (name: string): CliOptions => ({ env: { FUNC_NAMESPACE: name } });

    await check.equal("describe NAME", "context", () => placeDescribed(["hello"]));
    await check.equal("describe FUNC_NAMESPACE", "other", () => placeDescribed(["hello"], inVariable(other)));
    await check.equal("describe -n", "other", () => placeDescribed(["hello", "-n", other], inVariable(namespace)));
    await check.equal("describe --path", "other", () => placeDescribed(["--path", dir]));
    await check.equal("list FUNC_NAMESPACE", ["other"], async () =>
      (await listed(cli, [], inVariable(other))).map(placeOf),
    );
    await check.equal("list -n", ["other"], async () => (await listed(cli, ["-n", other])).map(placeOf));
    // The developer may not list the whole cluster, so what counts is that the CLI asks.
    await check.equal("list -A", true, async () => {
      const proxy = await cluster.proxy();
      await cli.run(["list", "--all-namespaces"], { access: proxy.access });
      return proxy.calls.some((call) => call.verb === "list" && !call.namespace);
    });
    await check.equal(
      "delete -n",
      "the context's stays",
      async () => {
        await cli.succeeds(["delete", "hello", "-n", other]);
        await there.gone();
        return (await here.service()).metadata.deletionTimestamp ?? "the context's stays";
      },
      { harm: "data-loss" },
    );
  },
);

scenario(
  "cli-delete-options",
  {
    title: "delete spares the rest with --all=false, and in a directory keeps its files and records the removal",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_delete.md",
    covers: ["delete --all", "FUNC_ALL", "func delete"],
  },
  async ({ check, cli, registry, cluster, workloads, namespace }) => {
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

    const harm = "data-loss";
    await check.equal("FUNC_ALL=false", "kept", () => secretAfter(["hello"], { FUNC_ALL: "false" }), { harm });
    await check.equal("--all=true", "removed", () => secretAfter(["--all=true"], { FUNC_ALL: "false" }));
    await check.equal("files", files, async () => (await readdir(cwd)).filter((file) => files.includes(file)), {
      harm,
    });
    await check.equal("deploy.namespace", false, async () => Boolean((await recorded(cli, cwd)).deploy?.namespace));
  },
);
