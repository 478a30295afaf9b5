import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import which from "which";
import type { Env } from "../process/group.ts";
import { parseFirstDocument } from "./documents.ts";
import { Fields } from "./fields.ts";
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

/** Runs a kubeconfig's credential plugin. Neither its arguments nor its stdout reach an error. */
export async function runPlugin(plugin: Plugin, current: FullCluster, env: Env): Promise<Issued> {
  const { apiVersion, command, installHint, interactiveMode } = plugin;
  const who = `the kubeconfig's credential plugin ${command}`;
  const interactive = interactiveMode !== "Never" && isatty(0);
  if (interactiveMode === "Always" && !interactive) throw new Error(`${who} needs a terminal as standard input`);
  // A PATH among the plugin's own variables does not count for finding it.
  const program = await which(command, { path: env.PATH, nothrow: true });
  if (!program) throw new Error(`${who} is not installed${installHint ? `. ${installHint}` : ""}`);

  const cluster = plugin.provideClusterInfo ? await describe(current) : undefined;
  const variables = {
    ...env,
    ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec: { cluster, interactive } }),
  };
  const issued = issuedIn(await outputOf(program, plugin.args, variables, interactive, who), apiVersion);
  if (issued) return issued;
  throw new Error(`${who} printed no ExecCredential of ${apiVersion} with a token, or with a certificate and its key`);
}

/** Its stderr, where it asks for a login, is passed on as it comes. Where nobody may be reading, a failure quotes it too. */
async function outputOf(program: string, args: string[], env: Env, interactive: boolean, who: string): Promise<string> {
  // Not in a process group of ours, which would take a browser that it opens down with it.
  const child = spawn(program, args, {
    env,
    timeout: LIMIT_MS,
    stdio: [interactive ? "inherit" : "ignore", "pipe", isatty(2) ? "inherit" : "pipe"],
  });
  let said = "";
  child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
    process.stderr.write(chunk);
    said = (said + chunk).slice(-2_000);
  });
  const closed = new Promise((resolve) => child.on("close", resolve));
  const [stdout, [code, signal]] = await Promise.all([text(child.stdout as Readable), once(child, "exit")]);
  if (code === 0) {
    // That browser may hold the pipe for as long as it is open.
    (child.stderr as Socket | null)?.unref();
    return stdout;
  }
  if (!child.killed) await closed;
  throw new Error(
    `${who} ${child.killed ? "did not finish" : `failed (${code ?? signal})`}${said && `: ${said.trim()}`}`,
  );
}

function issuedIn(output: string, wanted: string): Issued | undefined {
  try {
    const credential = new Fields(parseFirstDocument(output, "it"));
    const status = credential.map("status");
    const [token, cert, key] = ["token", "clientCertificateData", "clientKeyData"].map((name) => status.text(name));
    const isWhole = (token || cert) && !cert === !key;
    return isWhole && credential.text("apiVersion") === wanted ? (credential.raw("status") as Issued) : undefined;
  } catch {
    return undefined;
  }
}

async function describe(cluster: FullCluster): Promise<object> {
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": cluster.caFile ? await readFile(cluster.caFile, "base64") : cluster.caData,
    "proxy-url": cluster.proxyUrl,
    config: cluster.pluginConfig,
  };
}
