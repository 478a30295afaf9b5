import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { AsyncDisposableStack, DisposableStack } from "@whatwg-node/disposablestack";
import { KubeClient } from "../../../kube/client.ts";
import { writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { type Reservation, reservePort } from "../../../net/listen.ts";
import { messageOf } from "../../../util/errors.ts";
import { auditFlags } from "../../audit-log.ts";
import { withDeadline } from "../../steps.ts";
import { type Component, type Flags, reportDeath, startComponent } from "./component.ts";
import { type Credentials, files } from "./credentials.ts";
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
  credentials: Credentials;
  /** Without a collector, a foreground deletion would wait for ever. */
  garbageCollection: boolean;
  /** Aborted when the server dies after it was ready. */
  failed: AbortController;
  signal: AbortSignal;
  pickPort?: (() => Promise<Reservation>) | undefined;
}

const PORT_ATTEMPTS = 5;
const START_SECONDS = 180;
const POLL_MS = 50;
// Go's default spends much of the API server's time on collecting garbage. The limit is a soft one. A long run keeps
// over 400 MB alive, and a limit close to that has the collector run all the time.
const COLLECTOR = { GOGC: "300", GOMEMLIMIT: "640MiB" };

export async function startApiServer(options: ApiServerOptions): Promise<ApiServer> {
  const { file, dir, failed, pickPort = reservePort } = options;
  const kubeconfig = join(dir, "kubeconfig");
  const { token, tls } = options.credentials;
  const disposed = new AbortController();

  const launch = async (port: number, signal: AbortSignal): Promise<Component> => {
    await using owned = new AsyncDisposableStack();
    const server = owned.use(startComponent(file, flagsFor(port, options.garbageCollection), dir, { env: COLLECTOR }));
    using kube = KubeClient.fromFile(kubeconfig);
    await untilReady(server, kube, AbortSignal.any([signal, server.died, failed.signal]));
    reportDeath(server, failed);
    owned.move();
    return server;
  };

  let current: Component | undefined;
  using ports = new DisposableStack();
  let port = 0;
  for (let attempt = 1; !current; attempt++) {
    ({ port } = ports.use(await pickPort()));
    await writeKubeconfig(kubeconfig, { server: `https://127.0.0.1:${port}`, ca: tls.ca, user: { token } });
    current = await launch(port, options.signal).catch((error) => {
      if (attempt < PORT_ATTEMPTS && messageOf(error).includes("address already in use")) return undefined;
      throw error;
    });
  }

  // Nothing listens on the port during a restart.
  const held = ports.move();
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
      held.dispose();
    },
  };
}

function untilReady(server: Component, kube: KubeClient, signal: AbortSignal): Promise<void> {
  let answer = "";
  const what = (): string => `kube-apiserver is not ready (${answer})\n${server.lastOutput()}`;
  return withDeadline(START_SECONDS, what, signal, async (signal) => {
    for (;;) {
      try {
        await kube.requestText({ path: "/readyz", signal });
        return;
      } catch (error) {
        answer = messageOf(error);
      }
      await delay(POLL_MS, undefined, { signal });
    }
  });
}

function flagsFor(port: number, garbageCollection: boolean): Flags {
  return {
    "etcd-servers": ETCD_URL,
    // etcd keeps every version since the last compaction but one, which by default is up to ten minutes of runs.
    "etcd-compaction-interval": "1m",
    "bind-address": "127.0.0.1",
    "secure-port": String(port),
    "tls-cert-file": files.serverCert,
    "tls-private-key-file": files.serverKey,
    "kubelet-certificate-authority": files.ca,
    "kubelet-client-certificate": files.clientCert,
    "kubelet-client-key": files.clientKey,
    "kubelet-preferred-address-types": "InternalIP",
    "enable-garbage-collector": String(garbageCollection),
    // It adds finalizers to claims, which only the controller manager takes off again.
    ...(!garbageCollection && { "disable-admission-plugins": "StorageObjectInUseProtection" }),
    // No pod network exists, and a loopback address may not be published as an endpoint.
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": "10.96.0.0/16",
    "authorization-mode": "RBAC",
    "token-auth-file": files.tokens,
    "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
    "service-account-key-file": files.serviceAccountKey,
    "service-account-signing-key-file": files.serviceAccountKey,
    "allow-privileged": "true",
    "enable-priority-and-fairness": "false",
    // Streamed lists need a newer etcd than conda-forge has, and would break any watch that names no version.
    "feature-gates": "WatchList=false",
    profiling: "false",
    ...auditFlags("."),
  };
}
