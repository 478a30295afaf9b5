import { expect, functionResources, hasStatus, suite } from "func-conformance";
import { rebuilt } from "../operator-steps.ts";

const scenario = suite("git");

scenario(
  "git-public-repository",
  { title: "A deployed function in a public repository becomes Ready without any git Secret", level: "must" },
  async ({ functions }) => {
    const resource = await functions.manage(await functions.deployed());

    await resource.reaches("Ready", { reason: "ReconcileSucceeded" });
    await resource.reaches("SourceReady", { reason: "CloneSucceeded" });
  },
);

for (const [id, branch] of Object.entries({ "git-branch-with-slash": "feature/x", "git-numeric-branch": "1.10" })) {
  scenario(
    id,
    {
      title: `A rebuild takes its code from the branch that the Function names, such as ${branch}`,
      level: "should",
      needs: ["operator:builds"],
    },
    async ({ functions, middleware }) => {
      const hello = await functions.deployed({ middleware: middleware.previous, commit: undefined });
      await hello.repository.commit(hello.source({ reply: "from the branch" }), { branch });

      await rebuilt(hello, await functions.manage(hello, { branch }));

      expect(await hello.workload.invoke()).toMatchObject({ reply: "from the branch" });
    },
  );
}

scenario(
  "git-missing-branch",
  { title: "A branch that does not exist is reported, and no other is taken instead", level: "must" },
  async ({ functions }) => {
    const resource = await functions.manage(await functions.published(), { branch: "nowhere" });

    await resource.reaches("SourceReady", { status: "False", reason: "GitCloneFailed" });
  },
);

scenario(
  "git-missing-func-yaml",
  { title: "A repository without a func.yaml is reported as MetadataReadFailed", level: "should" },
  async ({ functions }) => {
    const hello = await functions.published();
    await hello.repository.commit({ "func.yaml": null });

    await functions.manageUntil(hello, "SourceReady", { status: "False", reason: "MetadataReadFailed" });
  },
);

scenario(
  "git-builds-inspected-commit",
  {
    title: "The build uses the commit that was inspected, even if the branch moves meanwhile",
    level: "should",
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
    expect(await hello.workload.invoke()).toMatchObject({ reply: replies[status?.git?.observedCommit ?? ""] ?? "v1" });
  },
);

scenario(
  "git-tag",
  { title: "A tag resolves to the commit that it marks", level: "should", needs: ["operator:revision"] },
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
    needs: ["operator:subdirectory", "operator:builds"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({
      dir: "services/hello",
      middleware: middleware.previous,
      commit: undefined,
    });
    await hello.repository.commit(hello.source({ dir: ".", reply: "from the root" }));

    await rebuilt(hello, await functions.manage(hello));

    expect(await hello.workload.invoke()).toMatchObject({ reply: "v1" });
  },
);

scenario(
  "git-subdirectory-escape",
  {
    title: "A subdirectory that leads out of the repository is refused",
    level: "must",
    needs: ["operator:subdirectory"],
  },
  async ({ functions, cluster }) => {
    const { repository } = await functions.published();
    const spec = functions.spec({ url: repository.url, dir: "../neighbour" });

    try {
      await cluster.create(functionResources, { metadata: { name: "hello" }, spec });
    } catch (error) {
      if (hasStatus(error, 422)) return;
      throw error;
    }
    // Finding nothing there is luck, and no refusal.
    await functions
      .get()
      .reaches("SourceReady", { status: "False", message: /outside|inside|escape|relative|invalid/i });
  },
);
