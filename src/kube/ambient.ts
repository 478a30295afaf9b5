import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Env } from "../process/group.ts";
import { KubeClient } from "./client.ts";
import { readKubeconfig } from "./kubeconfig-file.ts";

/**
 * The cluster that kubectl would use: KUBECONFIG, then ~/.kube/config, then the pod's own ServiceAccount. It is for
 * commands that a user points at a cluster. Environments never call it.
 */
export function ambientClient(env: Env, context?: string): KubeClient {
  const candidates = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? "", ".kube", "config")];
  const files = candidates.filter((file) => file && existsSync(file));
  const config = new KubeConfig();
  if (files.length > 0) merge(config, files);
  else if (env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else throw new Error(`no kubeconfig at ${candidates.join(", ")}; set KUBECONFIG`);
  if (context !== undefined) config.setCurrentContext(context);
  return new KubeClient(config, env);
}

/** The namespace of the client's context, if it names one. */
export function contextNamespace({ config }: KubeClient): string | undefined {
  return config.getContextObject(config.getCurrentContext())?.namespace;
}

// As in kubectl, the first file to set a name wins. The library's own merge throws on a repeated name.
function merge(config: KubeConfig, files: string[]): void {
  const parts = files.map(readKubeconfig);
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? "",
  });
}
