import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { type KubeClient, pathOf } from "./client.ts";
import { secrets, serviceAccounts } from "./core.ts";
import type { ObjectRef } from "./objects.ts";

/** One identity on one API server. Certificates and keys are PEM. */
export interface Access {
  server: string;
  ca?: string | undefined;
  tlsServerName?: string | undefined;
  insecure?: boolean | undefined;
  proxyUrl?: string | undefined;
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
    "proxy-url": access.proxyUrl,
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

/** Access to the client's cluster as a ServiceAccount. It ends when the account, or what it is bound to, is deleted. */
export async function serviceAccountAccess(
  kube: KubeClient,
  account: ObjectRef,
  boundObjectRef?: object,
): Promise<Access> {
  const spec = { expirationSeconds: TOKEN_SECONDS, boundObjectRef };
  const { status } = await kube.request<{ status: { token: string } }>({
    method: "POST",
    path: pathOf(serviceAccounts, account, "token"),
    body: { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec },
  });
  return { ...serverOf(kube), namespace: account.namespace, user: { token: status.token } };
}

/** Access as an account that outlives its user. `revoke` never rejects: it fails only where the cluster is gone. */
export async function revocableAccess(
  kube: KubeClient,
  account: ObjectRef,
): Promise<{ access: Access; revoke: () => Promise<void> }> {
  const anchor = { namespace: account.namespace, name: `func-conformance-token-${randomUUID()}` };
  const { uid } = (await kube.create(secrets, { metadata: anchor })).metadata;
  const access = await serviceAccountAccess(kube, account, {
    apiVersion: "v1",
    kind: "Secret",
    name: anchor.name,
    uid,
  });
  return { access, revoke: async () => void (await kube.delete(secrets, anchor).catch(() => {})) };
}

/** Where the client's API server is, and how to reach and trust it. */
export function serverOf(kube: KubeClient): Omit<Access, "user"> {
  const { cluster } = kube.current;
  const caFromFile = cluster?.caFile ? readFileSync(cluster.caFile, "utf8") : undefined;
  return {
    server: cluster?.server ?? "",
    ca: cluster?.caData ? Buffer.from(cluster.caData, "base64").toString() : caFromFile,
    tlsServerName: cluster?.tlsServerName,
    insecure: cluster?.skipTLSVerify,
    proxyUrl: cluster?.proxyUrl,
  };
}
