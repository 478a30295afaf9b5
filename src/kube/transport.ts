import { type Agent, request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { agentFor } from "../net/agent.ts";
import { isLoopback, parseProxy, proxyFor, throughProxy } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import { Identity } from "./identity.ts";
import type { Entries } from "./kubeconfig-file.ts";
import { entriesInUse } from "./kubeconfig-use.ts";

export interface ApiCall {
  method?: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  signal?: AbortSignal | undefined;
  /** How long the server may stay silent. */
  idleMs?: number;
}

/** The API server's refusal. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;
  /** Such as NotFound, AlreadyExists or Conflict. */
  readonly reason: string;

  constructor(status: number, reason: string, message: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

const DEFAULT_IDLE_MS = 60_000;
const MAX_THROTTLED_ATTEMPTS = 10;
// With OpenSSL's own list a handshake takes twice the CPU time, and every watch needs one. A server elsewhere still
// gets that list, which may hold stronger groups.
const LOCAL_CURVES = "X25519:P-256:P-384:P-521";

/** HTTP to one API server. The library's client would open a TLS connection for each request. */
export class Transport implements Disposable {
  readonly proxy: URL | undefined;
  readonly #identity: Identity;
  readonly #server: string;
  #agent: Promise<Agent> | undefined;

  constructor(config: Entries, env: Env) {
    const inUse = entriesInUse(config);
    const { cluster, server } = inUse;
    this.#identity = new Identity(config, inUse, env);
    this.#server = server.href.replace(/[?#].*/, "").replace(/\/+$/, "");
    // As in client-go, proxy-url holds even for localhost, which is then the machine at the proxy's far end.
    this.proxy = cluster.proxyUrl ? parseProxy(cluster.proxyUrl, "the kubeconfig's proxy-url") : proxyFor(server, env);
  }

  /** Resolves with the response once its status is known to be 2xx. A throttled call is made again, as by client-go. */
  async open(call: ApiCall, attempt = 1): Promise<IncomingMessage> {
    const url = new URL(this.#server + call.path);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const options: RequestOptions = {
      method: call.method ?? "GET",
      headers: {
        accept: call.accept ?? "application/json",
        ...(call.body === undefined ? {} : { "content-type": call.contentType ?? "application/json" }),
      },
    };
    const forgetCredentials = await this.#identity.apply(options);
    const { servername } = options;
    // Idle connections are dropped well before a server would, so that no request races with its close.
    this.#agent ??= agentFor(url, this.proxy, {
      keepAlive: true,
      timeout: 4_000,
      ...(isLoopback(url) && !this.proxy && { ecdhCurve: LOCAL_CURVES }),
      ...(servername && { servername }),
    });
    options.agent = await this.#agent;
    if (call.signal) options.signal = call.signal;

    const response = await send(url, options, call, this.proxy);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    const error = refusal(status, await text(response));
    if (status === 401 && forgetCredentials) {
      forgetCredentials();
      if (attempt === 1) return this.open(call, attempt + 1);
    }
    const pauseMs = Number(response.headers["retry-after"]) * 1000;
    if (status !== 429 || !(pauseMs <= DEFAULT_IDLE_MS) || attempt === MAX_THROTTLED_ATTEMPTS) throw error;
    await delay(pauseMs, undefined, { signal: call.signal });
    return this.open(call, attempt + 1);
  }

  [Symbol.dispose](): void {
    void this.#agent?.then((agent) => agent.destroy());
  }
}

function send(
  url: URL,
  options: RequestOptions,
  { body, idleMs = DEFAULT_IDLE_MS }: ApiCall,
  proxy: URL | undefined,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, { ...options, timeout: idleMs });
    request.on("response", resolve);
    request.on("timeout", () => request.destroy(new Error(`no data for ${idleMs / 1000}s`)));
    request.on("error", (cause) =>
      reject(new Error(`cannot reach the API server at ${url.origin}${throughProxy(proxy)}`, { cause })),
    );
    const payload = body === undefined ? undefined : JSON.stringify(body);
    // Node sends a DELETE's body with neither a length nor chunks unless it is told the length.
    if (payload) request.setHeader("content-length", Buffer.byteLength(payload));
    request.end(payload);
  });
}

function refusal(status: number, body: string): ApiError {
  try {
    const { reason, message } = JSON.parse(body) as { reason?: string; message?: string };
    if (message) return new ApiError(status, reason ?? "", message);
  } catch {
    // Proxies and unknown paths answer in plain text.
  }
  return new ApiError(status, "", `the API server answered ${status}: ${body.trim().slice(0, 500)}`);
}
