import { conditionOf, expect, FUNCTION_NAME_LABEL, knativeServices, suite } from "func-conformance";
import { descriptionIn, listed, refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "cli-list-empty",
  {
    title: "list prints JSON when there is nothing to list",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_list.md: --output json",
    covers: ["func list", "list --output"],
  },
  async ({ check, cli, registry, workloads }) => {
    const names = async (): Promise<unknown[]> => (await listed(cli)).map(({ name }) => name);

    await check.equal("an empty namespace", [], names);

    await workloads.deploy((await registry.pushFunction()).pinned);
    await check.equal("one function", ["hello"], names);
  },
);

scenario(
  "cli-list-runtime",
  {
    title: "list gives each function's runtime",
    level: "should",
    harm: "cosmetic",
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
    upstreamTests: [
      "e2e.TestCore_Delete",
      "knative.TestInt_List",
      "knative.TestInt_Remove",
      "functions.TestInt_Remove",
    ],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_list.md and func_delete.md",
    covers: ["func list", "func delete"],
  },
  async ({ check, cli, registry, workloads, namespace }) => {
    const { pinned } = await registry.pushFunction();
    await Promise.all(["hello", "neighbour"].map((name) => workloads.deploy(pinned, { name })));
    const entries = async (): Promise<object[]> =>
      (await listed(cli, ["-n", namespace])).map((item) => ({
        name: item.name,
        namespace: item.namespace,
        ready: String(item.ready).toLowerCase(),
      }));
    const entry = (name: string): object => ({ name, namespace, ready: "true" });
    await check.equal("list", [entry("hello"), entry("neighbour")], entries);

    await check("delete", async () => {
      await cli.succeeds(["delete", "--namespace", namespace, "hello"]);
      await workloads.get().gone();
    });

    await check("delete spares the neighbour", { after: "delete", harm: "data-loss" }, async () => {
      expect((await workloads.get("neighbour").service()).metadata.deletionTimestamp ? "being deleted" : "kept").toBe(
        "kept",
      );
    });
    await check.equal("list after the delete", [entry("neighbour")], entries, { after: ["list", "delete"] });
  },
);

scenario(
  "cli-output-formats",
  {
    title: "describe and list give the function's URL in each format, and do not call a broken function ready",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md and func_list.md: --output",
    covers: ["describe --output", "list --output", "FUNC_OUTPUT"],
  },
  async ({ check, cli, registry, workloads, cluster }) => {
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

    await check.equal("describe", true, async () => shows(/URL/, await printed("describe hello")));
    await check.equal("describe FUNC_OUTPUT=url", "URL\n", () => printed("describe hello", { FUNC_OUTPUT: "url" }));
    await check.equal("describe -o yaml", true, async () =>
      shows(/^name: hello$/m, await printed("describe hello -o yaml", { FUNC_OUTPUT: "url" })),
    );
    await check.equal("list", true, async () => shows(/^hello\s.*URL/m, await printed("list")));
    await check.equal("list -o yaml", true, async () => shows(/^[- ] url: URL$/m, await printed("list -o yaml")));
    await check.equal("list -o json", ["broken false false", "hello true true"], async () =>
      (await listed(cli)).map((item) => `${item.name} ${item.ready} ${item.url === url}`.toLowerCase()),
    );
    await check("describe broken", async () => {
      const result = await cli.run(["describe", "broken", "-o", "json"]);
      // Without a revision there may be nothing to describe.
      if (result.code !== 0) refusal(result, "a function without a revision");
      else expect(String(descriptionIn(result).ready).toLowerCase(), "ready").not.toBe("true");
    });
  },
);

scenario(
  "cli-list-only-functions",
  {
    title: "list leaves out Knative Services that are not functions",
    level: "should",
    harm: "wrong-result",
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
