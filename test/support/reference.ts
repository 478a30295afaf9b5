// For tests: the built executables, with an embedded environment to run against.
import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { dockerConfigFor } from "../../src/credentials/credentials.ts";
import type { Environment } from "../../src/environments/environment.ts";
import { defaultCacheDir, startEnvironment } from "../../src/environments/index.ts";
import type { Account, Project } from "../../src/environments/services.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { namespaces } from "../../src/kube/core.ts";
import { applyManifests } from "../../src/kube/manifests.ts";
import { RegistryClient } from "../../src/oci/client.ts";
import { pushImage, readImage } from "../../src/oci/images.ts";
import { layerFromDirectory } from "../../src/oci/layers.ts";
import { type Env, type Finished, runOrThrow, runProcess } from "../../src/process/group.ts";
import { functionCrd } from "../../src/reference/api/crd.ts";
import { packagePath } from "../../src/util/package-root.ts";

export type Files = Record<string, string>;

export interface Workbench extends AsyncDisposable {
  dir: string;
  /** The package whose executables run. */
  root: string;
  kube: KubeClient;
  environment: Environment;
  env: Env;
  /** A function's directory, with a namespace and a registry project of its own. */
  desk(files?: Files, options?: { private?: boolean }): Promise<Desk>;
}

export interface Desk {
  cwd: string;
  namespace: string;
  project: Project;
  /** The project's login, as a docker config. */
  authFile: string;
  /** Runs func-ref. The command line is split at spaces. */
  run(line: string, env?: Env): Promise<Finished>;
  /** The same, which must succeed. Resolves with stdout. */
  func(line: string, env?: Env): Promise<string>;
  git(...args: string[]): Promise<string>;
  /** Commits and pushes the directory, and resolves with the repository's URL and a login for it. */
  publish(): Promise<{ url: string; account: Account }>;
}

export const FUNC_YAML = "specVersion: 0.36.0\nname: hello\nruntime: node\ncreated: 2026-01-01T00:00:00Z\n";

export async function writeFiles(dir: string, files: Files): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }
}

export async function openWorkbench(ambient: Env, root = packagePath()): Promise<Workbench> {
  await using starting = new AsyncDisposableStack();
  const dir = await mkdtemp(join(tmpdir(), "reference-test-"));
  starting.defer(() => rm(dir, { recursive: true, force: true }));
  await mkdir(join(dir, "env"));
  const { signal } = new AbortController();
  const start = {
    name: "test",
    dir: join(dir, "env"),
    cacheDir: defaultCacheDir(ambient),
    env: ambient,
    signal,
  };
  const environment = starting.use(
    await startEnvironment("embedded", { ...start, observe: () => {}, progress: (_, step) => step() }),
  );
  const kube = starting.use(KubeClient.fromFile(environment.info.kubeconfig));
  await applyManifests(kube, [functionCrd()], signal);
  const env = {
    PATH: ambient.PATH,
    KUBECONFIG: environment.info.kubeconfig,
    FUNC_REF_BASE_IMAGE: environment.info.images.node,
    FUNC_REF_BUILDER_IMAGE: await pushBuilderImage(environment, root),
  };
  const owned = starting.move();
  const bench: Workbench = {
    ...{ dir, root, kube, environment, env },
    desk: (files = {}, options = {}) => openDesk(bench, files, !options.private),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
  return bench;
}

async function pushBuilderImage({ registry, info }: Environment, root: string): Promise<string> {
  const { prefix, account } = await registry.createProject({ name: "builder", scope: "", anonymousPull: true });
  using client = new RegistryClient({
    credentials: ({ repository }) => (repository.endsWith("/func-ref") ? account : undefined),
  });
  const layers = [await layerFromDirectory(join(root, "dist", "reference"), { at: "/opt/func-ref", compress: false })];
  return (
    await pushImage(client, `${prefix}/func-ref:test`, { base: await readImage(client, info.images.tools), layers })
  ).pinned;
}

async function openDesk(
  { dir, root, kube, environment, env: shared }: Workbench,
  files: Files,
  anonymousPull: boolean,
): Promise<Desk> {
  const HOME = await mkdtemp(join(dir, "home-"));
  const [cwd, authFile] = [join(HOME, "hello"), join(HOME, "auth.json")];
  const namespace = (await kube.create(namespaces, { metadata: { generateName: "test-" } })).metadata.name;
  const project = await environment.registry.createProject({ name: randomUUID(), scope: "", anonymousPull });
  await mkdir(cwd);
  await writeFiles(cwd, files);
  await writeFile(authFile, dockerConfigFor(project.host, { kind: "password", ...project.account }));

  const env = { ...shared, HOME, FUNC_REGISTRY: project.prefix, FUNC_REGISTRY_AUTHFILE: authFile };
  const run: Desk["run"] = (line, more) =>
    runProcess(process.execPath, [join(root, "bin", "func-ref.js"), ...line.split(" ")], {
      cwd,
      env: { ...env, ...more },
    });
  const func: Desk["func"] = async (line, more) => {
    const { code, stdout, stderr } = await run(line, more);
    if (code !== 0) throw new Error(`func-ref ${line} exited with ${code}: ${stderr}`);
    return stdout;
  };
  const git: Desk["git"] = (...args) =>
    runOrThrow("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, env });
  const publish: Desk["publish"] = async () => {
    const { url, push, account } = await environment.git.createRepository({
      name: randomUUID(),
      scope: "",
      public: true,
    });
    const login = btoa(`${push.account?.username}:${push.account?.password}`);
    await git("init", "-b", "main");
    await git("add", ".");
    await git("commit", "-m", "first");
    await git("remote", "add", "origin", url);
    await git("-c", `http.extraHeader=Authorization: Basic ${login}`, "push", push.url, "main");
    return { url, account };
  };
  return { cwd, namespace, project, authFile, run, func, git, publish };
}
