import { type HttpScaledObject, httpScaledObjects } from "../../../kube/keda.ts";
import { poll } from "../../../util/poll.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { forward } from "../network/forward.ts";
import type { Handler, ServiceProxy } from "../network/service-proxy.ts";

/** The add-on's default. */
const HOLD_MS = 20_000;

/** Finds the HTTPScaledObject that has a request's host, holds the request until its Service has an endpoint, and passes it on. */
export function interceptor(
  cluster: Cluster,
  services: ServiceProxy,
  onRequest: (object: HttpScaledObject) => void,
): Handler {
  const withoutPort = (host = ""): string => host.replace(/:\d+$/, "");
  return async (incoming, response, left) => {
    const object = cluster
      .cache(httpScaledObjects)
      .list()
      .find(({ spec }) => spec.hosts?.map(withoutPort).includes(withoutPort(incoming.headers.host)));
    if (!object) return void response.writeHead(404).end("Not Found");
    onRequest(object);

    const { service: name, port } = object.spec.scaleTargetRef;
    let target: number | undefined;
    const hasEndpoint = async (): Promise<boolean> => {
      target = await services.endpoint({ namespace: object.metadata.namespace, name }, port);
      return target !== undefined;
    };
    await poll(hasEndpoint, HOLD_MS, left);
    if (target) await forward(incoming, response, target, left);
    else response.writeHead(502).end(`port ${port} of Service ${name} has no ready endpoint`);
  };
}
