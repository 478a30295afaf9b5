import {
  configMaps,
  expect,
  pipelineRuns,
  serviceAccounts,
  type TaskRun,
  taskRuns,
  volumeClaims,
} from "func-conformance";
import { answerOf, ended, evaluating, failedMount, outcomeOf, shellStep, startRun } from "./pipelines.ts";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite(
  "tektoncd/pipeline v1.6.0, docs/workspaces.md and docs/auth.md, and what it was seen to do",
);

const DOCKER_CONFIG = "kubernetes.io/dockerconfigjson";
const asConfigJson = [{ key: ".dockerconfigjson", path: "config.json" }];

/** A kubelet keeps entries of its own there, whose names start with two dots. */
const filesIn = (workspace: string): string =>
  `fs.readdirSync("$(workspaces.${workspace}.path)").filter((name) => !name.startsWith(".."))`;

scenario(
  "tekton-steps-share-workspaces",
  { title: "Steps run in turn, and share an emptyDir and a ConfigMap", level: "must" },
  async (fixtures) => {
    await fixtures.cluster.create(configMaps, { metadata: { name: "settings" }, data: { word: "shared\n" } });
    const copy = shellStep(fixtures, "copy", 'read word < "$(workspaces.settings.path)/word"\necho "$word" > note');
    const read = evaluating(fixtures, 'fs.readFileSync("$(workspaces.source.path)/note", "utf8")');
    const steps = [{ ...copy, workingDir: "$(workspaces.source.path)" }, ...read.steps];
    const workspaces = [
      { name: "source", emptyDir: {} },
      { name: "settings", configMap: { name: "settings" } },
    ];

    await startRun(fixtures, "run", { ...read, steps }, { workspaces });

    expect(await answerOf(fixtures, "run")).toBe("shared\n");
  },
);

scenario(
  "tekton-workspace-isolated",
  { title: "A workspace that one step claims is hidden from the others", level: "must" },
  async (fixtures) => {
    const secretName = await fixtures.cluster.putSecret({ key: "value" });
    const owner = shellStep(fixtures, "owner", 'test -f "$(workspaces.login.path)/key"');
    const other = evaluating(fixtures, 'fs.existsSync("$(workspaces.login.path)/key")');
    const steps = [{ ...owner, workspaces: [{ name: "login" }] }, ...other.steps];

    await startRun(fixtures, "run", { ...other, steps }, { workspaces: [{ name: "login", secret: { secretName } }] });

    expect(await answerOf(fixtures, "run")).toBe(false);
  },
);

scenario(
  "tekton-claim-subpaths",
  { title: "A claim keeps files from one run to the next, each subPath apart", level: "should" },
  async (fixtures) => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "16Mi" } } };
    await fixtures.cluster.create(volumeClaims, { metadata: { name: "files" }, spec });
    const workspaces = ["source", "cache"].map((name) => {
      return { name, subPath: name, persistentVolumeClaim: { claimName: "files" } };
    });
    const write = shellStep(fixtures, "main", 'echo kept > "$(workspaces.source.path)/note"');
    await startRun(fixtures, "write", { steps: [write] }, { workspaces });
    expect(outcomeOf(await ended(fixtures, "write"))?.status).toBe("True");

    await startRun(fixtures, "read", evaluating(fixtures, `[${filesIn("source")}, ${filesIn("cache")}]`), {
      workspaces,
    });

    expect(await answerOf(fixtures, "read")).toEqual([["note"], []]);
  },
);

scenario(
  "tekton-secret-files",
  { title: "A dockerconfigjson workspace has no config.json unless its items map one", level: "must" },
  async (fixtures) => {
    const secretName = await fixtures.cluster.putSecret(
      { ".dockerconfigjson": '{"auths":{}}' },
      { type: DOCKER_CONFIG },
    );
    const workspaces = [
      { name: "plain", secret: { secretName } },
      { name: "mapped", secret: { secretName, items: asConfigJson } },
      { name: "optional", secret: { secretName: "absent", optional: true } },
    ];
    const listing = `[${workspaces.map(({ name }) => filesIn(name))}]`;

    await startRun(fixtures, "run", evaluating(fixtures, listing), { workspaces });

    expect(await answerOf(fixtures, "run")).toEqual([[".dockerconfigjson"], ["config.json"], []]);
  },
);

