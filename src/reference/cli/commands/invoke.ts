import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest, type RequestOptions } from "node:https";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { rootCertificates } from "node:tls";
import { ambientClient } from "../../../kube/ambient.ts";
import { agentFor } from "../../../net/agent.ts";
import { proxyFor } from "../../../net/proxy.ts";
import { isLoopbackHost } from "../../../oci/reference.ts";
import { codeOf, UsageError } from "../../../util/errors.ts";
import { urlOf as addressOf } from "../../api/deployers.ts";
import { findPlaced } from "../cluster/placed.ts";
import { type Answer, type Request, relay } from "../cluster/relay.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { usualBaseImage } from "../local-build.ts";
import { localUrl } from "../local-runs.ts";
import { connectionTo } from "../registry/connection.ts";
import { chooseTarget, locate, type Target } from "../target.ts";

const TIMEOUT_MS = 60_000;

export async function run(flags: Flags, context: Context): Promise<void> {
  const target = await chooseTarget(flags, context);
  const format = (flags.text("format") || target.local?.config.invoke || "http").toLowerCase().replace(/s$/, "");
  if (format !== "http" && format !== "cloudevent")
    throw new UsageError(`the format "${format}" is not supported; use http or cloudevent`);
  const method = (flags.text("request-type") || "POST").toUpperCase();
  if (method !== "POST" && method !== "GET")
    throw new UsageError(`--request-type takes POST or GET, and not "${method}"`);
  const file = flags.text("file");
  const body = file ? await readFile(resolve(context.cwd, file)) : (flags.text("data") ?? '{"message":"Hello World"}');
  const headers = {
    ...(method === "POST" ? { "content-type": flags.text("content-type") || "application/json" } : {}),
    ...(format === "cloudevent" ? eventHeaders(flags) : {}),
  };

  const url = new URL(await urlOf(flags, target, context));
  const request = { url: url.href, method, headers, body: method === "POST" ? Buffer.from(body) : undefined };
  const answer = await sendDirectly(request, flags.boolean("insecure"), context).catch((error) => {
    const isUnresolved = ["ENOTFOUND", "EAI_AGAIN"].includes(codeOf(error.cause) ?? "");
    if (!isUnresolved || url.protocol !== "http:" || !/\.svc(\.cluster\.local)?$/.test(url.hostname)) throw error;
    return sendInside(request, target, context);
  });
  if (answer.status > 299) {
    throw new Error(`failure invoking ${url} (HTTP ${answer.status}): ${answer.body.toString().slice(0, 1000)}`);
  }
  const shown = Object.entries(answer.headers).filter(([name]) => flags.boolean("verbose") || name.startsWith("ce-"));
  for (const [name, value] of shown) context.print(`${name}: ${value}\n`);
  context.print(answer.body);
}

async function sendInside(request: Request, target: Target, context: Context): Promise<Answer> {
  using kube = ambientClient(context.env);
  const { namespace } = await locate(target, kube, context);
  const wait = { timeoutMs: TIMEOUT_MS, signal: context.signal };
  return await relay(kube, { namespace, image: usualBaseImage(context) }, request, wait);
}

async function sendDirectly(request: Request, insecure: boolean | undefined, context: Context): Promise<Answer> {
  const url = new URL(request.url);
  const { ca } = connectionTo(url.host, false, context);
  const response = await send(url, request.body, {
    agent: await agentFor(url, proxyFor(url, context.env)),
    method: request.method,
    headers: { ...request.headers, host: url.host },
    signal: context.signal,
    rejectUnauthorized: !insecure,
    ...(ca ? { ca: [...rootCertificates, ca] } : {}),
    // Not every resolver knows that *.localhost is this machine.
    ...(url.hostname.endsWith(".localhost") && isLoopbackHost(url.host) ? { hostname: "localhost" } : {}),
  });
  return { status: response.statusCode ?? 0, headers: response.headers, body: await buffer(response) };
}

/** A CloudEvent in the binary mode of its HTTP binding. */
function eventHeaders(flags: Flags): Record<string, string> {
  const asked = flags.has("extension") ? flags.all("extension") : (flags.text("extension")?.match(/\S+/g) ?? []);
  const extensions = asked.map((flag) => {
    const [, name, value = ""] = /^([a-z\d]+)=(.*)$/is.exec(flag) ?? [];
    if (!name)
      throw new UsageError(`--extension takes NAME=VALUE with a name of letters and digits, and not "${flag}"`);
    return [name.toLowerCase(), value];
  });
  const attributes: Record<string, string> = {
    ...Object.fromEntries(extensions),
    specversion: "1.0",
    id: flags.text("id") || randomUUID(),
    source: flags.text("source") || "/boson/fn",
    type: flags.text("type") || "boson.fn",
  };
  const printable = (value: string): string => value.replace(/[^ -~]+/g, encodeURIComponent);
  return Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`ce-${name}`, printable(value)]));
}

async function urlOf(flags: Flags, target: Target, context: Context): Promise<string> {
  const wanted = flags.text("target") || "";
  if (/^https?:\/\//.test(wanted) && URL.canParse(wanted)) return wanted;
  if (!["", "local", "remote"].includes(wanted))
    throw new UsageError(`--target "${wanted}" is not supported; use local, remote or a URL`);
  const local = wanted !== "remote" && target.local && (await localUrl(target.local.dir));
  if (local) return local;
  if (wanted === "local") throw new Error(`the function ${target.name} is not running locally; start it with run`);
  using kube = ambientClient(context.env);
  const ref = await locate(target, kube, context);
  const found = await findPlaced(kube, ref);
  const url = found && addressOf(found);
  if (!url) throw new Error(`the function ${ref.name} is not running in namespace ${ref.namespace}; deploy it first`);
  return url;
}

function send(url: URL, body: Buffer | undefined, options: RequestOptions): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(
      url,
      { ...options, timeout: TIMEOUT_MS },
      resolve,
    );
    request.on("timeout", () => request.destroy(new Error(`no answer for ${TIMEOUT_MS / 1000}s`)));
    request.on("error", (cause) => reject(new Error(`cannot invoke ${url}`, { cause })));
    request.end(body);
  });
}
