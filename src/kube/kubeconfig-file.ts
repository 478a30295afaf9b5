// One kubeconfig file, as client-go decodes it. What an entry lacks matters only once it is used.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Cluster, Context, User } from "@kubernetes/client-node";
import { decodeText } from "../util/decode.ts";
import { codeOf, messageOf } from "../util/errors.ts";
import { parseFirstDocument } from "./documents.ts";
import { Fields } from "./fields.ts";

/** A user's `exec`, in the form that a kubeconfig has it. */
export interface Plugin {
  apiVersion: string;
  command: string;
  args: string[];
  env: { name: string; value: string }[];
  installHint: string;
  provideClusterInfo: boolean;
  interactiveMode: string;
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

export class NoKubeconfig extends Error {
  override name = "NoKubeconfig";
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
  try {
    return entriesOf(new Fields(parseFirstDocument(decodeText(readFileSync(file)), "it")), resolve(dirname(file)));
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new NoKubeconfig(`no kubeconfig at ${file}`);
    throw new Error(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  }
}

function entriesOf(config: Fields, dir: string): Entries {
  if (!["", "Config"].includes(config.text("kind"))) throw new Error("its kind must be Config");
  if (!["", "v1"].includes(config.text("apiVersion"))) throw new Error("its apiVersion must be v1");
  const named = <T>(kind: string, read: (entry: Fields) => T): (T & { name: string })[] => {
    const names = new Set<string>();
    return config.maps(`${kind}s`).map((entry) => {
      const name = entry.text("name");
      if (names.has(name)) throw new Error(`it has two ${kind}s named "${name}"`);
      names.add(name);
      return { name, ...read(entry.map(kind)) };
    });
  };
  return {
    clusters: named("cluster", (cluster) => clusterOf(cluster, dir)),
    users: named("user", (user) => userOf(user, dir)),
    contexts: named("context", (context) => ({
      cluster: context.text("cluster"),
      user: context.text("user"),
      ...given({ namespace: context.text("namespace") }),
    })),
    currentContext: config.text("current-context"),
  };
}

function clusterOf(cluster: Fields, dir: string): Omit<FullCluster, "name"> {
  const server = cluster.text("server");
  const forPlugins = cluster.maps("extensions").find((one) => one.text("name") === "client.authentication.k8s.io/exec");
  return {
    // Without a scheme client-go speaks plain HTTP, whatever else the entry holds.
    server: server === "" || server.includes("://") ? server : `http://${server}`,
    skipTLSVerify: cluster.flag("insecure-skip-tls-verify"),
    pluginConfig: forPlugins?.raw("extension"),
    ...given({
      caFile: pathIn(dir, cluster.text("certificate-authority")),
      caData: cluster.base64("certificate-authority-data"),
      tlsServerName: cluster.text("tls-server-name"),
      proxyUrl: cluster.text("proxy-url"),
    }),
  };
}

function userOf(user: Fields, dir: string): Omit<FullUser, "name"> {
  const extra = user.map("as-user-extra");
  return {
    ...given({
      certFile: pathIn(dir, user.text("client-certificate")),
      certData: user.base64("client-certificate-data"),
      keyFile: pathIn(dir, user.text("client-key")),
      keyData: user.base64("client-key-data"),
      token: user.text("token"),
      tokenFile: pathIn(dir, user.text("tokenFile")),
      username: user.text("username"),
      password: user.text("password"),
    }),
    authProvider: user.raw("auth-provider"),
    plugin: user.raw("exec") === undefined ? undefined : pluginOf(user.map("exec"), dir),
    impersonation: given({
      "Impersonate-User": user.text("as"),
      "Impersonate-Uid": user.text("as-uid"),
      "Impersonate-Group": user.texts("as-groups"),
      ...Object.fromEntries(
        extra.keys().map((key) => [`Impersonate-Extra-${encodeURIComponent(key)}`, extra.texts(key)]),
      ),
    }),
  };
}

function pluginOf(exec: Fields, dir: string): Plugin {
  const [apiVersion, command] = [exec.text("apiVersion"), exec.text("command")];
  return {
    apiVersion,
    command: command.includes("/") ? resolve(dir, command) : command,
    args: exec.texts("args"),
    env: exec.maps("env").map((variable) => ({ name: variable.text("name"), value: variable.text("value") })),
    installHint: exec.text("installHint"),
    provideClusterInfo: exec.flag("provideClusterInfo"),
    interactiveMode: exec.text("interactiveMode") || (/\/v1(alpha|beta)1$/.test(apiVersion) ? "IfAvailable" : ""),
  };
}

function pathIn(dir: string, path: string): string {
  return path && resolve(dir, path);
}

/** To Go, an empty value and an absent one are the same. */
function given<T extends Record<string, string | string[]>>(values: T): Partial<T> & Record<string, T[keyof T]> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value.length > 0)) as never;
}
