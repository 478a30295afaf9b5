import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, type Files, type Fixtures, knativeServices, nodeFunction, suite, writeFiles } from "func-conformance";
import { COMMIT_LABEL, labelsOf, MIDDLEWARE_LABEL } from "./developer.ts";

const scenario = suite("deploy", { operator: "none", needs: ["cli:build"] });

const HOOKS = `let started = false, calls = 0;
module.exports = {
  init: () => { started = true; },
  liveness: () => "alive",
  readiness: () => "ready",
  handle: () => "started " + started + ", call " + ++calls,
};`;

/** Deploys the usual function with some files changed. */
async function deployWith({ cli, registry }: Pick<Fixtures, "cli" | "registry">, files: Files): Promise<void> {
  const project = await registry.project();
  await cli.login(project);
  const cwd = await cli.directory({ ...nodeFunction({ registry: project.prefix }), ...files });
  await cli.succeeds(["deploy"], { cwd, silenceSeconds: 60 });
}

scenario(
  "deploy-new-function",
  { title: "A new function is built and deployed, and a second deploy serves its changed code", level: "must" },
  async ({ cli, registry, workloads }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", "node", cwd]);

    await cli.succeeds(["deploy", "--registry", project.prefix], { cwd });
    expect(await workloads.get().request()).toMatchObject({ status: 200, body: "OK" });

    await writeFiles(cwd, { "index.js": 'exports.handle = () => "changed";' });
    await cli.succeeds(["deploy"], { cwd });
    expect((await workloads.get().request()).body, "the answer after the second deploy").toBe("changed");
  },
);

scenario(
  "deploy-cloudevents-template",
  { title: "A function from the CloudEvents template answers an event with an event", level: "must" },
  async ({ cli, registry, workloads }) => {
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");
    await cli.succeeds(["create", "--language", "node", "--template", "cloudevents", cwd]);

    await cli.succeeds(["deploy"], { cwd, env: { FUNC_REGISTRY: project.prefix } });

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
  async ({ cli, registry, workloads }) => {
    await deployWith({ cli, registry }, { "index.js": HOOKS });

    const answers: string[] = [];
    for (const path of ["/", "/", "/health/liveness", "/health/readiness"]) {
      answers.push((await workloads.get().request({ path })).body);
    }
    expect(answers).toEqual(["started true, call 1", "started true, call 2", "alive", "ready"]);
  },
);

scenario(
  "deploy-shutdown-hook",
  { title: "A function's shutdown hook runs when the function is removed", level: "must", needs: ["env:git-gateway"] },
  async ({ cli, registry, git, cluster }) => {
    // The hook shows itself with a request to a server that records them.
    const witness = await git.repository({});
    const shutdown = `() => fetch(${JSON.stringify(`${witness.url}/info/refs?service=git-upload-pack`)})`;
    await deployWith(
      { cli, registry },
      { "index.js": `module.exports = { handle: () => "OK", shutdown: ${shutdown} };` },
    );
    expect(await witness.requests(), "requests before the removal").toEqual([]);

    await cluster.delete(knativeServices, "hello");

    await witness.sees("the request of the shutdown hook", { action: "refs" });
  },
);

scenario(
  "deploy-own-dependencies",
  { title: "A function that is a bare handler runs with its own npm dependencies", level: "must" },
  async ({ cli, registry, workloads }) => {
    const manifest = JSON.parse(nodeFunction()["package.json"] ?? "");
    const dependencies = { ...manifest.dependencies, greeting: "file:vendor/greeting" };
    await deployWith(
      { cli, registry },
      {
        "package.json": JSON.stringify({ ...manifest, dependencies }),
        "vendor/greeting/package.json": '{"name": "greeting", "version": "1.0.0"}',
        "vendor/greeting/index.js": 'module.exports = "from a dependency";',
        "index.js": 'module.exports = () => require("greeting");',
      },
    );

    expect((await workloads.get().request()).body).toBe("from a dependency");
  },
);

scenario(
  "build-labels-are-true",
  { title: "An image's labels name the middleware that really runs, and the commit of the checkout", level: "should" },
  async ({ cli, functions, middleware }) => {
    const { project, repository, workload, source } = await functions.published();
    const manifest = {
      ...JSON.parse(source({})["package.json"] ?? ""),
      dependencies: { "faas-js-runtime": middleware.previous },
    };
    const commit = await repository.commit({ "package.json": JSON.stringify(manifest) });
    await cli.login(project);

    await cli.succeeds(["deploy", "--management-disabled"], { cwd: await repository.checkout() });

    const labels = await labelsOf(project, await workload.image());
    expect(labels[MIDDLEWARE_LABEL], "the middleware label").toBe((await workload.invoke()).middleware);
    expect(labels[COMMIT_LABEL], "the commit label").toBe(commit.slice(0, 7));
  },
);

scenario(
  "build-leaves-out-ignored-files",
  { title: "A file that .funcignore names is not in the image", level: "must" },
  async ({ cli, registry, environment }) => {
    const project = await registry.project();
    await cli.login(project);
    const files = { ".funcignore": "private.txt\n", "private.txt": "MARK-IGNORED", "public.txt": "MARK-SHIPPED" };
    const cwd = await cli.directory({ ...nodeFunction({ registry: project.prefix }), ...files });

    await cli.succeeds(["build", "--push"], { cwd });

    const base = new Set((await project.inspect(environment.images.node)).layers.map(({ digest }) => digest));
    const marks: string[] = [];
    for (const layer of (await project.inspect(`${project.prefix}/hello:latest`)).layers) {
      const content = base.has(layer.digest) ? Buffer.alloc(0) : gunzipSync(await buffer(await layer.open()));
      marks.push(...["MARK-IGNORED", "MARK-SHIPPED"].filter((mark) => content.includes(mark)));
    }
    expect(marks, "the files in the image").toEqual(["MARK-SHIPPED"]);
  },
);
