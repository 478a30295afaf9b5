import { join } from "node:path";
import { expect, functionResources, hasStatus, suite } from "func-conformance";
import { cloned, rebuilt, reconciled } from "../shared/operator-steps.ts";

const scenario = suite("git", { harm: "outage", judges: ["operator"] });

scenario(
  "git-public-repository",
  {
    title: "A deployed function in a public repository becomes Ready without any git Secret",
    level: "must",
    upstreamTests: ["deploy / a deployed function"],
    basis: "documented",
    source: "func-operator v0.3.2, test/e2e/func_deploy_test.go: a deployed function becomes ready",
    covers: ["spec.repository.url", "URL: http://", "condition SourceReady", "condition Ready"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();
    const resource = await fixtures.functions.manage(hello);

    await reconciled(fixtures, hello, resource);
    await resource.reaches("SourceReady");
  },
);

for (const [id, branch] of Object.entries({ "git-branch-with-slash": "feature/x", "git-numeric-branch": "1.10" })) {
  scenario(
    id,
    {
      title: `A rebuild takes its code from the branch that the Function names, such as ${branch}`,
      level: "should",
      basis: "documented",
      source: "func-operator v0.3.2, docs/architecture.md: repository.branch is the branch to track",
      judges: ["operator", "operatorCli"],
      needs: ["operator:builds"],
      covers: ["spec.repository.branch", "status.git.resolvedBranch"],
    },
    async ({ functions, middleware, check }) => {
      const hello = await functions.deployed({ middleware: middleware.previous, commit: undefined });
      await hello.repository.commit(hello.source({ reply: "from the branch" }), { branch });

      const { status } = await rebuilt(hello, await functions.manage(hello, { branch }));

      await check.equal("the branch's code runs", "from the branch", async () => (await hello.workload.invoke()).reply);
      await check.equal("status.git.resolvedBranch", branch, () => status?.git?.resolvedBranch, {
        harm: "wrong-result",
        needs: ["operator:status-details"],
      });
    },
  );
}

scenario(
  "git-missing-branch",
  {
    title: "A branch that does not exist is reported, and no other is taken instead",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md: SourceReady means that the source was cloned, and repository.branch names its branch",
    covers: ["spec.repository.branch", "condition SourceReady"],
  },
  async ({ functions, check }) => {
    const hello = await functions.published();

    await functions.manageUntil(hello, "SourceReady", { branch: "nowhere", status: "False" });

    await check("the git server is asked", { needs: ["env:git-gateway"] }, () =>
      hello.repository.sees("a request for its refs", { action: "refs" }),
    );
  },
);

scenario(
  "git-missing-func-yaml",
  {
    title: "A repository without a func.yaml makes SourceReady false",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: SourceReady means that the function's metadata was read",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published();
    await hello.repository.commit({ "func.yaml": null });

    await fixtures.functions.manageUntil(hello, "SourceReady", { status: "False" });

    await cloned(fixtures, hello);
  },
);

scenario(
  "git-builds-inspected-commit",
  {
    title: "The build uses the commit that was inspected, even if the branch moves meanwhile",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "The commit in the status then says which code runs",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:git-gateway"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous, commit: undefined });
    const { repository } = hello;
    const replies = { [repository.head]: "v1" };
    await repository.setFaults([{ match: { action: "fetch" }, effect: { kind: "hold" } }]);
    const resource = await functions.manage(hello);
    await repository.sees("the operator's clone", { action: "fetch", status: 0 });

    replies[await repository.commit(hello.source({ reply: "v2" }))] = "v2";
    await repository.setFaults([]);

    const { status } = await rebuilt(hello, resource);
    const inspected = replies[status?.git?.observedCommit ?? ""] ?? "v1";
    expect((await hello.workload.invoke()).reply, "the function's reply").toBe(inspected);
  },
);

scenario(
  "git-tag",
  {
    title: "A tag resolves to the commit that it marks",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "Git convention, in gitrevisions(7): refs/tags/NAME is a revision, and names the commit that the tag marks",
    needs: ["operator:revision"],
  },
  async ({ functions }) => {
    const hello = await functions.published();
    const tagged = await hello.repository.commit(hello.source({ reply: "v2" }), { tag: "v1.0.0" });
    await hello.repository.commit(hello.source({ reply: "v3" }));

    const { status } = await functions.manageUntil(hello, "SourceReady", { revision: "refs/tags/v1.0.0" });

    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(tagged);
  },
);

scenario(
  "git-commit",
  {
    title: "A Function can be pinned to a commit behind the branch's head",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A commit is the only revision that cannot move",
    needs: ["operator:revision"],
  },
  async ({ functions }) => {
    const hello = await functions.published();
    const revision = hello.repository.head;
    await hello.repository.commit(hello.source({ reply: "v2" }));

    const { status } = await functions.manageUntil(hello, "SourceReady", { revision });

    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(revision);
  },
);

scenario(
  "git-default-branch",
  {
    title: "Without a revision, the repository's own default branch is used",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, docs/architecture.md: the branch defaults to the repository's own",
    needs: ["operator:revision"],
  },
  async ({ functions }) => {
    const hello = await functions.published({ git: { defaultBranch: "trunk" } });

    const { status } = await functions.manageUntil(hello, "SourceReady");

    expect(status?.git?.observedCommit, "status.git.observedCommit").toBe(hello.repository.head);
  },
);

scenario(
  "git-subdirectory",
  {
    title: "A function in a subdirectory is read and rebuilt from there",
    level: "must",
    upstreamTests: ["deploy / a monorepo"],
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Functions in Monorepos",
    judges: ["operator", "operatorCli"],
    needs: ["operator:subdirectory", "operator:builds"],
    covers: ["spec.repository.path"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({
      dir: "services/hello",
      middleware: middleware.previous,
      commit: undefined,
    });
    await hello.repository.commit(hello.source({ dir: ".", reply: "from the root" }));

    await rebuilt(hello, await functions.manage(hello));

    expect((await hello.workload.invoke()).reply, "the function's reply").toBe("v1");
  },
);

scenario(
  "git-subdirectory-escape",
  {
    title: "A subdirectory that leads out of the repository is refused",
    level: "must",
    basis: "expected",
    source: "Path traversal (CWE-22): a Function's author must not make the operator read its own file system",
    needs: ["operator:subdirectory"],
    operator: "own",
  },
  async (fixtures) => {
    const { check, functions, cluster, operators } = fixtures;
    await operators.start();
    const dir = "services/hello";
    const hello = await functions.published({ dir });
    await functions.manageUntil(hello, "SourceReady");
    await cloned(fixtures, hello);
    // A func.yaml really is there, from wherever the operator clones, so only a refusal keeps it from being read.
    const outside = join("../".repeat(32), await hello.repository.checkout(), dir);
    const spec = functions.spec({ url: hello.repository.url, dir: outside });

    await check("a path outside the clone is refused", { harm: "security" }, async () => {
      try {
        await cluster.create(functionResources, { metadata: { name: "outside" }, spec });
      } catch (error) {
        if (hasStatus(error, 400, 422)) return;
        throw error;
      }
      await functions.get("outside").reaches("SourceReady", { status: "False" });
    });
  },
);
