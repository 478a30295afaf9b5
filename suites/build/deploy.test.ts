// A function that is built on this machine runs, with its template, its hooks and its dependencies.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  expect,
  type Fixtures,
  knativeServices,
  type SourceOptions,
  suite,
  type Workload,
  writeFiles,
} from "func-conformance";
import { localBuild } from "../shared/developer.ts";
import { isEvent } from "../shared/events.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:build"], minutes: 10 });

/** For upstream's own templates, which have to compile for every platform that the CLI builds for. */
function onEveryPlatform([args, options]: ReturnType<typeof localBuild>): ReturnType<typeof localBuild> {
  return [args, { ...options, everyPlatform: true }];
}

function executablesIn(dir: string): string[] {
  const entries = existsSync(dir) ? readdirSync(dir, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile() && statSync(join(dir, entry.name)).mode & 0o111)
    .map(({ name }) => name);
}

/** Builds and deploys a variant of the usual function. */
async function deployVariant(fixtures: Fixtures, options: SourceOptions): Promise<Workload> {
  const { cli, registry, runtime, workloads } = fixtures;
  const project = await registry.project();
  await cli.login(project);
  const cwd = await cli.directory(runtime.source({ ...options, registry: project.prefix }));
  await cli.succeeds(...localBuild(fixtures, ["deploy"], cwd));
  return workloads.get();
}

scenario(
  "deploy-new-function",
  {
    title: "A new function is built and deployed, and a second deploy serves its changed code",
    level: "must",
    eachRuntime: true,
    upstreamTests: [
      "e2e.TestCore_Deploy_Basic",
      "e2e.TestCore_Update",
      "e2e.TestMatrix_Deploy",
      "functions.TestInt_New",
      "functions.TestInt_Deploy_Defaults",
    ],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, e2e/e2e_core_test.go: TestCore_Deploy_Basic and TestCore_Update",
    covers: ["func create", "create --language", "func deploy", "--registry"],
  },
  async ({ check, cli, registry, workloads, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", runtime.name, cwd]);

    await cli.succeeds(...onEveryPlatform(localBuild({ runtime }, ["deploy", "--registry", project.prefix], cwd)));
    await check("the template answers", async () => {
      const { status, body } = await workloads.get().request();
      expect({ status, body: body.replace(/\n$/, "") }).toEqual({ status: 200, body: "OK" });
    });
    await check.equal("the CLI's notes in .func are not executable", [], () => executablesIn(join(cwd, ".func")), {
      harm: "cosmetic",
    });

    const changed = runtime.source({ reply: "changed" })[runtime.handlerFile] ?? "";
    await writeFiles(cwd, { [runtime.handlerFile]: changed });
    await check.equal("a second deploy serves the changed code", "changed", async () => {
      await cli.succeeds(...localBuild({ runtime }, ["deploy"], cwd));
      return (await workloads.get().invoke()).reply;
    });
  },
);

scenario(
  "deploy-cloudevents-template",
  {
    title: "A function from the CloudEvents template answers an event with an event",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestMatrix_Deploy"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, e2e/e2e_matrix_test.go: TestMatrix_Deploy",
    covers: ["create --template", "FUNC_REGISTRY"],
  },
  async ({ cli, registry, workloads, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", runtime.name, "--template", "cloudevents", cwd]);

    await cli.succeeds(...onEveryPlatform(localBuild({ runtime }, ["deploy"], cwd, { FUNC_REGISTRY: project.prefix })));

    const event = { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "/test", "ce-type": "test.ping" };
    const headers = { ...event, "content-type": "application/json" };
    const answer = await workloads.get().request({ method: "POST", headers, body: "{}" });
    expect(answer.status, "the answer's status").toBe(200);
    expect(isEvent(answer) ? "an event" : "no event", "the answer").toBe("an event");
  },
);

scenario(
  "deploy-lifecycle-hooks",
  {
    title: "A function's init, liveness and readiness hooks are used, and it keeps state between calls",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestCore_InstancedGoHTTP", "e2e.TestLifecycle_Hooks", "e2e.TestMatrix_Python_InstancedHTTP"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/function-templates/lifecycle.md and templates/go/http/function.go",
  },
  async (fixtures) => {
    const { check } = fixtures;
    const workload = await deployVariant(fixtures, { variant: "hooks" });

    for (const path of ["/", "/health/liveness", "/health/readiness"]) await workload.request({ path });

    const seen: Record<string, unknown> = { ...(await workload.invoke()) };
    await check.equal("the init hook", true, () => seen.started);
    await check.equal("the liveness hook", true, () => seen.askedAlive);
    await check.equal("the readiness hook", true, () => seen.askedReady);
    await check.equal("state between calls", 2, () => seen.calls);
  },
);

scenario(
  "deploy-shutdown-hook",
  {
    title: "A function's shutdown hook runs when the function is removed",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestLifecycle_Stop"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/function-templates/lifecycle.md and templates/go/http/function.go",
    needs: ["env:git-gateway"],
  },
  async (fixtures) => {
    const { git, cluster } = fixtures;
    // The hook shows itself with a request to a server that records them.
    const witness = await git.repository({});
    const reply = `${witness.url}/info/refs?service=git-upload-pack`;
    const workload = await deployVariant(fixtures, { variant: "hooks", reply });
    await workload.ready();
    expect(
      (await witness.requests()).map(({ action }) => action),
      "requests before the removal",
    ).toEqual([]);

    await cluster.delete(knativeServices, "hello");

    await witness.sees("the request of the shutdown hook", { action: "refs" });
  },
);

scenario(
  "deploy-own-dependencies",
  {
    title: "A function runs with its own dependencies",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestCore_StaticSignature", "e2e.TestMatrix_Python_StaticSignature"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/function-templates/golang.md and nodejs.md: Dependencies",
  },
  async (fixtures) => {
    const workload = await deployVariant(fixtures, { variant: "dependency" });

    expect((await workload.request()).body, "what the dependency returned").toBe("1st");
  },
);
