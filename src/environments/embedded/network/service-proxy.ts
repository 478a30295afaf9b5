import type { IncomingMessage, ServerResponse } from "node:http";
import { coreServices, endpointSlices, readyPods, slicesOf } from "../../../kube/network.ts";
import type { ObjectRef } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import type { Kubelet } from "../kubelet/kubelet.ts";
import { forward } from "./forward.ts";

export type Handler = (incoming: IncomingMessage, response: ServerResponse, left: AbortSignal) => Promise<void>;

export const SERVICE_NAME = /^([^.]+)\.([^.]+)\.svc(\.cluster\.local)?$/;
const MAX_ALIASES = 8;

/** Stands in for the cluster's DNS and kube-proxy, for HTTP. It reads the API for each request, and so costs nothing at rest. */
export class ServiceProxy {
  /** Servers that are no Pods here, by `HOST:PORT`. */
  readonly standIns = new Map<string, Handler>();
  readonly #cluster: Cluster;
  readonly #kubelet: Kubelet;

  constructor(cluster: Cluster, kubelet: Kubelet) {
    this.#cluster = cluster;
    this.#kubelet = kubelet;
  }

  /** Goes by the Host header. As in a cluster, a request that leads nowhere gets no answer. */
  serve(incoming: IncomingMessage, response: ServerResponse): void {
    const left = new AbortController();
    response.once("close", () => left.abort());
    this.#route(incoming, response, left.signal).catch((error) => {
      const [, name = "", namespace] = SERVICE_NAME.exec(incoming.headers.host?.split(":")[0] ?? "") ?? [];
      this.#cluster.report("Service", { namespace, name }, error);
      response.destroy();
    });
  }

  /** Puts this proxy's port in place of a `NAME.NAMESPACE.svc:PORT` that ends the argument, if that Service exists. */
  async inArgument(word: string, ownPort: number): Promise<string> {
    const [, before, host = ""] = /^(.*:)?([\w.-]+):\d+$/.exec(word) ?? [];
    const [, name, namespace] = SERVICE_NAME.exec(host) ?? [];
    const exists = name && (await this.#cluster.kube.find(coreServices, { namespace, name }));
    return exists ? `${before ?? ""}127.0.0.1:${ownPort}` : word;
  }

  /** This machine's port for one of the ready endpoints of a Service's port. */
  async endpoint(service: ObjectRef, port: number | undefined): Promise<number | undefined> {
    const { kube } = this.#cluster;
    const { namespace } = service;
    const served = (await kube.find(coreServices, service))?.spec.ports?.find((one) => one.port === port);
    if (!served) return undefined;
    const slices = await kube.list(endpointSlices, { namespace, labelSelector: slicesOf(service.name) });
    const ports = slices.flatMap((slice) => {
      const target = slice.ports?.find(({ name = "" }) => name === (served.name ?? ""));
      if (!target) return [];
      const containers = readyPods(slice).flatMap(
        (name) => this.#kubelet.sandbox({ namespace, name })?.containers ?? [],
      );
      return containers.flatMap((container) => container.machinePort(target.port) ?? []);
    });
    return ports[Math.floor(Math.random() * ports.length)];
  }

  async #route(incoming: IncomingMessage, response: ServerResponse, left: AbortSignal): Promise<void> {
    const asked = new URL(`http://${incoming.headers.host}`);
    const port = Number(asked.port || 80);
    for (let host = asked.hostname, aliases = 0; aliases < MAX_ALIASES; aliases++) {
      const standIn = this.standIns.get(`${host}:${port}`);
      if (standIn) return standIn(incoming, response, left);
      const [, name, namespace] = SERVICE_NAME.exec(host) ?? [];
      const service = name ? await this.#cluster.kube.find(coreServices, { namespace, name }) : undefined;
      if (!service) throw new Error(`no Service has the name ${host}`);
      if (!service.spec.externalName) {
        const target = await this.endpoint(service.metadata, port);
        if (!target) throw new Error(`port ${port} has no ready endpoint`);
        return forward(incoming, response, target, left);
      }
      host = service.spec.externalName;
    }
    throw new Error("its external names lead in a circle");
  }
}
