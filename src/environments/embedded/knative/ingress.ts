import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { pods } from "../../../kube/core.ts";
import { type Route, routes, type TrafficTarget } from "../../../kube/knative.ts";
import { type Listening, listen } from "../../../net/listen.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { pause } from "../controllers/retry.ts";
import type { Kubelet } from "../kubelet/kubelet.ts";
import { forward } from "../network/forward.ts";
import { serving } from "./names.ts";

interface Entrance {
  namespace: string | undefined;
  traffic: TrafficTarget[];
  listening: Promise<Listening>;
}

// Like Serving's activator, it holds a request while the Revision's container restarts.
const HOLD_MS = 30_000;

/** A loopback port for each Route, so that its URL works for any client without DNS or a Host header. */
export class Ingress implements AsyncDisposable {
  readonly #cluster: Cluster;
  readonly #kubelet: Kubelet;
  readonly #entrances = new Map<string, Entrance>();

  constructor(cluster: Cluster, kubelet: Kubelet) {
    this.#cluster = cluster;
    this.#kubelet = kubelet;
    cluster.on(routes, ({ type, object: { metadata } }) => {
      if (type === "deleted") this.#close(metadata.uid).catch((error) => cluster.report("Route", metadata, error));
    });
  }

  /** Sends the Route's requests to these Revisions from now on, and returns its URL. */
  async expose({ metadata: { namespace, uid } }: Route, traffic: TrafficTarget[]): Promise<string> {
    const entrance: Entrance = this.#entrances.get(uid) ?? {
      namespace,
      traffic,
      listening: listen(createServer((incoming, response) => void this.#serve(entrance, incoming, response))),
    };
    entrance.traffic = traffic;
    this.#entrances.set(uid, entrance);
    return `http://127.0.0.1:${(await entrance.listening).port}`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#entrances.keys()].map((uid) => this.#close(uid)));
  }

  async #close(uid: string): Promise<void> {
    const entrance = this.#entrances.get(uid);
    this.#entrances.delete(uid);
    await (await entrance?.listening)?.[Symbol.asyncDispose]();
  }

  async #serve({ namespace, traffic }: Entrance, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const revision = pick(traffic);
    if (!revision) return void response.writeHead(404).end();
    const left = new AbortController();
    response.once("close", () => left.abort());
    try {
      await forward(incoming, response, await this.#awaitPort(namespace, revision, left.signal), left.signal);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(502, { "content-type": "text/plain" }).end(`${messageOf(error)}\n`);
    }
  }

  async #awaitPort(namespace: string | undefined, revision: string, left: AbortSignal): Promise<number> {
    for (const deadline = Date.now() + HOLD_MS; !left.aborted && Date.now() < deadline; ) {
      for (const { metadata } of this.#cluster.cache(pods).list()) {
        if (metadata.namespace !== namespace || metadata.labels?.[serving.revision] !== revision) continue;
        const container = metadata.deletionTimestamp ? undefined : this.#kubelet.sandbox(metadata)?.containers[0];
        const port = container?.status.ready && container.machinePort(container.spec.ports?.[0]?.containerPort ?? 0);
        if (port) return port;
      }
      const changed = new AbortController();
      using _ = this.#cluster.on(pods, () => changed.abort());
      await pause(deadline - Date.now(), left, changed.signal);
    }
    throw new Error(`Revision ${revision} has no ready Pod`);
  }
}

function pick(traffic: TrafficTarget[]): string | undefined {
  let draw = Math.random() * 100;
  for (const { percent = 0, revisionName } of traffic) {
    draw -= percent;
    if (draw < 0) return revisionName;
  }
  return undefined;
}
