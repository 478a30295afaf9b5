import { posix } from "node:path";
import type { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../kube/client.ts";
import { secrets } from "../../kube/core.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { type FuncYaml, loadFuncYaml } from "../func-yaml/index.ts";
import { checkout, gitCredentials, isCommit, subdirectory, transportOf } from "../git/index.ts";
import { temporaryDirectory } from "../temporary.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import type { LocalFunction } from "./local-function.ts";
import { readWorkTree } from "./local-git.ts";
import { checkFunctionName } from "./names.ts";

export interface GitSettings {
  url: string;
  /** The remote's default branch when absent. */
  ref: string | undefined;
  dir: string;
  secret: string | undefined;
}

/** What is deployed: the function on this machine, or one commit of a repository. */
export interface Source extends LocalFunction {
  git?: GitSettings & { commit: string; hostKey?: string | undefined };
}

/** The repository that the flags or func.yaml name. A saved ref and directory belong to the saved URL only. */
export function gitSettingsOf(flags: Flags, saved: FuncYaml["build"]["git"] = {}): GitSettings | undefined {
  const [url, fragment, ...more] = (flags.text("git-url") ?? saved.url ?? "").split("#");
  if (more.length > 0) throw new UsageError("the git URL has more than one #");
  if (!url) {
    const stray = ["git-branch", "git-dir", "git-secret"].find((name) => flags.all(name).some(Boolean));
    if (stray) throw new UsageError(`--${stray} needs --git-url`);
    return undefined;
  }
  const { revision, contextDir } = !saved.url || saved.url.split("#")[0] === url ? saved : ({} as typeof saved);
  return {
    url,
    ref: (flags.text("git-branch") ?? fragment ?? revision) || undefined,
    dir: posix.normalize((flags.text("git-dir") ?? contextDir) || ".").replace(/(.)\/$/, "$1"),
    secret: flags.text("git-secret") || undefined,
  };
}

export interface Fetch {
  git: GitSettings;
  /** The SSH server's line of known_hosts, if it is known. */
  hostKey: string | undefined;
  local: LocalFunction | undefined;
  kube: KubeClient;
  /** Where the git Secret is. */
  namespace: string;
  cleanup: InstanceType<typeof AsyncDisposableStack>;
}

/** Reads the function at the requested revision, so that its code and its settings come from the same commit. */
export async function fetchSource(
  { git, hostKey, local, kube, namespace, cleanup }: Fetch,
  context: Context,
): Promise<Source> {
  transportOf(git.url);
  const secret = git.secret ? await kube.get(secrets, { namespace, name: git.secret }) : undefined;
  const credentials = secret && gitCredentials(secret, git.url);

  // An operator runs the CLI in its own checkout of the very commit, which need not be fetched again.
  const tree = local && git.ref && isCommit(git.ref) ? await readWorkTree(local.dir, context) : undefined;
  if (local && tree?.commit && tree.commit === git.ref && tree.dir === git.dir && tree.changes.length === 0) {
    return { ...local, git: { ...git, commit: tree.commit, hostKey } };
  }

  const root = cleanup.use(await temporaryDirectory()).path;
  const pin = { key: hostKey };
  const { commit, ref } = await checkout(
    { url: git.url, credentials, pin, env: context.env, signal: context.signal },
    git.ref,
    root,
  );
  context.say(`Building ${ref} (${commit.slice(0, 7)}) of ${git.url}`);
  const dir = await subdirectory(root, git.dir);
  const config = await loadFuncYaml(dir, root).catch((error) => {
    throw new UsageError(`in the directory "${git.dir}" of ${ref}: ${messageOf(error)}`);
  });
  checkFunctionName(config.name);
  const placed = local?.config.name === config.name ? placeLike(local.config, config) : config;
  return { dir, config: placed, git: { ...git, ref, commit, hostKey: pin.key } };
}

/** Where a function goes is the user's choice and not the repository's, so their own func.yaml decides that. */
function placeLike(own: FuncYaml, fetched: FuncYaml): FuncYaml {
  const { registry, image, registryInsecure } = own.registry || own.image ? own : fetched;
  const { namespace, deploy } = own.namespace || own.deploy.namespace ? own : fetched;
  const imagePullSecret = own.deploy.imagePullSecret ?? fetched.deploy.imagePullSecret;
  const managementDisabled = own.deploy.managementDisabled ?? fetched.deploy.managementDisabled;
  const { pvcSize = fetched.build.pvcSize, remoteStorageClass = fetched.build.remoteStorageClass } = own.build;
  return {
    ...fetched,
    build: { ...fetched.build, pvcSize, remoteStorageClass },
    ...{ registry, image, registryInsecure, namespace },
    deploy: { ...fetched.deploy, namespace: deploy.namespace, imagePullSecret, managementDisabled },
  };
}
