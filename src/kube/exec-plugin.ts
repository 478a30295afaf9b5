import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { Env } from "../process/group.ts";
import type { FullCluster, Plugin } from "./kubeconfig-file.ts";

/** The status of an ExecCredential. */
export interface Issued {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Time enough to log in with a browser. */
const LIMIT_MS = 300_000;

/** Runs a kubeconfig's credential plugin. It has no terminal. Neither its arguments nor its stdout reach an error. */
export async function runPlugin(plugin: Plugin, current: FullCluster | undefined, env: Env): Promise<Issued> {
  const { apiVersion, command, installHint } = plugin;
  const cluster = plugin.provideClusterInfo ? await describe(current) : undefined;
  const variables = {
    ...env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec: { cluster, interactive: false } }),
  };
  // Not in a process group of ours, which would take a browser that it opens down with it.
  const running = promisify(execFile)(command, plugin.args ?? [], { env: variables, timeout: LIMIT_MS });
  running.child.stdin?.end();
  const who = `the kubeconfig's credential plugin ${command}`;
  const { stdout } = await running.catch(({ code, killed, stderr = "" }) => {
    if (code === "ENOENT") throw new Error(`${who} is not installed${installHint ? `. ${installHint}` : ""}`);
    throw new Error(`${who} ${killed ? "did not finish" : `failed (${code})`}: ${stderr.trim().slice(-2_000)}`);
  });
  try {
    const { status } = JSON.parse(stdout) as { status: Issued };
    if (typeof status.token === "string" && status.token) return status;
    if (status.clientCertificateData && status.clientKeyData) return status;
  } catch {
    // The parser's message would quote the output.
  }
  throw new Error(`${who} printed no ExecCredential with a token, or with a certificate and its key`);
}

async function describe(cluster: FullCluster | undefined): Promise<object> {
  return {
    server: cluster?.server,
    "tls-server-name": cluster?.tlsServerName,
    "insecure-skip-tls-verify": cluster?.skipTLSVerify || undefined,
    "certificate-authority-data": cluster?.caFile ? await readFile(cluster.caFile, "base64") : cluster?.caData,
    "proxy-url": cluster?.proxyUrl,
    config: cluster?.pluginConfig,
  };
}
