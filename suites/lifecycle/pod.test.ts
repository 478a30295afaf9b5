// What an operator meets in its pod, and not on a developer's machine.
import { readdir } from "node:fs/promises";
import { basename } from "node:path";
import { expect, Failure, type Fixtures, suite } from "func-conformance";
import { cloned, HEALS, rebuilt, reconciled } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { harm: "outage", operator: "own", judges: ["operator"], basis: "expected" });
const HOME_FIX = "A pod may run as any user, with HOME=/; func-operator fixed it after v0.3.2, in commit 7212810";

/** An operator that starts under ordinary conditions is not down, so a baseline may excuse this failure. */
async function startWithHome(operators: Fixtures["operators"], home: "read-only" | "absent"): Promise<void> {
  await operators.start({ home }).catch(async (error) => {
    if (!(error instanceof Failure) || error.details.kind !== "not-started" || error.details.owner !== "operator")
      throw error;
    await operators.start();
    throw new Failure(error.message, { ...error.details, kind: "miss", step: `start with a HOME that is ${home}` });
  });
}

scenario(
  "operator-home-read-only",
  {
    title: "An operator whose HOME is read-only starts, and rebuilds a function",
    level: "should",
    source: HOME_FIX,
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds"],
  },
  async ({ functions, operators, middleware }) => {
    await startWithHome(operators, "read-only");
    const hello = await functions.deployed({ middleware: middleware.previous });

    await rebuilt(hello, await functions.manage(hello));
  },
);

scenario(
  "operator-home-absent",
  {
    title: "An operator whose HOME does not exist and cannot be made starts, and clones over SSH if it can at all",
    level: "should",
    source: HOME_FIX,
  },
  async (fixtures) => {
    const { functions, operators, check } = fixtures;
    await startWithHome(operators, "absent");
    const hello = await functions.deployed();

    await reconciled(fixtures, hello, await functions.manage(hello));

    await check("it clones over SSH", { needs: ["operator:ssh", "env:git-ssh"] }, async () => {
      const other = await functions.published({ name: "over-ssh", git: { ssh: true } });
      const gitSecret = await other.repository.secret({ kind: "ssh" });
      await functions.manageUntil(other, "SourceReady", { url: other.repository.ssh.url, gitSecret });
      await other.repository.sees("a clone over SSH", { protocol: "ssh", action: "fetch" });
    });
  },
);

scenario(
  "operator-clone-directory-absent",
  {
    title: "An operator creates the directory that it clones into",
    level: "should",
    source: "func-operator fixed it in v0.3.0, in commit eecccc9",
    needs: ["operator:clone-directory"],
  },
  async (fixtures) => {
    await fixtures.operators.start({ cloneDirectory: "absent" });
    const hello = await fixtures.functions.published();

    await fixtures.functions.manageUntil(hello, "SourceReady");

    await cloned(fixtures, hello);
  },
);

/** An operator may keep one clone for each Function. Each clone has one file of this name. */
async function expectOneCloneAtMost(cloneDir: string, file: string): Promise<void> {
  const left = (await readdir(cloneDir, { recursive: true })).filter((path) => basename(path) === file);
  expect(left.length > 1 ? "several" : "at most one", "the clones that are left").toBe("at most one");
}

scenario(
  "operator-clones-removed",
  {
    title: "The clones of failed passes do not pile up on the operator's disk",
    level: "should",
    source: "No leak: a failing Function is tried again without end, and a pod whose disk fills up is evicted",
    needs: ["operator:clone-directory"],
  },
  async (fixtures) => {
    const { functions, operators, timeline } = fixtures;
    const { cloneDir = "" } = await operators.start({ cloneDirectory: "empty" });
    const hello = await functions.published();
    const { repository } = hello;
    const broken = ["one", "two", "three"];
    for (const branch of broken) await repository.commit({ "func.yaml": "name: [" }, { branch });
    const resource = await functions.manage(hello);
    await resource.reaches("SourceReady");

    for (const branch of broken) {
      await resource.patch({ spec: functions.spec({ url: repository.url, branch }) });
      await resource.reaches("SourceReady", { status: "False" });
    }
    await resource.patch({ spec: functions.spec({ url: repository.url, branch: "main" }) });
    await resource.reaches("SourceReady", HEALS);
    await cloned(fixtures, hello);
    await timeline.settled(1.5);

    await expectOneCloneAtMost(cloneDir, "func.yaml");
  },
);

scenario(
  "operator-clones-removed-whole",
  {
    title: "The rest of a repository does not pile up on the operator's disk when the function is in a subdirectory",
    level: "should",
    source: "No leak: each pass clones again, and a pod whose disk fills up is evicted",
    needs: ["operator:clone-directory", "operator:subdirectory"],
  },
  async (fixtures) => {
    const { functions, operators, timeline } = fixtures;
    const { cloneDir = "" } = await operators.start({ cloneDirectory: "empty" });
    const hello = await functions.published({ dir: "functions/hello" });
    const { repository, dir } = hello;
    const branches = ["one", "two", "three"];
    for (const branch of branches) await repository.commit({ "beside.txt": branch }, { branch });
    const resource = await functions.manage(hello);

    for (const branch of branches) {
      await resource.patch({ spec: functions.spec({ url: repository.url, branch, dir }) });
      await resource.reaches("SourceReady");
    }
    await repository.sees("a clone", { action: "fetch" });
    await timeline.settled(1.5);

    await expectOneCloneAtMost(cloneDir, "beside.txt");
  },
);
