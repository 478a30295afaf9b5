import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import {
  type Cluster,
  type Context,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from "@kubernetes/client-node/dist/config_types.js";
import { load } from "js-yaml";
import { decodeText } from "../util/decode.ts";

export interface Plugin {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
}

/** With what client-go reads of a user and the library does not, or not in the same way. Paths are absolute. */
export interface FullUser extends User {
  tokenFile?: string | undefined;
  plugin?: Plugin | undefined;
  impersonation?: Record<string, string | string[]>;
}

export interface FullCluster extends Cluster {
  /** What the cluster's entry holds for a plugin. */
  pluginConfig?: unknown;
}

interface WrittenUser {
  tokenFile?: string;
  exec?: Plugin | null;
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[];
  "as-user-extra"?: Record<string, string[]>;
}

interface Written {
  clusters?: { cluster: { extensions?: { name: string; extension: unknown }[] } }[];
  users?: { user?: WrittenUser | null }[];
  contexts?: unknown;
  "current-context"?: string;
}

/** A kubeconfig's entries, as the library's `loadFromOptions` takes them. Its `KubeConfig` is slow to load for a CLI. */
export interface Entries {
  clusters: FullCluster[];
  users: FullUser[];
  contexts: Context[];
  currentContext: string;
}

/** What the current context names. */
export interface Current {
  context: Context | undefined;
  cluster: FullCluster | undefined;
  user: FullUser | undefined;
}

export function currentOf({ clusters, users, contexts, currentContext }: Entries): Current {
  const context = contexts.find(({ name }) => name === currentContext);
  return {
    context,
    cluster: clusters.find(({ name }) => name === context?.cluster),
    user: users.find(({ name }) => name === context?.user),
  };
}

export function readKubeconfig(file: string): Entries {
  const dir = resolve(dirname(file));
  try {
    const written = (load(decodeText(readFileSync(file))) ?? {}) as Written;
    const pluginConfigOf = (at: number): unknown =>
      written.clusters?.[at]?.cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")
        ?.extension;
    return {
      clusters: newClusters(written.clusters).map((cluster, at) => ({
        ...cluster,
        ...(cluster.caFile && { caFile: resolve(dir, cluster.caFile) }),
        pluginConfig: pluginConfigOf(at),
      })),
      users: newUsers(written.users).map((user, at) => complete(user, written.users?.[at]?.user ?? {}, dir)),
      contexts: newContexts(written.contexts),
      currentContext: written["current-context"] ?? "",
    };
  } catch (error) {
    // The YAML parser's later lines quote the file, which holds credentials.
    throw new Error(`cannot read the kubeconfig ${file}: ${(error as Error).message.split("\n")[0]}`);
  }
}

function complete({ exec: _, ...user }: User, written: WrittenUser, dir: string): FullUser {
  const { tokenFile, exec } = written;
  if (exec && typeof exec.command !== "string") throw new Error(`the user ${user.name} has an exec with no command`);
  const extra = Object.entries(written["as-user-extra"] ?? {});
  const headers = [
    ["Impersonate-User", written.as],
    ["Impersonate-Uid", written["as-uid"]],
    ["Impersonate-Group", written["as-groups"]],
    ...extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
  ];
  return {
    ...user,
    ...(user.certFile && { certFile: resolve(dir, user.certFile) }),
    ...(user.keyFile && { keyFile: resolve(dir, user.keyFile) }),
    tokenFile: tokenFile && resolve(dir, tokenFile),
    plugin: exec
      ? { ...exec, command: exec.command.includes("/") ? resolve(dir, exec.command) : exec.command }
      : undefined,
    impersonation: Object.fromEntries(written.as ? headers.filter(([, value]) => value?.length) : []),
  };
}
