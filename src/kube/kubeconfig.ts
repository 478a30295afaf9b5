import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { type KubeClient, pathOf } from "./client.ts";
import { serviceAccounts } from "./core.ts";
import type { ObjectRef } from "./objects.ts";

/** One identity on one API server. Certificates and keys are PEM. */
export interface Access {
  server: string;
  ca?: string | undefined;
  tlsServerName?: string | undefined;
  insecure?: boolean | undefined;
  namespace?: string | undefined;
  user: { token: string } | { cert: string; key: string };
}

/** Writes a kubeconfig that only its owner can read. */
export async function writeKubeconfig(path: string, access: Access): Promise<void> {
  const name = "func-conformance";
  const base64 = (pem: string): string => Buffer.from(pem).toString("base64");
  const cluster = {
    server: access.server,
    "certificate-authority-data": access.ca && base64(access.ca),
    "tls-server-name": access.tlsServerName,
    "insecure-skip-tls-verify": access.insecure || undefined,
  };
  const user =
    "token" in access.user
      ? access.user
      : { "client-certificate-data": base64(access.user.cert), "client-key-data": base64(access.user.key) };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: access.namespace } }],
  };
  await writeFile(path, JSON.stringify(config, null, 2), { mode: 0o600 });
}

// Long enough for an environment that is left running. A cluster may grant less.
const TOKEN_SECONDS = 30 * 24 * 3600;

/** Access to the client's cluster as a ServiceAccount. */
export async function serviceAccountAccess(kube: KubeClient, account: ObjectRef): Promise<Access> {
  const { status } = await kube.request<{ status: { token: string } }>({
    method: "POST",
    path: pathOf(serviceAccounts, account, "token"),
    body: { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: { expirationSeconds: TOKEN_SECONDS } },
  });
  return { ...serverOf(kube), namespace: account.namespace, user: { token: status.token } };
}

/** Where the client's API server is, and how to trust it. */
export function serverOf(kube: KubeClient): Omit<Access, "user"> {
  const cluster = kube.config.getCurrentCluster();
  const caFromFile = cluster?.caFile ? readFileSync(cluster.caFile, "utf8") : undefined;
  return {
    server: cluster?.server ?? "",
    ca: cluster?.caData ? Buffer.from(cluster.caData, "base64").toString() : caFromFile,
    tlsServerName: cluster?.tlsServerName,
    insecure: cluster?.skipTLSVerify,
  };
}