scenario(
  "tekton-secret-missing",
  {
    title: "A missing workspace Secret shows only in the Pod's Events, and the run goes on once it exists",
    level: "must",
  },
  async (fixtures) => {
    const { cluster } = fixtures;
    const workspaces = [{ name: "login", secret: { secretName: "late" } }];
    await startRun(fixtures, "run", evaluating(fixtures, filesIn("login")), { workspaces });

    await failedMount(fixtures, "run-main-pod", 'secret "late" not found');
    // Its first status is written before it has looked at the Pod.
    const describesPod = (task: TaskRun): boolean => outcomeOf(task)?.message?.includes("pod status") ?? false;
    const waiting = outcomeOf(await cluster.until(taskRuns, "run-main", "describe its Pod", describesPod));
    expect(waiting).toMatchObject({
      status: "Unknown",
      reason: "Pending",
      message: expect.not.stringContaining("late"),
    });

    await cluster.putSecret({ key: "value" }, { name: "late" });
    expect(await answerOf(fixtures, "run")).toEqual(["key"]);
  },
);

scenario(
  "tekton-secret-key-missing",
  { title: "A workspace that maps a key which its Secret lacks leaves the run pending", level: "must" },
  async (fixtures) => {
    const { cluster } = fixtures;
    const secretName = await cluster.putSecret({ "config.json": '{"auths":{}}' });
    const workspaces = [{ name: "login", secret: { secretName, items: asConfigJson } }];
    await startRun(fixtures, "run", evaluating(fixtures, "true"), { workspaces });

    await failedMount(fixtures, "run-main-pod", "references non-existent secret key: .dockerconfigjson");
    const task = await cluster.until(taskRuns, "run-main", "get a status", outcomeOf);
    expect(outcomeOf(task)).toMatchObject({ status: "Unknown", reason: "Pending" });
    expect((await cluster.get(pipelineRuns, "run")).status?.completionTime).toBeUndefined();
  },
);

scenario(
  "tekton-credential-setup",
  { title: "Credential set-up ignores Opaque Secrets and imagePullSecrets, and drops identity tokens", level: "must" },
  async (fixtures) => {
    const { cluster } = fixtures;
    const auth = Buffer.from("user:unused").toString("base64");
    const login = (name: string, key: string, type: string): Promise<string> => {
      const auths = { [`${name}.invalid`]: { auth, identitytoken: "unused" } };
      return cluster.putSecret({ [key]: JSON.stringify({ auths }) }, { name, type });
    };
    await cluster.create(serviceAccounts, {
      metadata: { name: "builder" },
      secrets: [
        { name: await login("typed", ".dockerconfigjson", DOCKER_CONFIG) },
        { name: await login("opaque", ".dockerconfigjson", "Opaque") },
      ],
      imagePullSecrets: [{ name: await login("pull-only", ".dockerconfigjson", DOCKER_CONFIG) }],
    });
    const task = evaluating(fixtures, 'JSON.parse(fs.readFileSync("$(credentials.path)/.docker/config.json"))');

    await startRun(fixtures, "run", task, { taskRunTemplate: { serviceAccountName: "builder" } });

    expect(await answerOf(fixtures, "run")).toEqual({ auths: { "typed.invalid": { auth } } });
  },
);

scenario(
  "tekton-step-identity",
  { title: "A step has the token of the run's ServiceAccount, and a run with no such account fails", level: "must" },
  async (fixtures) => {
    const { cluster, namespace } = fixtures;
    await cluster.create(serviceAccounts, { metadata: { name: "builder" } });
    const token = 'fs.readFileSync("/var/run/secrets/kubernetes.io/serviceaccount/token", "utf8")';
    const task = evaluating(fixtures, `JSON.parse(Buffer.from(${token}.split(".")[1], "base64url")).sub`);

    await startRun(fixtures, "known", task, { taskRunTemplate: { serviceAccountName: "builder" } });
    await startRun(fixtures, "unknown", task, { taskRunTemplate: { serviceAccountName: "absent" } });

    expect(await answerOf(fixtures, "known")).toBe(`system:serviceaccount:${namespace}:builder`);
    await ended(fixtures, "unknown");
    expect(outcomeOf(await cluster.get(taskRuns, "unknown-main"))?.reason).toBe("PodCreationFailed");
  },
);
