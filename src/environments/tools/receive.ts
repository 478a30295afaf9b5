import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { agentFor } from "../../net/agent.ts";
import { proxyFor, TunnelRefused, throughProxy } from "../../net/proxy.ts";
import type { Env } from "../../process/group.ts";
import { codeOf, UsageError } from "../../util/errors.ts";
import { isPassingStatus, type Passing, retrying } from "../../util/retry.ts";

export interface DownloadOptions {
  env: Env;
  signal?: AbortSignal | undefined;
}

const MAX_REDIRECTS = 10;
const IDLE_MS = 60_000;

class Refusal extends Error {
  readonly response: IncomingMessage;

  constructor(response: IncomingMessage) {
    super(`the server answered ${response.statusCode}`);
    this.response = response;
  }
}

/** Passes a URL's body of at most `limit` bytes to `consume`, which is called anew if the download breaks off. */
export async function receive<T>(
  address: string,
  limit: number,
  { env, signal }: DownloadOptions,
  consume: (body: AsyncIterable<Buffer>) => Promise<T>,
): Promise<T> {
  let proxy: URL | undefined;
  const attempt = async (url: URL, redirects: number): Promise<T> => {
    proxy = proxyFor(url, env);
    const agent = await agentFor(url, proxy);
    try {
      const response = await get(url, agent, signal);
      const { statusCode = 0, headers } = response;
      if (statusCode === 200) return await consume(limited(response, limit));
      response.destroy();
      if (statusCode < 300 || statusCode > 399 || !headers.location) throw new Refusal(response);
      const next = new URL(headers.location, url);
      if (![url.protocol, "https:"].includes(next.protocol)) throw new Error(`it leads to ${next.host} without HTTPS`);
      if (redirects === MAX_REDIRECTS) throw new Error("too many redirects");
      return await attempt(next, redirects + 1);
    } finally {
      agent.destroy();
    }
  };
  try {
    return await retrying(() => attempt(new URL(address), 0), mayPass, signal);
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof UsageError) throw cause;
    throw new Error(`cannot download ${address}${throughProxy(proxy)}`, { cause });
  }
}

/** Whether `receive` failed because the server has no such file. */
export function isNotFound(error: unknown): boolean {
  return error instanceof Error && error.cause instanceof Refusal && error.cause.response.statusCode === 404;
}

async function get(url: URL, agent: http.Agent, signal: AbortSignal | undefined): Promise<IncomingMessage> {
  const options = { agent, signal, timeout: IDLE_MS, headers: { "user-agent": "func-conformance" } };
  const request = (url.protocol === "https:" ? https : http).get(url, options);
  const silence = Object.assign(new Error(`no data for ${IDLE_MS / 1000}s`), { code: "ETIMEDOUT" });
  // An error that comes later also breaks the body.
  request.on("error", () => {}).on("timeout", () => request.destroy(silence));
  return (await once(request, "response", { signal }))[0];
}

async function* limited(body: IncomingMessage, limit: number): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > limit) throw new Error(`it is larger than ${limit / 1024 / 1024} MiB`);
    yield chunk;
  }
}

// A machine that is offline, or a mirror that is not there, is reported at once.
function mayPass(error: unknown): Passing | undefined {
  if (error instanceof TunnelRefused) return isPassingStatus(error.status) ? {} : undefined;
  if (!(error instanceof Refusal)) return /^(ECONNRESET|EPIPE|ETIMEDOUT)$/.test(codeOf(error) ?? "") ? {} : undefined;
  const { statusCode = 0, headers } = error.response;
  return isPassingStatus(statusCode) ? { retryAfter: headers["retry-after"] } : undefined;
}
