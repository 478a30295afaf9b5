import { conditionOf, expect, FUNCTION_NAME_LABEL, knativeServices, suite } from "func-conformance";
import { table } from "../deploy/table.ts";
import { listed } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "cli-list-empty",
  {
    title: "list prints JSON when there is nothing to list",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_list.md: --output json",
    covers: ["func list", "list --output"],
  },
  async ({ cli, registry, workloads }) => {
    const names = async (): Promise<unknown[]> => (await listed(cli)).map(({ name }) => name);

    expect(await names(), "the functions of an empty namespace").toEqual([]);

    await workloads.deploy((await registry.pushFunction()).pinned);
    expect(await names(), "the functions once there is one").toEqual(["hello"]);
  },
);

scenario(
  "cli-list-runtime",
  {
    title: "list gives each function's runtime",
    level: "should",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/knative/lister.go",
  },
  async ({ cli, registry, workloads }) => {
    await workloads.deploy((await registry.pushFunction()).pinned);

    const [hello] = await listed(cli);

    expect(hello?.runtime, "the runtime").toBe("node");
  },
);

scenario(
  "cli-list-and-delete",
  {
    title: "list and delete need rights in one namespace only, and delete spares the neighbours",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_list.md and func_delete.md",
    covers: ["func list", "func delete"],
  },
  async ({ cli, registry, workloads, namespace }) => {
    const { pinned } = await registry.pushFunction();
    const [hello] = await Promise.all(["hello", "neighbour"].map((name) => workloads.deploy(pinned, { name })));
    const entries = async (): Promise<object[]> =>
      (await listed(cli, ["-n", namespace])).map((item) => ({
        name: item.name,
        inNamespace: item.namespace === namespace,
        ready: String(item.ready).toLowerCase(),
      }));
    const entry = (name: string): object => ({ name, inNamespace: true, ready: "true" });
    expect(await entries(), "the list").toEqual([entry("hello"), entry("neighbour")]);

    await cli.succeeds(["delete", "--namespace", namespace, "hello"]);

    await hello?.gone();
    expect(await entries(), "the list after the delete").toEqual([entry("neighbour")]);
  },
);

scenario(
  "cli-output-formats",
  {
    title: "describe and list give the function's URL in each format, and do not call a broken function ready",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md and func_list.md: --output",
    covers: ["describe --output", "list --output", "FUNC_OUTPUT"],
  },
  async ({ cli, registry, workloads, cluster }) => {
    const project = await registry.project();
    const workload = await workloads.deploy((await project.pushFunction()).pinned);
    const { metadata, status } = await workload.service();
    const url = String(status?.url);
    const containers = [{ image: `${project.prefix}/broken:never-pushed` }];
    const labels = { ...metadata.labels, [FUNCTION_NAME_LABEL]: "broken" };
    await cluster.create(knativeServices, {
      metadata: { name: "broken", labels },
      spec: { template: { spec: { containers } } },
    });
    await cluster.until(
      knativeServices,
      "broken",
      "fail",
      (service) => conditionOf(service, "Ready")?.status === "False",
    );
    const printed = async (line: string, env?: Record<string, string>): Promise<string> =>
      (await cli.succeeds(line.split(" "), { env })).stdout.replaceAll(url, "URL");
    const shows = (pattern: RegExp, text: string): true | string => pattern.test(text) || text;

    await table(async (row) => {
      await row("describe", true, async () => shows(/URL/, await printed("describe hello")));
      await row("describe FUNC_OUTPUT=url", "URL\n", () => printed("describe hello", { FUNC_OUTPUT: "url" }));
      await row("describe -o yaml", true, async () =>
        shows(/^name: hello$/m, await printed("describe hello -o yaml", { FUNC_OUTPUT: "url" })),
      );
      await row("list", true, async () => shows(/^hello\s.*URL/m, await printed("list")));
      await row("list -o yaml", true, async () => shows(/^[- ] url: URL$/m, await printed("list -o yaml")));
      await row("list -o json", ["broken false false", "hello true true"], async () =>
        (await listed(cli)).map((item) => `${item.name} ${item.ready} ${item.url === url}`.toLowerCase()),
      );
      // Without a revision there may be nothing to describe.
      await row("describe broken", false, async () =>
        /"ready": ?"?true/i.test((await cli.run(["describe", "broken", "-o", "json"])).stdout),
      );
    });
  },
);

scenario(
  "cli-list-only-functions",
  {
    title: "list leaves out Knative Services that are not functions",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_list.md: it lists deployed functions",
    covers: ["func list"],
  },
  async ({ cli, registry, workloads, cluster }) => {
    const { pinned } = await registry.pushFunction();
    const spec = { template: { spec: { containers: [{ image: pinned }] } } };
    await cluster.create(knativeServices, { metadata: { name: "shop" }, spec });
    await workloads.deploy(pinned);

    expect(
      (await listed(cli)).map(({ name }) => name),
      "the list",
    ).toEqual(["hello"]);
  },
);
