// Builds on the cluster from a git repository.
import { join } from "node:path";
import { configMaps, errorLine, expect, type Fixtures, intentOf, serviceAccounts, suite } from "func-conformance";
import { COMMIT_LABEL, commitNamed, funcYamlText, labelsOf, refusal, unmanaged } from "../shared/developer.ts";
import { REPEATABLE } from "./repeatable.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

/** Builds a branch that differs from the default one, from a checkout of it. */
function buildsBranch(branch: string, dir?: string): (fixtures: Fixtures) => Promise<void> {
  return async ({ cli, functions, environment }) => {
    const { project, repository, workload, source } = await functions.published({ dir });
    await repository.commit(source({ reply: "the branch" }), { branch });
    await cli.login(project);
    const cwd = join(await repository.checkout(branch), dir ?? ".");
    const from = cli.gitFlags({ url: repository.url, ref: branch, dir });

    await cli.succeeds(["deploy", "--remote", ...from, ...unmanaged({ environment })], { cwd });

    expect((await workload.invoke()).reply, "the answer").toBe("the branch");
  };
}

scenario(
  "remote-git",
  {
    title: "A branch and a subdirectory of a repository are built on the cluster",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestRemote_Source", "e2e.TestRemote_Ref", "e2e.TestRemote_Dir"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --git-url, --git-branch and --git-dir",
    covers: ["--git-branch", "--git-dir"],
  },
  buildsBranch("feature/x", "functions/hello"),
);

scenario(
  "remote-git-numeric-branch",
  {
    title: "A branch whose name looks like a number is built on the cluster",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "A branch's name is text, and release branches are often named like 1.10",
  },
  // Unquoted, YAML reads this name as the number 1.1.
  buildsBranch("1.10"),
);

scenario(
  "remote-git-again",
  {
    title: "A second build from git serves the repository's new commit",
    level: "must",
    harm: "outage",
    basis: "expected",
    source: "A function can be deployed again in the way that it was deployed first",
  },
  async ({ cli, functions, environment }) => {
    const { project, repository, workload, source } = await functions.published();
    await cli.login(project);
    const deploy = ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), ...unmanaged({ environment })];
    await cli.succeeds(deploy, { cwd: await repository.checkout() });
    await repository.commit(source({ reply: "v2" }));

    await cli.succeeds(deploy, { cwd: await repository.checkout() });

    expect((await workload.invoke()).reply, "the answer").toBe("v2");
  },
);

scenario(
  "remote-git-settings",
  {
    title:
      "The repository, revision and directory come from variables or func.yaml, and the next deploy remembers them",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, cmd/deploy_test.go: TestDeploy_GitArgsPersist, TestDeploy_GitArgsUsed and TestDeploy_RemotePersists",
    covers: [
      ...["func.yaml build.git.url", "func.yaml build.git.revision", "func.yaml build.git.contextDir"],
      ...["FUNC_GIT_URL", "FUNC_GIT_BRANCH", "FUNC_GIT_DIR", "FUNC_REMOTE"],
    ],
  },
  async ({ check, cli, functions, environment }) => {
    const saved = await functions.published({ dir: "first" });
    const { project, workload } = saved;
    await saved.repository.commit(saved.source({ reply: "func.yaml" }), { branch: "release", tag: "v1" });
    const other = await functions.published({ dir: "second", registry: project });
    await other.repository.commit(other.source({ reply: "variables" }), { branch: "next" });
    await cli.login(project);
    const build = { git: { url: saved.repository.url, revision: "v1", contextDir: "first" } };
    const cwd = await cli.directory(
      functions.source({ reply: "local", registry: project.prefix, funcYaml: { build } }),
    );
    const replyWith = async (env: Record<string, string>): Promise<string> => {
      await cli.succeeds(["deploy", ...REPEATABLE, ...unmanaged({ environment })], { cwd, env });
      return (await workload.invoke()).reply;
    };

    await check.equal("func.yaml", "func.yaml", () => replyWith({ FUNC_REMOTE: "true" }));
    await check.equal(
      "variables",
      "variables",
      () => replyWith(cli.gitVariables({ url: other.repository.url, ref: "next", dir: "second" })),
      { after: "func.yaml" },
    );
    await other.repository.commit(other.source({ reply: "a later commit" }), { branch: "next" });
    await check.equal("the next deploy", "a later commit", () => replyWith({}), { after: "variables" });
    await other.repository.commit(other.source({ reply: "a third branch" }), { branch: "third" });
    await check.equal(
      "a revision after # wins over the saved one",
      "a third branch",
      () => replyWith(cli.gitVariables({ url: `${other.repository.url}#third` })),
      { after: "variables" },
    );
  },
);

scenario(
  "remote-git-other-repository",
  {
    title: "A new repository URL does not inherit the revision and directory that were saved for another repository",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A branch and a directory have a meaning only in the repository that they were named for",
  },
  async ({ cli, functions, git, environment }) => {
    const { project, repository, workload } = await functions.published();
    await cli.login(project);
    const build = { git: { url: (await git.repository({})).url, revision: "release", contextDir: "first" } };
    const cwd = await cli.directory(
      functions.source({ reply: "local", registry: project.prefix, funcYaml: { build } }),
    );

    await cli.succeeds(
      ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), ...unmanaged({ environment })],
      { cwd },
    );

    expect((await workload.invoke()).reply, "the answer").toBe("v1");
  },
);

