import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import {
  expect,
  type Fixtures,
  knativeServices,
  type SourceOptions,
  suite,
  type Workload,
  writeFiles,
} from "func-conformance";
import { COMMIT_LABEL, labelsOf, localBuild, MIDDLEWARE_LABEL, unmanaged } from "./developer.ts";

const scenario = suite("deploy", { operator: "none", needs: ["cli:build"], minutes: 10 });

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
  { title: "A new function is built and deployed, and a second deploy serves its changed code", level: "must" },
  async ({ cli, registry, workloads, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", runtime.name, cwd]);

    await cli.succeeds(...localBuild({ runtime }, ["deploy", "--registry", project.prefix], cwd));
    expect(await workloads.get().request()).toMatchObject({ status: 200, body: expect.stringMatching(/^OK\n?$/) });

    const changed = runtime.source({ reply: "changed" })[runtime.handlerFile] ?? "";
    await writeFiles(cwd, { [runtime.handlerFile]: changed });
    await cli.succeeds(...localBuild({ runtime }, ["deploy"], cwd));
    expect((await workloads.get().invoke()).reply, "the answer after the second deploy").toBe("changed");
  },
);

scenario(
  "deploy-cloudevents-template",
  { title: "A function from the CloudEvents template answers an event with an event", level: "must" },
  async ({ cli, registry, workloads, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", runtime.name, "--template", "cloudevents", cwd]);

    await cli.succeeds(...localBuild({ runtime }, ["deploy"], cwd, { FUNC_REGISTRY: project.prefix }));

    const event = { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "/test", "ce-type": "test.ping" };
    const headers = { ...event, "content-type": "application/json" };
    const answer = await workloads.get().request({ method: "POST", headers, body: "{}" });
    expect(answer.status).toBe(200);
    expect(answer.headers["ce-type"], "the type of the answering event").toBeDefined();
  },
);

scenario(
  "deploy-lifecycle-hooks",
  {
    title: "A function's init, liveness and readiness hooks are used, and it keeps state between calls",
    level: "must",
  },
  async (fixtures) => {
    const workload = await deployVariant(fixtures, { variant: "hooks" });

    for (const path of ["/", "/health/liveness", "/health/readiness"]) await workload.request({ path });

    expect(await workload.invoke()).toEqual({ started: true, askedAlive: true, askedReady: true, calls: 2 });
  },
);

scenario(
  "deploy-shutdown-hook",
  { title: "A function's shutdown hook runs when the function is removed", level: "must", needs: ["env:git-gateway"] },
  async (fixtures) => {
    const { git, cluster } = fixtures;
    // The hook shows itself with a request to a server that records them.
    const witness = await git.repository({});
    await deployVariant(fixtures, { variant: "hooks", reply: `${witness.url}/info/refs?service=git-upload-pack` });
    expect(await witness.requests(), "requests before the removal").toEqual([]);

    await cluster.delete(knativeServices, "hello");

    await witness.sees("the request of the shutdown hook", { action: "refs" });
  },
);

scenario(
  "deploy-own-dependencies",
  { title: "A function that is a bare handler runs with its own dependencies", level: "must" },
  async (fixtures) => {
    const workload = await deployVariant(fixtures, { variant: "dependency" });

    expect((await workload.request()).body, "what the dependency returned").toBe("1st");
  },
);

scenario(
  "build-labels-are-true",
  { title: "An image's labels name the middleware that really runs, and the commit of the checkout", level: "should" },
  async (fixtures) => {
    const { cli, functions, runtime } = fixtures;
    const { project, repository, workload } = await functions.published({
      runtime: runtime.name,
      variant: "older-middleware",
    });
    await cli.login(project);

    await cli.succeeds(...localBuild(fixtures, ["deploy", ...unmanaged(fixtures)], await repository.checkout()));

    const labels = await labelsOf(project, await workload.image());
    expect(labels[MIDDLEWARE_LABEL], "the middleware label").toBe((await workload.invoke()).middleware);
    expect(labels[COMMIT_LABEL], "the commit label").toBe(repository.head.slice(0, 7));
  },
);

scenario(
  "build-leaves-out-ignored-files",
  { title: "A file that .funcignore names is not in the image", level: "must" },
  async ({ cli, registry, environment, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const files = { ".funcignore": "private.txt\n", "private.txt": "MARK-IGNORED", "public.txt": "MARK-SHIPPED" };
    const cwd = await cli.directory({ ...runtime.source({ registry: project.prefix }), ...files });

    await cli.succeeds(...localBuild({ runtime }, ["build", "--push"], cwd));

    const base = new Set((await project.inspect(environment.images.node)).layers.map(({ digest }) => digest));
    const marks: string[] = [];
    for (const layer of (await project.inspect(`${project.prefix}/hello:latest`)).layers) {
      const content = base.has(layer.digest) ? Buffer.alloc(0) : gunzipSync(await buffer(await layer.open()));
      marks.push(...["MARK-IGNORED", "MARK-SHIPPED"].filter((mark) => content.includes(mark)));
    }
    expect(marks, "the files in the image").toEqual(["MARK-SHIPPED"]);
  },
);
