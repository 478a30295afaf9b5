// What invoke sends, and what it makes of the answer.
import { writeFile } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { type CheckOptions, type CliResult, expect, type Fixtures, nodeFunction, suite } from "func-conformance";
import { REFUSED, refusal, refused } from "../shared/developer.ts";
import { serve } from "./server.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });
const PICTURE = "\x89PNG\r\n\xff";

interface Received extends IncomingHttpHeaders {
  method?: string;
  body?: string;
}

/** A server that fails for the body `fail`. */
async function target(fixtures: Fixtures): Promise<{ url: string; received: Received[] }> {
  const received: Received[] = [];
  const host = await serve(fixtures, async (request, response) => {
    // Latin-1 shows each byte as it came.
    const body = (await buffer(request).catch(() => Buffer.of())).toString("latin1");
    received.push({ ...request.headers, method: request.method, body });
    response.writeHead(body === "fail" ? 500 : 200).end();
  });
  return { url: `http://${host}/`, received };
}

scenario(
  "cli-invoke-options",
  {
    title:
      "invoke sends what its flags, their variables and func.yaml say, and verifies a certificate unless told not to",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_invoke.md",
    covers: [
      ...["target", "format", "id", "source", "type", "data", "file", "content-type", "request-type", "insecure"].map(
        (flag) => `invoke --${flag}`,
      ),
      ...["TARGET", "FORMAT", "ID", "SOURCE", "TYPE", "DATA", "FILE", "CONTENT_TYPE", "REQUEST_TYPE", "INSECURE"].map(
        (name) => `FUNC_${name}`,
      ),
      ...["invoke --extension", "FUNC_EXTENSION", "func.yaml invoke"],
    ],
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    const { url, received } = await target(fixtures);
    const cwd = await cli.directory({
      ...nodeFunction({ funcYaml: { invoke: "cloudevent" } }),
      "body.txt": "from a file",
    });
    const file = join(cwd, "body.txt");
    const picture = join(cwd, "picture.png");
    await writeFile(picture, PICTURE, "latin1");
    const invoke = (args: string[], env = {}): Promise<CliResult> =>
      cli.run(["invoke", ...args], { cwd, env: { FUNC_TARGET: url, ...env } });
    const event = (from: string): Received => ({
      ...{ "ce-id": from, "ce-source": `/${from}`, "ce-type": `test.${from}` },
      ...{ "content-type": `text/${from}`, body: from, method: "POST" },
    });
    const variables = {
      ...{ FUNC_ID: "variable", FUNC_SOURCE: "/variable", FUNC_TYPE: "test.variable" },
      ...{ FUNC_CONTENT_TYPE: "text/variable", FUNC_DATA: "variable" },
    };
    const flags = ["--id=flag", "--source=/flag", "--type=test.flag", "--content-type=text/flag", "--data=flag"];
    const plainGet = { FUNC_FORMAT: "http", FUNC_REQUEST_TYPE: "GET" };
    const cases: Record<string, [Received, string[], object?]> = {
      variables: [event("variable"), [], variables],
      flags: [event("flag"), [...flags, "--format=cloudevent", "--request-type=POST"], { ...variables, ...plainGet }],
      "--file": [
        { body: "from a file", "content-type": "application/json" },
        ["--format=http", "--data=no", `--file=${file}`],
      ],
      "a binary file": [{ body: PICTURE }, ["--format=http", "--content-type=image/png", `--file=${picture}`]],
      FUNC_FILE: [{ body: "from a file" }, [], { FUNC_FILE: file, FUNC_CONTENT_TYPE: "text/plain" }],
      GET: [{ method: "GET", "ce-type": undefined }, [], plainGet],
    };
    const extension = { FUNC_EXTENSION: "team=variable" };
    const withExtensions: typeof cases = {
      FUNC_EXTENSION: [{ "ce-team": "variable" }, [], extension],
      "--extension": [{ "ce-team": "a=b" }, ["--extension=team=a=b"], extension],
    };
    const checkSent = async (those: typeof cases, options?: CheckOptions): Promise<void> => {
      for (const [name, [wanted, args, env]] of Object.entries(those)) {
        const sent = async (): Promise<object[]> => {
          received.length = 0;
          await invoke(args, env);
          return received.map((seen) => Object.fromEntries(Object.keys(wanted).map((key) => [key, seen[key]])));
        };
        await check.equal(name, [wanted], sent, options);
      }
    };
    // Any server with a certificate that nobody trusts will do.
    const untrusted = await cluster.proxy();
    const { server } = untrusted.access({ server: "", user: { token: "" } });
    const outcome = async (args: string[], env?: object): Promise<string> => {
      const before = untrusted.calls.length;
      const result = await invoke([`--target=${server}/version`, ...args], { ...plainGet, ...env });
      return untrusted.calls.length > before ? "sent" : refused(result);
    };
    const extensions: CheckOptions = { needs: ["cli:event-extensions"] };

    await checkSent(cases);
    await checkSent(withExtensions, extensions);
    await check.equal("--extension=team", REFUSED, async () => refused(await invoke(["--extension=team"])), extensions);
    await check.equal("--request-type=PATCH", REFUSED, async () => refused(await invoke(["--request-type=PATCH"])));
    await check.equal("untrusted", REFUSED, () => outcome([]), { harm: "security" });
    await check.equal("--insecure", "sent", () => outcome(["--insecure"]));
    await check.equal("FUNC_INSECURE", "sent", () => outcome([], { FUNC_INSECURE: "true" }));
  },
);

