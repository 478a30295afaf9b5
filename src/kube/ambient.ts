import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { delimiter, join } from "node:path";
import type { Env } from "../process/group.ts";
import { KubeClient } from "./client.ts";
import { type Entries, readKubeconfig } from "./kubeconfig-file.ts";

const ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";

/**
 * The cluster that kubectl would use: KUBECONFIG, then ~/.kube/config, then the pod's own ServiceAccount. It is for
 * commands that a user points at a cluster. Environments never call it.
 */
export function ambientClient(env: Env, context?: string): KubeClient {
  const candidates = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? "", ".kube", "config")];
  const files = candidates.filter((file) => file && existsSync(file));
  if (files.length === 0 && !env.KUBERNETES_SERVICE_HOST) {
    throw new Error(`no kubeconfig at ${candidates.join(", ")}; set KUBECONFIG`);
  }
  const config = files.length > 0 ? merged(files) : inPod(env);
  return new KubeClient({ ...config, currentContext: context ?? config.currentContext }, env);
}

/** The namespace of the client's context, if it names one. */
export function contextNamespace({ current }: KubeClient): string | undefined {
  return current.context?.namespace;
}

// As in kubectl, the first file to set a name wins.
function merged(files: string[]): Entries {
  const parts = files.map(readKubeconfig);
  return {
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? "",
  };
}

function inPod({ KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port }: Env): Entries {
  const name = "in-cluster";
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const file = join(ACCOUNT_DIR, "namespace");
  return {
    clusters: [{ name, server, caFile: join(ACCOUNT_DIR, "ca.crt"), skipTLSVerify: false }],
    users: [{ name, tokenFile: join(ACCOUNT_DIR, "token") }],
    contexts: [{ name, cluster: name, user: name, ...(existsSync(file) && { namespace: readFileSync(file, "utf8") }) }],
    currentContext: name,
  };
}
