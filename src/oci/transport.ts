import { lookup } from "node:dns";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { rootCertificates } from "node:tls";
import { agentFor } from "../net/agent.ts";
import { ownVariables, proxyFor } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import { codeOf } from "../util/errors.ts";
import { connectionError, RegistryError, statusError } from "./errors.ts";
import { isLocalHost, isLoopbackHost } from "./reference.ts";

export interface TransportOptions {
  /** PEM certificates to trust besides Node's own. */
  ca?: string | undefined;
  /**
   * For these hosts, or all: the certificate is not verified, and plain HTTP is used if HTTPS fails.
   * Local hosts may always speak plain HTTP, but their certificates are verified.
   */
  insecure?: boolean | ((host: string) => boolean) | undefined;
  /** Takes away that exception for local hosts, as containers/image does. */
  localHttps?: boolean | undefined;
  /** Holds the proxy variables. Those of this process by default. */
  env?: Env | undefined;
  userAgent?: string | undefined;
  /** How long a connection may be silent. One minute by default. */
  idleTimeoutMs?: number | undefined;
  /** Ends every request, which then throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface Request {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  /** A function is called for each attempt. */
  body?: Buffer | (() => Readable | Promise<Readable>);
  /** Sent only to `origin`, wherever redirects and upload locations lead. */
  authorization?: { origin: string; value: string } | undefined;
}

export interface Response {
  url: URL;
  status: number;
  message: IncomingMessage;
}

const MAX_REDIRECTS = 5;
const MAX_DOCUMENT_BYTES = 8 * 1024 * 1024;

// Not every resolver knows that *.localhost is this machine (RFC 6761).
const lookupHost: LookupFunction = (name, options, done) =>
  lookup(isLoopbackHost(name) ? "localhost" : name, options, done);

const isPlainLocalhost = ({ protocol, hostname }: URL): boolean => protocol === "http:" && hostname === "localhost";

/** HTTP as registries need it. Idle connections are reused, and do not keep the process alive. */
export class Transport implements Disposable {
  readonly #options: TransportOptions;
  readonly #agents = new Map<string, Promise<http.Agent>>();

  constructor(options: TransportOptions) {
    this.#options = options;
  }

