import { generateKeyPairSync, randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { KubeClient } from "../../../kube/client.ts";
import { writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { messageOf } from "../../../process/errors.ts";
import { freePort } from "../../../process/listen.ts";
import { auditFlags } from "../../audit-log.ts";
import { withDeadline } from "../../steps.ts";
import { type Component, type Flags, reportDeath, startComponent } from "./component.ts";
import { ETCD_URL } from "./etcd.ts";

export interface ApiServer extends AsyncDisposable {
  /** With every right. */
  readonly kubeconfig: string;
  /** Kills the server and resolves once a new one is ready at the same address. */
  restart(): Promise<void>;
}

export interface ApiServerOptions {
  file: string;
  dir: string;
  /** Aborted when the server dies after it was ready. */
  failed: AbortController;
  signal: AbortSignal;
  pickPort?: (() => Promise<number>) | undefined;
}

/** Relative to the control plane's directory. The server makes its own certificate and appends its issuer. */
export const SERVING_CERTIFICATE = "certs/apiserver.crt";
export const SERVICE_ACCOUNT_KEY = "service-accounts.key";

const PORT_ATTEMPTS = 5;
const START_SECONDS = 180;
const POLL_MS = 50;

export async function startApiServer(options: ApiServerOptions): Promise<ApiServer> {
  const { file, dir, failed, pickPort = freePort } = options;
  const kubeconfig = join(dir, "kubeconfig");
  const token = await writeCredentials(dir);
  const disposed = new AbortController();

  const launch = async (port: number, signal: AbortSignal): Promise<Component> => {
    await using owned = new AsyncDisposableStack();
    const server = owned.use(startComponent(file, flagsFor(port), dir));
    let written: string | undefined;
    const probe = async (signal: AbortSignal): Promise<void> => {
      const ca = await readFile(join(dir, SERVING_CERTIFICATE), "utf8");
      const access = { server: `https://127.0.0.1:${port}`, ca, user: { token } };
      // On a restart others may be reading the file, and it is already right.
      if (!current && ca !== written) await writeKubeconfig(kubeconfig, access);
      written = ca;
      using kube = KubeClient.fromFile(kubeconfig);
      await kube.requestText({ path: "/readyz", signal });
    };
    await untilReady(server, probe, AbortSignal.any([signal, server.died, failed.signal]));
    reportDeath(server, failed);
    owned.move();
    return server;
  };

  let current: Component | undefined;
  let port = 0;
  for (let attempt = 1; !current; attempt++) {
    port = await pickPort();
    current = await launch(port, options.signal).catch((error) => {
      if (attempt < PORT_ATTEMPTS && messageOf(error).includes("address already in use")) return undefined;
      throw error;
    });
  }

  let restarts = Promise.resolve();
  const restart = async (): Promise<void> => {
    await current?.[Symbol.asyncDispose]();
    current = await launch(port, disposed.signal).catch((error) => {
      if (!disposed.signal.aborted) failed.abort(error);
      throw error;
    });
  };
  return {
    kubeconfig,
    restart: () => {
      restarts = restarts.then(restart);
      return restarts;
    },
    [Symbol.asyncDispose]: async () => {
      disposed.abort(new Error("the control plane was stopped"));
      await restarts.catch(() => {});
      await current?.[Symbol.asyncDispose]();
    },
  };
}

function untilReady(
  server: Component,
  probe: (signal: AbortSignal) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let answer = "";
  const what = (): string => `kube-apiserver is not ready (${answer})\n${server.lastOutput()}`;
  return withDeadline(START_SECONDS, what, signal, async (signal) => {
    for (;;) {
      try {
        return await probe(signal);
      } catch (error) {
        answer = messageOf(error);
      }
      await delay(POLL_MS, undefined, { signal });
    }
  });
}

async function writeCredentials(dir: string): Promise<string> {
  const token = randomBytes(32).toString("hex");
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" });
  await writeFile(join(dir, "tokens.csv"), `${token},func-conformance,func-conformance,system:masters\n`, {
    mode: 0o600,
  });
  await writeFile(join(dir, SERVICE_ACCOUNT_KEY), key, { mode: 0o600 });
  return token;
}

function flagsFor(port: number): Flags {
  return {
    "etcd-servers": ETCD_URL,
    "bind-address": "127.0.0.1",
    "secure-port": String(port),
    "cert-dir": "certs",
    // No pod network exists, and a loopback address may not be published as an endpoint.
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": "10.96.0.0/16",
    "authorization-mode": "RBAC",
    "token-auth-file": "tokens.csv",
    "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
    "service-account-key-file": SERVICE_ACCOUNT_KEY,
    "service-account-signing-key-file": SERVICE_ACCOUNT_KEY,
    "allow-privileged": "true",
    "enable-priority-and-fairness": "false",
    // Streamed lists need a newer etcd than conda-forge has, and would break any watch that names no version.
    "feature-gates": "WatchList=false",
    profiling: "false",
    ...auditFlags("."),
  };
}
