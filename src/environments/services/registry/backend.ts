import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import type { KeyPair } from "../../../net/certificates.ts";
import type { RegistryRequest } from "../../services.ts";
import type { Exchange } from "../exchange.ts";
import type { ProjectState } from "./projects.ts";
import type { Route } from "./routes.ts";

const FORWARDED = ["accept", "content-type", "content-length", "content-range", "range", "if-none-match"];

/** What keeps the images behind the gateway. It never sees the clients' credentials. */
export interface Backend {
  /** Answers a request that has been authorised, and notes what it adds to the project. */
  pass(exchange: Exchange<RegistryRequest>, project: ProjectState, route: Route, url: URL): Promise<void>;
}

/** A registry elsewhere. With `tls`, it admits only the holder of that client certificate. */
export class RemoteBackend implements Backend, Disposable {
  readonly #url: URL;
  readonly #agent: http.Agent;

  constructor(url: URL, tls?: KeyPair & { ca: string }) {
    this.#url = url;
    this.#agent = new (url.protocol === "https:" ? https : http).Agent({ keepAlive: true, ...tls });
  }

  pass(exchange: Exchange<RegistryRequest>, project: ProjectState, route: Route, url: URL): Promise<void> {
    const { request } = exchange;
    const add = (reference: unknown): void => void project.contents.add(`${route.repository}@${reference}`);
    return exchange.forward(async () => {
      const mounted = url.searchParams.get("mount");
      // A registry that already serves the blob under this name has nothing to mount.
      if (route.upload && mounted && (await this.#has(`/v2/${route.repository}/blobs/${mounted}`))) {
        add(mounted);
        const location = `/v2/${route.repository}/blobs/${mounted}`;
        return exchange.answer(201, { location, "docker-content-digest": mounted });
      }

      const sent = Object.fromEntries(Object.entries(request.headers).filter(([name]) => FORWARDED.includes(name)));
      const answer = await this.#send(request.method ?? "GET", url.pathname + url.search, sent, request);
      const { connection: _, "keep-alive": __, "transfer-encoding": ___, ...headers } = answer.headers;
      if (answer.statusCode === 201) {
        add(route.reference);
        add(headers["docker-content-digest"]);
      }
      const location = headers.location === undefined ? undefined : new URL(headers.location, this.#url);
      if (location?.host === this.#url.host) headers.location = location.pathname + location.search;
      await exchange.relay(answer.statusCode ?? 502, headers, answer);
    });
  }

  [Symbol.dispose](): void {
    this.#agent.destroy();
  }

  async #has(path: string): Promise<boolean> {
    return (await this.#send("HEAD", path, {})).resume().statusCode === 200;
  }

  #send(method: string, path: string, headers: OutgoingHttpHeaders, body?: IncomingMessage): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const options = { method, path, headers, agent: this.#agent };
      const outgoing = (this.#url.protocol === "https:" ? https : http).request(this.#url, options, resolve);
      outgoing.on("error", reject);
      if (!body) return void outgoing.end();
      body.on("error", (error) => outgoing.destroy(error)).pipe(outgoing);
    });
  }
}
