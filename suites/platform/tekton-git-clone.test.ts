import { expect, type Fixtures, secrets, serviceAccounts, type TaskRun } from "func-conformance";
import { answerOf, evaluating, outcomeOf, shellStep, startRun, taskEnded } from "./pipelines.ts";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite(
  "tektoncd/catalog, stepaction/git-clone/0.2, and tektoncd/pipeline v1.6.0, docs/auth.md",
);

/** As func's tasks name it. */
const ref = {
  resolver: "bundles",
  params: asParams({
    bundle: "ghcr.io/tektoncd/catalog/upstream/stepactions/git-clone:09f70e6a6485a7d99b01d75610870b13222732e8",
    kind: "StepAction",
    name: "git-clone",
  }),
};

function asParams(values: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(values).map(([name, value]) => ({ name, value }));
}

/** Clones over a leftover file. The task's answer is the text of each file that is there afterwards. */
async function clone(
  fixtures: Fixtures,
  name: string,
  params: Record<string, string>,
  account?: string,
): Promise<TaskRun> {
  const workingDir = "$(workspaces.source.path)";
  const list = `Object.fromEntries(fs.readdirSync(".").filter((name) => name !== ".git").map((name) => [name, fs.readFileSync(name, "utf8")]))`;
  const read = evaluating(fixtures, list);
  const steps = [
    { ...shellStep(fixtures, "litter", "echo old > .leftover"), workingDir },
    { name: "fetch", ref, params: asParams({ "output-path": workingDir, ...params }) },
    { ...read.steps[0], workingDir },
  ];
  const spec = { workspaces: [{ name: "source", emptyDir: {} }], taskRunTemplate: { serviceAccountName: account } };
  await startRun(fixtures, name, { ...read, steps }, spec);
  return taskEnded(fixtures, `${name}-main`);
}

interface Login {
  type: string;
  stringData: Record<string, string>;
  /** What the Secret's annotation names. */
  server?: string;
}

/** Clones as a new ServiceAccount that has this one Secret, and returns the step that failed, if any. */
async function cloneWith(fixtures: Fixtures, name: string, url: string, { server, ...login }: Login): Promise<string> {
  const annotations: Record<string, string> = server ? { "tekton.dev/git-0": server } : {};
  await fixtures.cluster.create(secrets, { metadata: { name, annotations }, ...login });
  await fixtures.cluster.create(serviceAccounts, { metadata: { name }, secrets: [{ name }] });
  const task = await clone(fixtures, name, { url }, name);
  const failed = task.status?.steps?.find(({ terminated }) => terminated?.exitCode);
  return outcomeOf(task)?.status === "True" ? "cloned" : `${failed?.name} failed`;
}

scenario(
  "tekton-git-clone",
  { title: "git-clone empties its directory, checks out a branch, a tag or a commit, and names it", level: "must" },
  async (fixtures) => {
    const repository = await fixtures.git.repository({ word: "first" });
    const first = repository.head;
    const tagged = await repository.commit({ word: "tagged" }, { tag: "v1" });
    const side = await repository.commit({ word: "side" }, { branch: "side" });
    const head = await repository.commit({ word: "newest" });
    const cases = [
      ["newest", "", head],
      ["side", "side", side],
      ["tagged", "v1", tagged],
      ["first", first, first],
    ] as const;

    for (const [word, revision, commit] of cases) {
      const task = await clone(fixtures, word, { url: repository.url, revision });

      expect(await answerOf(fixtures, word)).toEqual({ word });
      const results = task.status?.steps?.[1]?.results?.map(({ name, value }) => [name, value]);
      expect(Object.fromEntries(results ?? [])).toEqual({
        commit,
        url: repository.url,
        "committer-date": await repository.git("log", "-1", "--format=%ct", commit),
      });
    }
  },
);

scenario(
  "tekton-git-clone-password",
  {
    title: "git-clone logs in only with a basic-auth Secret of the ServiceAccount that is annotated for the server",
    level: "must",
    needs: ["env:git-gateway"],
  },
  async (fixtures) => {
    const { url, account } = await fixtures.git.repository({ word: "private" }, { private: true });
    const login = { type: "kubernetes.io/basic-auth", stringData: { ...account }, server: new URL(url).origin };

    await fixtures.check.equal("an annotated Secret", "cloned", () => cloneWith(fixtures, "annotated", url, login));
    await fixtures.check.equal("no annotation", "fetch failed", () =>
      cloneWith(fixtures, "plain", url, { ...login, server: undefined }),
    );
    await fixtures.check.equal("an Opaque Secret", "fetch failed", () =>
      cloneWith(fixtures, "opaque", url, { ...login, type: "Opaque" }),
    );
  },
);

scenario(
  "tekton-git-clone-ssh",
  {
    title: "git-clone uses an annotated ssh-auth Secret, and checks the server only if that has known_hosts",
    level: "must",
    needs: ["env:git-ssh"],
  },
  async (fixtures) => {
    const { url, privateKey, knownHosts } = (
      await fixtures.git.repository({ word: "private" }, { private: true, ssh: true })
    ).ssh;
    const login = (known: Record<string, string> = {}): Login => {
      const stringData = { "ssh-privatekey": privateKey, ...known };
      return { type: "kubernetes.io/ssh-auth", stringData, server: new URL(url).host };
    };
    const ofAnother = knownHosts.replace(/^\S+/gm, "other.invalid");

    await fixtures.check.equal("a known host", "cloned", () =>
      cloneWith(fixtures, "known", url, login({ known_hosts: knownHosts })),
    );
    await fixtures.check.equal("no known_hosts", "cloned", () => cloneWith(fixtures, "trusting", url, login()));
    await fixtures.check.equal("an unknown host", "fetch failed", () =>
      cloneWith(fixtures, "unknown", url, login({ known_hosts: ofAnother })),
    );
    await fixtures.check.equal("no annotation", "fetch failed", () =>
      cloneWith(fixtures, "plain", url, { ...login(), server: undefined }),
    );
  },
);

scenario(
  "tekton-git-clone-foreign-owner",
  {
    title: "git-clone cannot replace a clone that a step has given to another user, as func's pack task does",
    level: "must",
    needs: ["env:builders"],
  },
  async (fixtures) => {
    const { url } = await fixtures.git.repository({ word: "first" });
    const path = "$(workspaces.source.path)";
    const fetch = { ref, params: asParams({ "output-path": path, url }) };
    const failedAfter = async (name: string, script: string): Promise<string | undefined> => {
      const give = { name: "give", image: "docker.io/library/bash:5.1", script };
      const steps = [{ name: "first", ...fetch }, give, { name: "second", ...fetch }];
      await startRun(fixtures, name, { steps }, { workspaces: [{ name: "source", emptyDir: {} }] });
      const { status } = await taskEnded(fixtures, `${name}-main`);
      return status?.steps?.find(({ terminated }) => terminated?.exitCode)?.name;
    };

    await fixtures.check.equal("another user", "second", () => failedAfter("foreign", `chown -R 1001:0 "${path}"`));
    await fixtures.check.equal("the same user", undefined, () => failedAfter("own", `chown -R 65532:0 "${path}"`));
    await fixtures.check.equal("a writable group", undefined, () =>
      failedAfter("group", `chown -R 1001:65532 "${path}" && chmod -R g+w "${path}"`),
    );
  },
);