  /** Whether plain HTTP may be spoken to a host. */
  allowsHttp(host: string): boolean {
    return (isLocalHost(host) && !this.#options.localHttps) || this.#isInsecure(host);
  }

  /** Follows redirects. The caller reads the response, or discards it. */
  async send(request: Request, redirects = 0): Promise<Response> {
    const response = await this.sendOnce(request);
    const { location } = response.message.headers;
    const moved = request.method === "GET" || request.method === "HEAD" ? [301, 302, 303, 307, 308] : [307, 308];
    if (!location || !moved.includes(response.status)) return response;
    discard(response);
    if (redirects === MAX_REDIRECTS) throw new RegistryError("content", request.url.host, "too many redirects");
    return this.send({ ...request, url: this.resolve(location, request.url) }, redirects + 1);
  }

  /** An address that a server named. It may not lead from HTTPS to plain HTTP. */
  resolve(location: string, from: URL): URL {
    const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    if (url?.protocol === "https:") return url;
    if (url?.protocol === "http:" && (from.protocol === "http:" || this.#isInsecure(from.host))) return url;
    const target = url ? `${url.protocol}//${url.host}` : "an invalid address";
    throw new RegistryError("content", from.host, `it refers to ${target}, which is not HTTPS`);
  }

  /** `direct` tries 127.0.0.1 before any lookup, for Node spends a tenth of a short command on its first host name. */
  async sendOnce(request: Request, direct = isPlainLocalhost(request.url)): Promise<Response> {
    const { method, url, headers, body, authorization } = request;
    const { ca, signal, userAgent = "func-conformance", idleTimeoutMs = 60_000 } = this.#options;
    signal?.throwIfAborted();
    const agent = await this.#agentFor(url);
    const content = typeof body === "function" ? await body() : body;
    const secure = url.protocol === "https:";
    const outgoing = (secure ? https : http).request(url, {
      method,
      agent,
      lookup: lookupHost,
      ...(direct && { hostname: "127.0.0.1", servername: "" }),
      timeout: idleTimeoutMs,
      rejectUnauthorized: !this.#isInsecure(url.host),
      ...(secure && ca ? { ca: [...rootCertificates, ca] } : {}),
      headers: {
        host: url.host,
        "user-agent": userAgent,
        ...headers,
        ...(authorization?.origin === url.origin ? { authorization: authorization.value } : {}),
      },
    });

    let incoming: IncomingMessage | undefined;
    const fail = (error: Error): void => void (incoming ?? outgoing).destroy(error);
    const abort = (): void => fail(new Error("aborted"));
    signal?.addEventListener("abort", abort);
    outgoing.once("close", () => signal?.removeEventListener("abort", abort));
    outgoing.once("timeout", () => fail(new RegistryError("timeout", url.host, `silent for ${idleTimeoutMs / 1000}s`)));
    if (signal?.aborted) abort();

    try {
      return await new Promise((resolve, reject) => {
        outgoing.on("error", reject).once("response", (message) => {
          incoming = message;
          resolve({ url, status: message.statusCode ?? 0, message });
        });
        if (content === undefined || Buffer.isBuffer(content)) return void outgoing.end(content);
        outgoing.once("close", () => content.destroy());
        content.on("error", fail).pipe(outgoing);
      });
    } catch (error) {
      // A server may close an idle connection just as it is taken up again.
      const stale = outgoing.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error) ?? "");
      if (stale) return this.sendOnce(request, direct);
      if (direct && codeOf(error) === "ECONNREFUSED") return this.sendOnce(request, false);
      throw this.#failure(url, error);
    }
  }

  /** The body, in pieces. */
  async *chunks({ url, message }: Response): AsyncGenerator<Buffer> {
    try {
      yield* message;
    } catch (error) {
      throw this.#failure(url, error);
    }
  }

  /** The body of a manifest, token or error: at most 8 MiB. */
  async read(response: Response): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of this.chunks(response)) {
      size += chunk.length;
      if (size > MAX_DOCUMENT_BYTES) throw new RegistryError("content", response.url.host, "its answer exceeds 8 MiB");
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  /** The error for an unwanted status, in the registry's own words where it has any. */
  async refusal(response: Response, doing: string): Promise<RegistryError> {
    let said = response.message.statusMessage ?? "";
    try {
      const [{ code, message }] = JSON.parse(String(await this.read(response))).errors;
      said += ` (${[code, message].filter(Boolean).join(": ").replace(/\s+/g, " ").slice(0, 300)})`;
    } catch {
      // Proxies answer with pages of their own, and HEAD with nothing.
    }
    const error = statusError(response.url.host, doing, response.status, said);
    error.retryAfter = response.message.headers["retry-after"];
    return error;
  }

  [Symbol.dispose](): void {
    for (const pending of this.#agents.values()) void pending.then((agent) => agent.destroy());
  }

  #proxyFor(url: URL): URL | undefined {
    return proxyFor(url, this.#options.env ?? ownVariables());
  }

  #agentFor(url: URL): Promise<http.Agent> {
    const agent = this.#agents.get(url.origin) ?? agentFor(url, this.#proxyFor(url), { keepAlive: true });
    this.#agents.set(url.origin, agent);
    return agent;
  }

  #isInsecure(host: string): boolean {
    const { insecure = false } = this.#options;
    return typeof insecure === "function" ? insecure(host) : insecure;
  }

  #failure(url: URL, error: unknown): unknown {
    const { signal } = this.#options;
    return signal?.aborted ? signal.reason : connectionError(url.host, error, this.#proxyFor(url));
  }
}

/** Frees the connection of a response whose body is of no interest. */
export function discard({ message }: Response): void {
  message.on("error", () => {}).resume();
}
