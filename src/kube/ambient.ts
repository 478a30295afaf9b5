import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { delimiter, join } from "node:path";
import type { Env } from "../process/group.ts";
import { KubeClient } from "./client.ts";
import { type Entries, NoKubeconfig, readKubeconfig } from "./kubeconfig-file.ts";

const ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";

/**
 * The cluster that kubectl would use: KUBECONFIG, then ~/.kube/config, then the pod's own ServiceAccount. It is for
 * commands that a user points at a cluster. Environments never call it.
 */
export function ambientClient(env: Env, context?: string): KubeClient {
  const candidates = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? "", ".kube", "config")];
  const files = candidates.filter(Boolean).flatMap(unlessMissing);
  if (files.length === 0 && !env.KUBERNETES_SERVICE_HOST) {
    throw new Error(`no kubeconfig at ${candidates.join(", ")}; set KUBECONFIG`);
  }
  const written = merged(files);
  const config = env.KUBERNETES_SERVICE_HOST && !(context ?? written.currentContext) ? inPod(env) : written;
  return new KubeClient({ ...config, currentContext: context ?? config.currentContext }, env);
}

/** The namespace of the client's context, if it names one. */
export function contextNamespace({ current }: KubeClient): string | undefined {
  return current.context?.namespace;
}

function unlessMissing(file: string): Entries[] {
  try {
    return [readKubeconfig(file)];
  } catch (error) {
    if (error instanceof NoKubeconfig) return [];
    throw error;
  }
}

// As in kubectl, the first file to set a name wins.
function merged(parts: Entries[]): Entries {
  return {
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? "",
  };
}

function inPod({ KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE }: Env): Entries {
  const name = "in-cluster";
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const file = join(ACCOUNT_DIR, "namespace");
  const namespace = POD_NAMESPACE || (existsSync(file) ? readFileSync(file, "utf8").trim() : "");
  return {
    clusters: [{ name, server, caFile: join(ACCOUNT_DIR, "ca.crt"), skipTLSVerify: false }],
    users: [{ name, tokenFile: join(ACCOUNT_DIR, "token") }],
    contexts: [{ name, cluster: name, user: name, ...(namespace && { namespace }) }],
    currentContext: name,
  };
}
