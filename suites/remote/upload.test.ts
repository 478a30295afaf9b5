// What a remote build is given: files, settings, and the Pods that carry them there.

import { symlink } from "node:fs/promises";
import { join } from "node:path";
import {
  errorLine,
  expect,
  type Files,
  type Fixtures,
  nodeFunction,
  type ProxiedCall,
  type SourceOptions,
  serviceAccounts,
  suite,
  writeFiles,
} from "func-conformance";
import { during, enforceRestricted, pullAccess, refusal, unmanaged } from "../shared/developer.ts";
import { untilRun } from "./until-run.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

/** A function outside git, whose developer is logged in to its registry. */
async function localFunction(
  { cli, registry, functions }: Fixtures,
  files: Files = {},
  options: SourceOptions = {},
): Promise<string> {
  const project = await registry.project();
  await cli.login(project);
  return cli.directory({ ...functions.source({ ...options, registry: project.prefix }), ...files });
}

/** A handler that answers with those of the files that it can read. */
function reporting(files: string[]): string {
  const has = '(file) => require("node:fs").existsSync(require("node:path").join(__dirname, file))';
  return `exports.handle = () => ({ body: { reply: ${JSON.stringify(files)}.filter(${has}).join() } });`;
}

/** Uploads a function with these files, each of which must or must not arrive. `link.txt` is a link to the first. */
function uploads(rules: Files, arrives: Record<string, boolean>): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const wanted = { ...arrives, "link.txt": true };
    const files = Object.fromEntries(Object.keys(arrives).map((file) => [file, "text"]));
    const cwd = await localFunction(fixtures, { ...files, ...rules, "index.js": reporting(Object.keys(wanted)) });
    await symlink(Object.keys(arrives)[0] ?? "", join(cwd, "link.txt"));

    await fixtures.cli.succeeds(["deploy", "--remote"], { cwd });

    const found = (await fixtures.workloads.get().invoke()).reply.split(",");
    for (const [file, isThere] of Object.entries(wanted)) {
      await fixtures.check.equal(file, isThere, () => found.includes(file), { harm: isThere ? "outage" : "security" });
    }
  };
}

scenario(
  "remote-upload-leaves-out",
  {
    title: "An upload leaves out .func, .git and what .gitignore and .funcignore name, and nothing else",
    level: "must",
    runtimes: ["node"],
    harm: "security",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/pipelines/tekton/pipelines_provider.go: sourcesAsTarStream",
    covers: [".funcignore", ".gitignore"],
  },
  uploads(
    { ".gitignore": "node_modules\n*.log\n", ".funcignore": "# Not for the image.\n/notes\n*.pem\n" },
    {
      "data/deep/kept.txt": true,
      "data/notes/kept.txt": true,
      ".well-known/kept.txt": true,
      ".func/state.txt": false,
      ".git/state.txt": false,
      "data/debug.log": false,
      "notes/draft.txt": false,
      "data/key.pem": false,
    },
  ),
);

scenario(
  "remote-upload-nested-gitignore",
  {
    title: "An upload leaves out what a .gitignore in a subdirectory names",
    level: "should",
    runtimes: ["node"],
    harm: "security",
    basis: "advice",
    source: "What git keeps out of the repository, such as a key, then stays out of the image too",
  },
  uploads({ "config/.gitignore": "local.json\n" }, { "local.json": true, "config/local.json": false }),
);

scenario(
  "remote-upload-keeps-flags",
  {
    title: "The flags of a deploy that uploads its source reach the Service",
    level: "must",
    harm: "wrong-result",
    basis: "expected",
    source: "Fixed in knative/func v1.23, cmd/deploy.go; cmd/deploy_test.go: TestDeploy_ImagePullSecretRemote",
    covers: ["--env", "--service-account", "--domain"],
  },
  async (fixtures) => {
    const { check, cli, cluster, registry, workloads, environment } = fixtures;
    // The names of a pipeline's objects must not outgrow their limit with it.
    const name = "a-function-with-a-name-that-is-fairly-long";
    const cwd = await localFunction(fixtures, {}, { name });
    await cluster.create(serviceAccounts, { metadata: { name: "runner" } });
    const pull = environment.has("cli:pull-secret") ? await pullAccess(fixtures, await registry.project()) : [];
    const flags = ["--env", "TEST_FLAG=1", "--service-account", "runner", "--domain", "example.com", ...pull];

    await cli.succeeds(["deploy", "--remote", ...flags], { cwd });

    const { metadata, spec } = await workloads.get(name).service();
    const { serviceAccountName, imagePullSecrets } = spec.template.spec;
    await check.equal("--env", { TEST_FLAG: "1" }, async () => (await workloads.get(name).invoke()).env);
    await check.equal("--service-account", "runner", () => serviceAccountName);
    await check.equal("--domain", "example.com", () => metadata.labels?.["func.domain"]);
    await check.equal("--image-pull-secret", pull[1], () => imagePullSecrets?.[0]?.name, {
      needs: ["cli:pull-secret"],
    });
  },
);

