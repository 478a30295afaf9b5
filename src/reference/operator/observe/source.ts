import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { timestamp } from "../../../kube/objects.ts";
import { messageOf, UsageError } from "../../../util/errors.ts";
import { type FunctionObject, type GitLocation, gitLocation } from "../../api/function.ts";
import { type FuncYaml, loadFuncYaml } from "../../func-yaml/index.ts";
import { checkout, type GitCredentials, gitCredentials, type Remote, subdirectory } from "../../git/index.ts";
import type { Pass } from "../context.ts";
import { Problem } from "../problem.ts";
import { fingerprint } from "../text.ts";
import type { Source } from "./observed.ts";
import { requireSecret, versionOf } from "./secret.ts";

/** A repository and the means to read it. */
export interface Origin extends GitLocation {
  credentials: GitCredentials | undefined;
  /** Changes with the spec and with the git Secret. */
  key: string;
}

/** One commit on disk. Disposal removes it. */
export interface Checkout extends AsyncDisposable {
  /** A private directory that also holds `root`. */
  home: string;
  root: string;
  /** Where func.yaml is. */
  dir: string;
  commit: string;
  ref: string;
  config: FuncYaml;
}

const CLONE_TIMEOUT_MS = 120_000;

export async function originOf(pass: Pass, { metadata, spec }: FunctionObject): Promise<Origin> {
  // Only an object that was stored under upstream's CRD can have neither.
  const location = gitLocation(spec ?? {});
  if (!location) throw new Problem("InvalidSpec", "The spec has neither source nor repository");
  const secret = location.secret ? await requireSecret(pass, location.secret) : undefined;
  const key = fingerprint(metadata.uid, metadata.generation, versionOf(secret));
  try {
    return { ...location, key, credentials: secret && gitCredentials(secret, location.url) };
  } catch (error) {
    throw new Problem("AuthSecretInvalid", messageOf(error));
  }
}

export function remoteOf({ env, signal }: Pass, { url, credentials }: Origin): Remote {
  return { url, credentials, env, signal, timeoutMs: CLONE_TIMEOUT_MS };
}

/** Checks out the Function's ref, or the given commit. Nothing is left on disk when it fails. */
export async function openCheckout(pass: Pass, origin: Origin, ref = origin.ref): Promise<Checkout> {
  const home = await mkdtemp(join(tmpdir(), "clone-"));
  const remove = (): Promise<void> => rm(home, { recursive: true, force: true });
  try {
    const root = join(home, "source");
    const resolved = await cloning(pass, () => checkout(remoteOf(pass, origin), ref, root));
    return { ...resolved, ...(await readFunction(root, origin)), home, root, [Symbol.asyncDispose]: remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

/** Times some work with git, and turns its failure into a Problem. */
export async function cloning<T>(pass: Pass, work: () => Promise<T>): Promise<T> {
  const stopTimer = pass.metrics.cloneDuration.startTimer();
  try {
    return await work();
  } catch (error) {
    pass.signal.throwIfAborted();
    const retry = !(error instanceof UsageError);
    throw new Problem("GitCloneFailed", `Failed to clone repository: ${messageOf(error)}`, { retry });
  } finally {
    stopTimer();
  }
}

export async function readFunction(root: string, origin: Origin): Promise<Pick<Checkout, "dir" | "config">> {
  try {
    const dir = await subdirectory(root, origin.dir);
    const config = await loadFuncYaml(dir, root);
    // The name ends up in command lines, selectors and API paths.
    if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(config.name)) {
      throw new Error("func.yaml: name must be at most 63 of a-z, 0-9 and -, and start with a letter");
    }
    return { dir, config };
  } catch (error) {
    // A push may put it right, and nothing tells of a push.
    throw new Problem("MetadataReadFailed", `Failed to read function metadata: ${messageOf(error)}`, { retry: true });
  }
}

export function inspect({ key }: Origin, { commit, ref, config }: Checkout): Source {
  const { name, runtime, image, registry, registryInsecure } = config;
  const invoke = config.invoke ?? "http";
  const deployer = config.deployer ?? config.deploy.deployer ?? "knative";
  return { key, name, runtime, invoke, deployer, image, registry, registryInsecure, commit, ref, checked: timestamp() };
}

/** What the last good inspection left in the status. */
export function recall({ status }: FunctionObject): Source | undefined {
  const { name, runtime, git, inspection } = status ?? {};
  if (!name || !runtime || !inspection || !git?.observedCommit) return undefined;
  const { observedCommit: commit, resolvedRevision: ref = "", lastChecked: checked = timestamp() } = git;
  return { ...inspection, name, runtime, commit, ref, checked };
}

export function hostKeyWarning({ credentials, secret }: Origin): string | undefined {
  if (credentials?.kind !== "ssh" || credentials.knownHosts) return undefined;
  return `Secret ${secret} has no known_hosts, so the server's host key is not checked`;
}
