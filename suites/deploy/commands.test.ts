import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { type CliResult, expect, Failure, type Fixtures, nodeFunction, suite } from "func-conformance";
import { fileText, funcYamlText, refusal } from "./developer.ts";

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

interface Listed {
  name?: string;
  namespace?: string;
  runtime?: string;
  ready?: string;
}

/** What `list` prints, in the order of the names. */
async function listed(cli: Fixtures["cli"], ...flags: string[]): Promise<Listed[]> {
  const result = await cli.succeeds(["list", ...flags, "-o", "json"]);
  // Go writes a list that was never filled as null.
  const items = result.json<Listed[] | null>() ?? [];
  if (!Array.isArray(items)) throw new Failure("func list printed no list.", { wanted: "a list", seen: result.stdout });
  return items.map((item) => ({ ...item })).sort((a, b) => String(a.name).localeCompare(String(b.name)));
}

scenario(
  "cli-create",
  {
    title: "create makes a function, and refuses a directory that holds other work",
    level: "must",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_create.md; pkg/functions/client_test.go: TestClient_New_NonemptyAborts",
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
  "cli-version-json",
  {
    title: "version names the latest middleware, in JSON and with nothing else",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_version.md; func-operator v0.3.2, internal/funccli/manager.go",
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
  },
  async ({ cli, registry, workloads, namespace }) => {
    const { pinned } = await registry.pushFunction();
    const [hello] = await Promise.all(["hello", "neighbour"].map((name) => workloads.deploy(pinned, { name })));
    const entries = async (): Promise<object[]> =>
      (await listed(cli, "-n", namespace)).map((item) => ({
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
