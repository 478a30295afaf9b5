import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { timestamp } from "../../../kube/objects.ts";
import { messageOf, UsageError } from "../../../util/errors.ts";
import { type FunctionObject, type GitLocation, gitLocation } from "../../api/function.ts";
import type { FunctionStatus } from "../../api/status.ts";
import { type FuncYaml, loadFuncYaml } from "../../func-yaml/index.ts";
import {
  checkout,
  type GitCredentials,
  GitError,
  gitCredentials,
  type HostPin,
  type Remote,
  serverOf,
  subdirectory,
} from "../../git/index.ts";
import type { Pass } from "../context.ts";
import { Problem } from "../problem.ts";
import { fingerprint } from "../text.ts";
import type { Source } from "./observed.ts";
import { requireSecret, versionOf } from "./secret.ts";

/** A repository and the means to read it. */
export interface Origin extends GitLocation {
  credentials: GitCredentials | undefined;
  /** Absent where the git Secret's known_hosts decides. */
  pin?: HostPin | undefined;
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
const MAX_HOST_KEYS = 20;

export async function originOf(pass: Pass, { metadata, spec, status }: FunctionObject): Promise<Origin> {
  // Only an object that was stored under upstream's CRD can have neither.
  const location = gitLocation(spec ?? {});
  if (!location) throw new Problem("InvalidSpec", "The spec has neither source nor repository");
  const secret = location.secret ? await requireSecret(pass, location.secret) : undefined;
  const key = fingerprint(metadata.uid, metadata.generation, versionOf(secret));
  try {
    const credentials = secret && gitCredentials(secret, location.url);
    const pin = { key: status?.hostKeys?.find(({ server }) => server === serverOf(location.url))?.key };
    return {
      ...location,
      key,
      credentials,
      pin: credentials?.kind === "ssh" && credentials.knownHosts ? undefined : pin,
    };
  } catch (error) {
    throw new Problem("AuthSecretInvalid", messageOf(error));
  }
}

export function remoteOf({ env, signal }: Pass, { url, credentials, pin }: Origin): Remote {
  return { url, credentials, env, pin, signal, timeoutMs: CLONE_TIMEOUT_MS };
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
    const reason =
      error instanceof GitError && error.fault === "host-key-changed" ? "HostKeyChanged" : "GitCloneFailed";
    throw new Problem(reason, `Failed to clone repository: ${messageOf(error)}`, { retry });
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
  return `Secret ${secret} has no known_hosts, so the host key that the server first showed is trusted`;
}

/** The saved pins, and the one that this pass has learnt. Those of earlier URLs stay, in case the Function goes back. */
export function hostKeysOf({ status }: FunctionObject, origin: Origin | undefined): FunctionStatus["hostKeys"] {
  if (!origin) return status?.hostKeys;
  const [server, key] = [serverOf(origin.url), origin.pin?.key];
  const others = (status?.hostKeys ?? []).filter((pinned) => pinned.server !== server);
  const all = [...(key ? [{ server, key }] : []), ...others].slice(0, MAX_HOST_KEYS);
  return all.length > 0 ? all : undefined;
}
