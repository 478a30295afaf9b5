import { createServer, request, type Server } from "node:https";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { listen } from "../../../net/listen.ts";
import { reportDeath, startComponent } from "./component.ts";
import type { Credentials } from "./credentials.ts";

export interface WorkloadControllerOptions {
  file: string;
  dir: string;
  /** The API server's address. */
  server: string;
  credentials: Credentials;
  /** The label of the Deployments and Pods that they are not to see. */
  hidden: string;
  /** Aborted when the controller manager dies. */
  failed: AbortController;
}

const CONTROLLERS = ["deployment-controller", "replicaset-controller", "endpointslice-controller"];
const NARROWED = ["/apis/apps/v1/deployments", "/api/v1/pods"];

/** Runs Kubernetes' controllers of Deployments, ReplicaSets and EndpointSlices, in a controller manager of their own. */
export async function startWorkloadControllers(options: WorkloadControllerOptions): Promise<AsyncDisposable> {
  const { token, tls } = options.credentials;
  await using owned = new AsyncDisposableStack();
  const { port } = owned.use(await listen(narrowingProxy(options)));
  const kubeconfig = join(options.dir, "workloads.kubeconfig");
  await writeKubeconfig(kubeconfig, { server: `https://127.0.0.1:${port}`, ca: tls.ca, user: { token } });
  const flags = {
    kubeconfig,
    controllers: CONTROLLERS.join(","),
    "leader-elect": "false",
    "secure-port": "0",
    "kube-api-qps": "2000",
    "kube-api-burst": "4000",
  };
  reportDeath(owned.use(startComponent(options.file, flags, options.dir)), options.failed);
  return owned.move();
}

/** The controllers take no selector, so this adds one to what they list and watch. It adds no credentials. */
function narrowingProxy({ server, credentials: { tls }, hidden }: WorkloadControllerOptions): Server {
  const { hostname, port } = new URL(server);
  return createServer({ cert: tls.cert, key: tls.key }, (incoming, response) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url ?? "", server);
    if (NARROWED.includes(url.pathname)) url.searchParams.set("labelSelector", `!${hidden}`);
    const outgoing = request(
      { hostname, port, path: url.pathname + url.search, method, headers, ca: tls.ca },
      (answer) => {
        response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        pipeline(answer, response, () => {});
      },
    );
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  });
}
