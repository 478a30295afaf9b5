import { once } from "node:events";
import http, { type IncomingMessage, type OutgoingHttpHeaders, type Server, type ServerResponse } from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { KeyPair } from "../../net/certificates.ts";
import { messageOf } from "../../util/errors.ts";
import type { GitRequest, RegistryRequest } from "../services.ts";
import type { Faults } from "./faults.ts";

/** Recorded for a request whose client went away before it was answered. */
const CLIENT_GONE = 499;
const KEEP_ALIVE_MS = 120_000;

/** A server on which a request may be held for any time. */
export function createGatewayServer(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
  tls?: KeyPair,
): Server {
  const options = { requestTimeout: 0, keepAliveTimeout: KEEP_ALIVE_MS };
  const server = tls ? https.createServer({ ...options, ...tls }) : http.createServer(options);
  return server.on("request", (request, response) => {
    handle(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(messageOf(error));
    });
  });
}

export interface ExchangeOptions<Seen> {
  seen: Omit<Seen, "time" | "status">;
  /** Left out for the harness's own requests, which are also spared faults. */
  observe: ((seen: Seen) => void) | undefined;
  /** Words an error as the protocol's clients expect it. */
  errorBody: (status: number, message: string, code?: string) => { type: string; text: string };
}

/** One request to a gateway. Every way of answering it records it first. */
export class Exchange<Seen extends RegistryRequest | GitRequest> {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly #options: ExchangeOptions<Seen>;
  #fault: string | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, options: ExchangeOptions<Seen>) {
    this.request = request;
    this.response = response;
    this.#options = options;
  }

  answer(status: number, headers: OutgoingHttpHeaders = {}, body = ""): void {
    this.#record(status, headers);
    if (this.#fault === "cut") this.response.destroy();
    else this.response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
  }

  refuse(
    status: number,
    message: string,
    { code, headers }: { code?: string; headers?: OutgoingHttpHeaders } = {},
  ): void {
    const { type, text } = this.#options.errorBody(status, message, code);
    this.answer(status, { ...headers, "content-type": type }, text);
  }

  /** Passes on the answer of the real server. */
  async relay(status: number, headers: OutgoingHttpHeaders, body: AsyncIterable<Buffer>): Promise<void> {
    this.#record(status, headers);
    this.response.writeHead(status, headers);
    if (this.#fault !== "cut") return pipeline(body, this.response);
    for await (const chunk of body) {
      await new Promise((sent) => this.response.write(chunk.subarray(0, chunk.length >> 1), sent));
      break;
    }
    this.response.destroy();
  }

  /** Runs what passes the request on, and answers 502 if that fails before there is an answer. */
  async forward(pass: () => Promise<void>): Promise<void> {
    try {
      await pass();
    } catch (error) {
      if (this.response.headersSent) this.response.destroy();
      else this.refuse(this.response.destroyed ? CLIENT_GONE : 502, messageOf(error));
    }
  }

  /** Applies the first fault that matches, and says whether the request is still to be answered. */
  async survives(faults: Faults<Seen> | undefined): Promise<boolean> {
    const { seen, observe } = this.#options;
    const effect = observe && faults?.take(seen as Partial<Seen>);
    if (!faults || !effect) return true;
    this.#fault = effect.kind;

    if (effect.kind === "status") {
      const headers = effect.status === 429 ? { "retry-after": "1" } : {};
      this.refuse(effect.status, effect.message ?? http.STATUS_CODES[effect.status] ?? "failed", { headers });
      return false;
    }
    if (effect.kind === "redirect") {
      this.answer(307, { location: `${effect.origin.replace(/\/$/, "")}${this.request.url}` });
      return false;
    }
    if (effect.kind === "cut") {
      if (seen.action !== "push") return true;
      // What is pushed travels in the request, so that is what is cut, and none of it reaches the server.
      if (!this.request.readableEnded) await Promise.race([once(this.request, "data"), once(this.request, "end")]);
      this.answer(CLIENT_GONE);
      return false;
    }

    const waited = faults.wait(effect);
    if (effect.kind === "hold") this.#record(0);
    await waited;
    if (this.response.destroyed) this.#record(CLIENT_GONE);
    return !this.response.destroyed;
  }

  #record(status: number, headers: OutgoingHttpHeaders = {}): void {
    const stored = status === 201 && headers["docker-content-digest"];
    const fault = this.#fault ? { fault: this.#fault } : {};
    this.#options.observe?.({
      ...this.#options.seen,
      time: Date.now(),
      status,
      ...fault,
      ...(stored && { digest: stored }),
    } as Seen);
  }
}

export async function readBody(body: Readable, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > limit) throw new Error(`the request is larger than ${limit} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