scenario(
  "cli-invoke-event-fails",
  {
    title: "invoke fails when a CloudEvent is answered with an error status, as it does for a request",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "A command whose work failed exits with an error",
  },
  async (fixtures) => {
    const { cli } = fixtures;
    const { url, received } = await target(fixtures);
    const args = [
      "invoke",
      "--target",
      url,
      "--format",
      "cloudevent",
      "--content-type",
      "text/plain",
      "--data",
      "fail",
    ];

    const result = await cli.run(args, { cwd: await cli.directory(nodeFunction()) });

    expect(received[0]?.body, "what was sent").toBe("fail");
    refusal(result, "an event that was answered with status 500");
  },
);

// Answers with what it was sent, and with an event if that was one.
const ECHO = `process.on("SIGTERM", () => process.exit());
require("node:http").createServer(async (request, response) => {
  const body = await require("node:stream/consumers").text(request);
  const type = request.headers["ce-type"];
  const event = type && { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "echo", "ce-type": "echo" };
  response.writeHead({ fail: 500, missing: 404 }[body] ?? 200, { "content-type": "text/plain", ...event });
  response.end([request.method, type ?? "no-event", body].join(" "));
}).listen(process.env.PORT);`;

scenario(
  "cli-invoke",
  {
    title: "invoke sends a request or a CloudEvent, prints the answer, and fails on an error status",
    level: "must",
    upstreamTests: ["e2e.TestCore_Invoke", "functions.TestInt_Invoke_ClientToService"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_invoke.md",
    needs: ["env:direct-url"],
    covers: ["func invoke", "invoke --data", "invoke --format", "invoke --type"],
  },
  async ({ check, cli, registry, workloads, namespace }) => {
    const config = { WorkingDir: "/app", Entrypoint: ["node", "echo.js"] };
    const project = await registry.project();
    const { pinned } = await project.pushImage("hello", { files: { "app/echo.js": ECHO }, config });
    await workloads.deploy(pinned);
    const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace } } }));
    const invoke = ["invoke", "--target", "remote", "--content-type", "text/plain", "--data"];

    await check("the answer to a request", async () => {
      expect((await cli.succeeds([...invoke, "ping"], { cwd })).stdout).toContain("POST no-event ping");
    });
    await check("the answer to an event", async () => {
      const event = [...invoke, "ping", "--format", "cloudevent", "--type", "test.ping"];
      expect((await cli.succeeds(event, { cwd })).stdout).toContain("POST test.ping ping");
    });
    await check("an error status fails it", async () =>
      refusal(await cli.run([...invoke, "fail"], { cwd }), "an answer with status 500"),
    );
    await check("a client's error fails it", async () =>
      refusal(await cli.run([...invoke, "missing"], { cwd }), "an answer with status 404"),
    );
  },
);