scenario(
  "remote-build-variables",
  {
    title: "buildEnvs reach the build on the cluster, from func.yaml and from the shell, and not the running function",
    level: "should",
    runtimes: ["node"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_yaml.md: buildEnvs",
    covers: ["func.yaml build.buildEnvs"],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const buildEnvs = [
      { name: "TEST_PLAIN", value: "a b" },
      { name: "TEST_SHELL", value: "{{ env:GREETING }}" },
    ];
    const source = nodeFunction({ variant: "dependency" });
    const manifest = JSON.parse(source["package.json"] ?? "");
    const files = {
      "package.json": JSON.stringify({ ...manifest, scripts: { ...manifest.scripts, postinstall: "node note.js" } }),
      "note.js": `const { TEST_PLAIN, TEST_SHELL } = process.env;
require("node:fs").writeFileSync("noted.json", JSON.stringify({ TEST_PLAIN, TEST_SHELL }));`,
      "index.js": `exports.handle = () => ({
  body: { env: require("./noted.json"), reply: process.env.TEST_PLAIN ?? "unset" },
});`,
    };
    const cwd = await localFunction(fixtures, files, { variant: "dependency", funcYaml: { build: { buildEnvs } } });

    await fixtures.cli.succeeds(["deploy", "--remote"], { cwd, env: { GREETING: "from the shell" } });

    const { env, reply } = await fixtures.workloads.get().invoke();
    await check.equal("a value", "a b", () => env.TEST_PLAIN);
    await check.equal("env:GREETING", "from the shell", () => env.TEST_SHELL);
    await check.equal("at run time", "unset", () => reply, { harm: "security" });
  },
);

for (const runtime of ["go", "python"] as const) {
  scenario(
    `remote-build-variables-${runtime}`,
    {
      title: `buildEnvs are in the PipelineRun of a ${runtime} function, with either builder`,
      level: "should",
      runtimes: [runtime],
      basis: "documented",
      source: "knative/func v1.22.2, docs/reference/func_yaml.md: buildEnvs",
    },
    async (fixtures) => {
      const build = { buildEnvs: [{ name: "TEST_PLAIN", value: "a b" }] };
      for (const builder of ["pack", "s2i"]) {
        await fixtures.check.equal(builder, true, async () => {
          const cwd = await localFunction(fixtures, {}, { name: `with-${builder}`, funcYaml: { build } });
          const args = ["--builder", builder];
          return untilRun(fixtures, { args, cwd }, ({ spec }) => JSON.stringify(spec).includes("TEST_PLAIN=a b"));
        });
      }
    },
  );

  scenario(
    `remote-upload-again-s2i-${runtime}`,
    {
      title: `A ${runtime} function can be uploaded for s2i again, over the scaffolding that its first build left`,
      level: "must",
      runtimes: [runtime],
      // Embedded's node ignores who owns a file.
      needs: ["env:any-image"],
      harm: "outage",
      basis: "documented",
      source: "knative/func v1.22.2, docs/reference/func_deploy.md: Remote",
    },
    async (fixtures) => {
      const { check, cli } = fixtures;
      const cwd = await localFunction(fixtures, {}, { funcYaml: { build: { builder: "s2i" } } });
      await cli.succeeds(["deploy", "--remote"], { cwd });

      await writeFiles(cwd, { "second.txt": "" });
      await check("a second deploy", () => cli.succeeds(["deploy", "--remote"], { cwd }));
    },
  );
}

scenario(
  "remote-git-submodule",
  {
    title: "A build from git has the files of a submodule, or is refused with the submodule's name",
    level: "should",
    runtimes: ["node"],
    harm: "outage",
    basis: "expected",
    source: "A function that is built without part of its source starts, and fails only when it is called",
  },
  async (fixtures) => {
    const { cli, git, functions } = fixtures;
    const [library, hello] = await Promise.all([git.repository({ "shared.txt": "text" }), functions.published()]);
    const { repository, project, workload } = hello;
    await repository.git("submodule", "--quiet", "add", library.url, "common-code");
    await repository.commit({ "index.js": reporting(["common-code/shared.txt"]) });
    await cli.login(project);

    const result = await cli.run(
      ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), ...unmanaged(fixtures)],
      {
        cwd: await repository.checkout(),
      },
    );

    if (result.code === 0) expect((await workload.invoke()).reply, "the files").toBe("common-code/shared.txt");
    else expect(errorLine(refusal(result, "a submodule")), "the error").toContain("common-code");
  },
);

scenario(
  "remote-upload-restricted-profile",
  {
    title: "The source is uploaded and the build is ordered in a namespace that enforces the restricted profile",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "Fixed in knative/func v1.22, pkg/k8s/security_context.go: the upload's Pod was refused there",
  },
  async (fixtures) => {
    await enforceRestricted(fixtures);

    // Whether Tekton's own Pods are then admitted depends on how Tekton is set up.
    await untilRun(fixtures, { cwd: await localFunction(fixtures) }, () => {});
  },
);

scenario(
  "remote-upload-cut-watch",
  {
    title: "A deploy ends, and does not hang, when its watches are cut during the upload or the build",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "No hang: fixed in knative/func v1.23, pkg/k8s/persistent_volumes.go",
  },
  async (fixtures) => {
    const { cli, cluster, timeline, workloads } = fixtures;
    const proxy = await cluster.proxy();
    const started = await cli.start(["deploy", "--remote"], {
      cwd: await localFunction(fixtures),
      access: proxy.access,
    });
    const isUnderWay = ({ verb, resource }: ProxiedCall): boolean =>
      resource === "pods/attach" || (verb === "watch" && resource === "pipelineruns");
    await during(
      started,
      timeline.waitFor("an upload or a build", () => proxy.sees(isUnderWay)),
    );

    proxy.suspendWatches();
    proxy.resumeWatches();

    const result = await started.finished;
    if (result.code === 0) expect((await workloads.get().invoke()).reply, "the answer").toBe("v1");
    else refusal(result, "a watch that was cut");
  },
);
