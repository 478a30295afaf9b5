import { type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { brokers, type Trigger, triggers } from "../../../kube/eventing.ts";
import { routes } from "../../../kube/knative.ts";
import { conditionOf, type ObjectRef } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { pause } from "../controllers/retry.ts";
import { type Handler, SERVICE_NAME } from "../network/service-proxy.ts";
import { Unsupported } from "../refusal.ts";
import { EVENTING } from "./admission.ts";

/** In the binary mode of the HTTP binding. */
interface CloudEvent {
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Eventing's default for a Broker: ten retries, the first after 0.2 s, and each later one after twice as long. */
const RETRY_DELAYS_MS = Array.from({ length: 10 }, (_, retry) => 200 * 2 ** retry);
const RETRIED = [404, 408, 409, 429];

/** Takes events for every Broker, and posts each to the subscribers of the Triggers whose filter it passes. */
export class BrokerIngress implements Disposable {
  readonly #cluster: Cluster;
  readonly #servicesPort: number;
  readonly #stop = new AbortController();

  constructor(cluster: Cluster, servicesPort: number) {
    this.#cluster = cluster;
    this.#servicesPort = servicesPort;
  }

  readonly serve: Handler = async (incoming, response) => {
    response.writeHead(await this.#accept(incoming)).end();
  };

  [Symbol.dispose](): void {
    this.#stop.abort();
  }

  async #accept(incoming: IncomingMessage): Promise<number> {
    if (incoming.method !== "POST") return 405;
    const [, namespace, name = ""] = /^\/([^/]+)\/([^/]+)\/?$/.exec(incoming.url ?? "") ?? [];
    if (!namespace) return 400;
    if (incoming.headers["content-type"]?.startsWith("application/cloudevents")) {
      this.#refuse({ namespace }, "an event in structured mode");
      return 501;
    }
    if (!["specversion", "id", "source", "type"].every((attribute) => incoming.headers[`ce-${attribute}`])) return 400;
    if (!this.#cluster.cache(brokers).get({ namespace, name })) return 404;

    const own = Object.entries(incoming.headers).filter(([header]) => /^(ce-.+|content-type)$/.test(header));
    const event = { headers: Object.fromEntries(own), body: await buffer(incoming) };
    for (const trigger of this.#cluster.cache(triggers).list()) {
      const { metadata, spec } = trigger;
      const listens = metadata.namespace === namespace && spec.broker === name;
      if (!listens || conditionOf(trigger, "Ready")?.status !== "True" || !passes(event, trigger)) continue;
      this.#deliver(event, trigger).catch((error) => this.#cluster.report("Trigger", metadata, error));
    }
    return 202;
  }

  async #deliver(event: CloudEvent, { metadata, status }: Trigger): Promise<void> {
    const url = new URL(status?.subscriberUri ?? "");
    const port = this.#portOf(url);
    if (!port) return this.#refuse(metadata, `the subscriber ${url.origin}, which is outside the cluster`);
    const { signal } = this.#stop;
    for (const delayMs of [0, ...RETRY_DELAYS_MS]) {
      await pause(delayMs, signal);
      if (signal.aborted || !this.#cluster.cache(triggers).get(metadata)) return;
      const { statusCode = 502, headers } = (await post(event, url, port, signal)) ?? {};
      if (statusCode >= 500 || RETRIED.includes(statusCode)) continue;
      const isEvent = headers?.["ce-id"] ?? headers?.["content-type"]?.startsWith("application/cloudevents");
      if (isEvent) this.#refuse(metadata, "an event in reply");
      return;
    }
  }

  /** This machine's port for the name of a Service or the URL of a Route. Nothing is sent anywhere else. */
  #portOf({ protocol, hostname, origin, port }: URL): number | undefined {
    if (protocol === "http:" && SERVICE_NAME.test(hostname)) return this.#servicesPort;
    const isRoute = this.#cluster
      .cache(routes)
      .list()
      .some(({ status }) => status?.url === origin);
    return isRoute ? Number(port) : undefined;
  }

  #refuse(ref: Pick<ObjectRef, "namespace">, what: string): void {
    this.#cluster.refused(ref, new Unsupported(EVENTING, what).limit);
  }
}

/** An empty value in a filter asks only that the event has the attribute. */
function passes({ headers }: CloudEvent, { spec }: Trigger): boolean {
  return Object.entries(spec.filter?.attributes ?? {}).every(([name, wanted]) => {
    const value = headers[name === "datacontenttype" ? "content-type" : `ce-${name}`];
    return wanted === "" ? Boolean(value) : value === wanted;
  });
}

/** Resolves with nothing if there is no answer. */
function post(event: CloudEvent, url: URL, port: number, signal: AbortSignal): Promise<IncomingMessage | undefined> {
  const headers = { ...event.headers, host: url.host };
  const options = {
    host: "127.0.0.1",
    port,
    method: "POST",
    path: url.pathname + url.search,
    headers,
    agent: false,
    signal,
  };
  return new Promise((resolve) => {
    request(options, (answer) => resolve(answer.resume()))
      .on("error", () => resolve(undefined))
      .end(event.body);
  });
}
