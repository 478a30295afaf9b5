import { readdir } from "node:fs/promises";
import { join } from "node:path";
import {
  type CliResult,
  conditionOf,
  expect,
  FUNCTION_NAME_LABEL,
  knativeServices,
  nodeFunction,
  suite,
} from "func-conformance";
import { failUpdate } from "../failed-update.ts";
import { fileText, funcYamlText, listed, refusal } from "./developer.ts";
import { table } from "./table.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

// Answers with what it was sent, and with an event if that was one.
const ECHO = `process.on("SIGTERM", () => process.exit());
require("node:http").createServer(async (request, response) => {
  const body = await require("node:stream/consumers").text(request);
  const type = request.headers["ce-type"];
  const event = type && { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "echo", "ce-type": "echo" };
  response.writeHead(body === "fail" ? 500 : 200, { "content-type": "text/plain", ...event });
  response.end([request.method, type ?? "no-event", body].join(" "));
}).listen(process.env.PORT);`;

/** Operators parse stdout and stderr together. */
function onlyJson<T>(result: CliResult): T {
  expect(result.stderr, "what was printed beside the JSON").toBe("");
  return result.json<T>();
}

scenario(
  "cli-create",
  {
    title: "create makes a function, and refuses a directory that holds other work",
    level: "must",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_create.md; pkg/functions/client_test.go: TestClient_New_NonemptyAborts",
    covers: ["func create", "create --language", "create --template"],
  },
  async ({ cli }) => {
    const cwd = await cli.directory({ "taken/index.js": "my own work" });

    await cli.succeeds(["create", "--language", "node", "--template", "cloudevents", "hello"], { cwd });
    const again = await cli.run(["create", "--language", "node", "hello"], { cwd });
    const taken = await cli.run(["create", "--language", "node", "taken"], { cwd });

    expect(await cli.funcYaml(join(cwd, "hello"))).toMatchObject({
      name: "hello",
      runtime: "node",
      invoke: "cloudevent",
    });
    expect(await readdir(join(cwd, "hello"))).toEqual(expect.arrayContaining(["index.js", "package.json"]));
    expect(await fileText(cwd, "taken/index.js"), "the file that was there").toBe("my own work");
    refusal(again, "a directory with a function");
    refusal(taken, "a directory with other files");
  },
);

scenario(
  "cli-create-keeps-ignore-rules",
  {
    title: "create keeps the rules of a .gitignore that is already there",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/client_test.go: an existing .gitignore is modified, not overwritten",
  },
  async ({ cli }) => {
    const cwd = await cli.directory({ "hello/.gitignore": "my-own-rule\n" });

    await cli.succeeds(["create", "--language", "node", "hello"], { cwd });

    expect(await cli.funcYaml(join(cwd, "hello"))).toMatchObject({ name: "hello" });
    const rules = (await fileText(cwd, "hello/.gitignore")).split("\n");
    expect(rules.includes("my-own-rule"), "the .gitignore that was there kept its rule").toBe(true);
  },
);

scenario(
  "cli-version-json",
  {
    title: "version names the latest middleware, in JSON and with nothing else",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_version.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func version", "version --output"],
  },
  async ({ cli }) => {
    const version = expect.stringMatching(/^v?\d+\.\d+\.\d+/);

    const result = await cli.succeeds(["version", "-v", "-o", "json"]);

    expect(onlyJson(result)).toMatchObject({ middlewareVersions: { node: { http: version, cloudevent: version } } });
  },
);

scenario(
  "cli-describe",
  {
    title: "describe gives the route, image, middleware and commit, in JSON and with nothing else",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func describe", "describe --output"],
  },
  async ({ cli, functions, namespace }) => {
    const { workload, digest, repository } = await functions.deployed({ middleware: "1.2.3" });

    const result = await cli.succeeds(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(onlyJson(result)).toMatchObject({
      name: "hello",
      namespace,
      Route: (await workload.service()).status?.url,
      image: expect.stringContaining(digest),
      middleware: { version: "1.2.3" },
      revision: repository.head.slice(0, 7),
      ready: "true",
    });
  },
);

scenario(
  "cli-describe-not-deployed",
  {
    title: "describe fails for a function that is not deployed, in the words that operators look for",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, internal/funccli/manager.go: the words that mean not deployed",
  },
  async ({ cli, namespace }) => {
    const result = await cli.run(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(refusal(result, "a function that is not deployed")).toMatch(/not found|no describe function/);
  },
);

scenario(
  "cli-describe-private-image",
  {
    title: "describe reads the middleware of a private image with the Service's pull Secret",
    level: "should",
    basis: "advice",
    source: "Without the version, an operator cannot tell whether a private image needs a rebuild",
    needs: ["env:registry-gateway"],
  },
  async ({ cli, functions, namespace }) => {
    await functions.deployed({ middleware: "1.2.3", registry: { private: true } });

    const result = await cli.succeeds(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(result.json<{ middleware?: { version?: string } } | null>()?.middleware?.version, "the middleware").toBe(
      "1.2.3",
    );
  },
);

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
  "cli-invoke",
  {
    title: "invoke sends a request or a CloudEvent, prints the answer, and fails on an error status",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_invoke.md",
    needs: ["env:direct-url"],
    covers: ["func invoke", "invoke --data", "invoke --format", "invoke --type"],
  },
  async ({ cli, registry, workloads, namespace }) => {
    const config = { WorkingDir: "/app", Entrypoint: ["node", "echo.js"] };
    const project = await registry.project();
    const { pinned } = await project.pushImage("hello", { files: { "app/echo.js": ECHO }, config });
    await workloads.deploy(pinned);
    const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace } } }));
    const invoke = ["invoke", "--target", "remote", "--content-type", "text/plain", "--data"];

    const request = await cli.succeeds([...invoke, "ping"], { cwd });
    const event = await cli.succeeds([...invoke, "ping", "--format", "cloudevent", "--type", "test.ping"], { cwd });
    const failed = await cli.run([...invoke, "fail"], { cwd });

    expect(request.stdout).toContain("POST no-event ping");
    expect(event.stdout).toContain("POST test.ping ping");
    refusal(failed, "an answer with status 500");
  },
);

scenario(
  "cli-invalid-func-yaml",
  {
    title: "A func.yaml with an invalid specVersion gives an error that names the key or its value",
    level: "should",
    basis: "expected",
    source: "A mistake in a file that users edit gives an error that points to it, and no panic",
  },
  async ({ cli }) => {
    const files = nodeFunction({ funcYaml: { specVersion: "newest" } });
    const cwd = await cli.directory(files);

    const result = await cli.run(["describe"], { cwd });

    expect(refusal(result, "an invalid specVersion")).toMatch(/specVersion|newest/i);
    expect(await funcYamlText(cwd)).toBe(files["func.yaml"]);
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

scenario(
  "cli-describe-failed-update",
  {
    title: "After an update that failed, describe speaks of the revision that still serves",
    level: "should",
    basis: "advice",
    source: "An operator that is told of the broken revision takes a function for updated while the old one answers",
  },
  async ({ cli, functions, cluster }) => {
    const { project, digest } = await functions.deployed({ middleware: "1.2.3" });
    const { pinned: image } = await project.pushFunction({ middleware: "4.5.6" });
    await failUpdate({ cluster }, image);

    const described = (await cli.succeeds(["describe", "-o", "json", "hello"])).json<{ image?: string }>();

    expect(described.image?.endsWith(digest), "the image is the one that serves").toBe(true);
  },
);