scenario(
  "remote-git-one-revision",
  {
    title: "Code, settings and commit label all come from the requested revision, and not the checkout",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "What runs can then be traced to one commit, whatever the developer has checked out",
    covers: ["--git-url"],
  },
  async ({ check, cli, functions }) => {
    const from = (branch: string): Record<string, unknown> => ({
      run: { envs: [{ name: "TEST_FROM", value: branch }] },
    });
    const { project, repository, workload, source } = await functions.published({ funcYaml: from("main") });
    const main = repository.head;
    const commit = await repository.commit(source({ reply: "release", funcYaml: from("release") }), { branch: "next" });
    await cli.login(project);

    await cli.succeeds(["deploy", "--remote", ...cli.gitFlags({ url: `${repository.url}#next` })], {
      cwd: await repository.checkout(),
    });

    const { reply, env } = await workload.invoke();
    await check.equal("the code", "release", () => reply);
    await check.equal("the settings", "release", () => env.TEST_FROM);
    await check.equal("the commit label", "release", async () => {
      const labels = await labelsOf(project, await workload.image());
      return commitNamed(labels[COMMIT_LABEL], { main, release: commit });
    });
  },
);

scenario(
  "remote-flags-reach-service",
  {
    title: "With a build from git, --env reaches the function or is refused by name",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --env",
    covers: ["--env"],
  },
  async ({ cli, functions }) => {
    const { project, repository, workload } = await functions.published();
    await cli.login(project);

    const result = await cli.run(
      ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), "--env", "TEST_FLAG=1"],
      {
        cwd: await repository.checkout(),
      },
    );

    if (result.code === 0) expect((await workload.invoke()).env, "the variables").toEqual({ TEST_FLAG: "1" });
    else expect(errorLine(refusal(result, "--env with a build from git")), "the error").toContain("--env");
  },
);

scenario(
  "remote-git-without-checkout",
  {
    title: "A build from git needs no checkout, and its flags win over the committed func.yaml",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A job can then deploy a repository to any namespace without cloning or changing it",
    covers: ["--git-url"],
  },
  async ({ check, cli, functions, cluster, namespace, environment }) => {
    const elsewhere = await cluster.newNamespace();
    const run = { envs: [{ value: "{{ configMap:defaults }}" }] };
    const funcYaml = { namespace: elsewhere, deploy: { namespace: elsewhere }, run };
    const { project, repository, workload } = await functions.published({ funcYaml });
    await cluster.create(serviceAccounts, { metadata: { name: "runner" } });
    await cluster.create(configMaps, { metadata: { name: "defaults" }, data: { TEST_MAP: "1" } });
    await cli.login(project);
    const pull = environment.has("cli:pull-secret") ? [{ name: await project.secret() }] : undefined;
    const pullFlags = (pull ?? []).flatMap(({ name }) => ["--image-pull-secret", name]);
    const flags = ["--env", "TEST_FLAG=1", "--service-account", "runner", ...pullFlags];

    await cli.succeeds(
      ["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), "--namespace", namespace, ...flags],
      {
        cwd: await cli.directory(),
      },
    );

    const { serviceAccountName, imagePullSecrets } = (await workload.service()).spec.template.spec;
    const { env } = await workload.invoke();
    await check.equal("--service-account", "runner", () => serviceAccountName);
    await check.equal("--image-pull-secret", pull, () => imagePullSecrets, { needs: ["cli:pull-secret"] });
    await check.equal("--env", { TEST_FLAG: "1", TEST_MAP: "1" }, () => env);
  },
);

scenario(
  "remote-git-secret",
  {
    title: "A private repository is built with the Secret that --git-secret names, which is handed over and not saved",
    level: "must",
    harm: "outage",
    basis: "advice",
    source: "An operator can then have a private repository built by its URL, and the login stays in the cluster",
    needs: ["cli:git-secret", "env:git-gateway"],
  },
  async ({ check, cli, functions }) => {
    const { project, repository, workload } = await functions.published({ git: { private: true } });
    const secret = await repository.secret();
    await cli.login(project);
    const cwd = await repository.checkout();

    await cli.succeeds(["deploy", "--remote", ...cli.gitFlags({ url: repository.url }), "--git-secret", secret], {
      cwd,
    });

    await check.equal("the function serves", "v1", async () => (await workload.invoke()).reply);
    await check.equal(
      "the Function names the Secret",
      secret,
      async () => intentOf(await functions.get().read()).gitSecret,
      { needs: ["cli:sync", "operator:repository"] },
    );
    await check.equal(
      "func.yaml does not",
      [],
      async () => (await funcYamlText(cwd)).split("\n").filter((line) => line.includes(secret)),
      { harm: "wrong-result" },
    );
  },
);
