import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DisposableStack } from "@whatwg-node/disposablestack";
import { files, writeCredentials } from "../../src/environments/embedded/control-plane/credentials.ts";
import { ensureTools } from "../../src/environments/tools/index.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { writeKubeconfig } from "../../src/kube/kubeconfig.ts";
import { reservePort } from "../../src/net/listen.ts";
import { type RunningProcess, startProcess } from "../../src/process/group.ts";
import type { Bench } from "./bench.ts";
import { medianOf } from "./figures.ts";

/** B, for a measurement that is too long to take turns with it. */
export function measureB(bench: Bench): Promise<number> {
  return medianOf(bench.rounds, () => bareStartSeconds(bench));
}

/** The unit B. The flags are only those that the servers require, so that tuning the environment cannot move it. */
export async function bareStartSeconds(bench: Bench): Promise<number> {
  bench.signal?.throwIfAborted();
  const tools = await ensureTools(["etcd", "kube-apiserver"], { env: bench.env });
  const cwd = await mkdtemp(join(bench.dir, "bare-"));
  const { token, tls } = await writeCredentials(cwd);
  using ports = new DisposableStack();
  const reserve = async (): Promise<number> => ports.use(await reservePort()).port;
  const [client, peer, port] = [await reserve(), await reserve(), await reserve()];
  const url = `http://127.0.0.1:${client}`;
  await writeKubeconfig(join(cwd, "kubeconfig"), { server: `https://127.0.0.1:${port}`, ca: tls.ca, user: { token } });
  using kube = KubeClient.fromFile(join(cwd, "kubeconfig"));

  const started = performance.now();
  await using etcd = startProcess(
    tools.etcd,
    [`--listen-client-urls=${url}`, `--advertise-client-urls=${url}`, `--listen-peer-urls=http://127.0.0.1:${peer}`],
    { cwd, env: {} },
  );
  await untilAnswered(etcd, async () => (await fetch(`${url}/health`)).text());
  await using server = startProcess(
    tools["kube-apiserver"],
    [
      `--etcd-servers=${url}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      `--secure-port=${port}`,
      `--tls-cert-file=${files.serverCert}`,
      `--tls-private-key-file=${files.serverKey}`,
      `--token-auth-file=${files.tokens}`,
      "--authorization-mode=RBAC",
      "--service-account-issuer=https://kubernetes.default.svc",
      `--service-account-key-file=${files.serviceAccountKey}`,
      `--service-account-signing-key-file=${files.serviceAccountKey}`,
    ],
    { cwd, env: {} },
  );
  await untilAnswered(server, () => kube.requestText({ path: "/readyz" }));
  return (performance.now() - started) / 1000;
}

async function untilAnswered(server: RunningProcess, ask: () => Promise<unknown>): Promise<void> {
  let exited = false;
  void server.exited.then(() => (exited = true));
  while ((await ask().catch(() => undefined)) === undefined) {
    if (exited) throw new Error(`a bare server exited:\n${server.tail()}`);
    await delay(50);
  }
}
