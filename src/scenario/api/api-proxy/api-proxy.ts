import { EventEmitter, once } from "node:events";
import type { Agent, IncomingHttpHeaders, IncomingMessage } from "node:http";
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from "node:http2";
import { request as httpsRequest } from "node:https";
import type { Duplex } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../../kube/client.ts";
import { type Access, serverOf } from "../../../kube/kubeconfig.ts";
import { agentFor } from "../../../net/agent.ts";
import { createCertificateAuthority } from "../../../net/certificates.ts";
import { listen } from "../../../net/listen.ts";
import { describeCall, type ProxiedCall, statusObject } from "./calls.ts";
import { forwardUpgrade } from "./upgrade.ts";
import { type GoneForm, Watches } from "./watches.ts";
import { startWire } from "./wire.ts";

export type { ProxiedCall };

export interface ApiFault {
  when: (call: ProxiedCall) => boolean;
  status: number;
  /** The API server carries the request out, and only its answer is replaced. */
  applied?: boolean;
  /** The answer is the plain text that the API server has for an API that is not installed. It goes with the status 404. */
  unserved?: boolean;
  /** Is given the JSON of a request that is not carried out, which waits for it. */
  before?: (body: unknown) => Promise<unknown>;
}

interface Trap {
  when: (write: ProxiedCall) => boolean;
  callback: () => Promise<unknown>;
}

interface Rewrite {
  when: (write: ProxiedCall) => boolean;
  change: (body: unknown) => unknown;
}

/** Stands between one operator, with the CLI that it runs, and the API server. */
export interface ApiProxy extends AsyncDisposable {
  /** With its port. */
  readonly host: string;
  /** The same identity, by way of the proxy. */
  access(direct: Access): Access;
  /** Every request so far, in order of arrival. */
  readonly calls: readonly ProxiedCall[];
  /** The writes that the API server has carried out, in order. */
  readonly writes: readonly ProxiedCall[];
  /** Resolves with the first request, past or future, that has been answered and passes the test. */
  sees(test: (call: ProxiedCall) => boolean): Promise<ProxiedCall>;
  /**
   * Calls back just after the API server has carried out the next write that `when` picks. That write is never
   * answered, and until the callback is done nothing else gets through.
   */
  afterWrite(when: Trap["when"], callback: Trap["callback"]): void;
  /** Replaces the faults. The first that matches a request answers it. */
  inject(...faults: ApiFault[]): void;
  /** Changes the JSON of each write that `when` picks, as an admission webhook would. Replaces an earlier rewrite. */
  rewrite(when: Rewrite["when"], change: Rewrite["change"]): void;
  /** Answers a list of all namespaces with what this one holds, as if the cluster had no other. */
  narrowListsTo(namespace: string): void;
  /** Breaks every watch, and keeps new lists and watches waiting. */
  suspendWatches(): void;
  /** With `expire`, the versions that the client knows are answered with 410 until it has listed again. */
  resumeWatches(expire?: GoneForm): void;
  /** The connections that carry a watch go silent for good, and stay open. Returns how many watches there were. */
  stallWatches(): number;
}

interface Observer {
  /** A request got an answer that the proxy made up. */
  onInjected?(call: ProxiedCall): void;
  /** The proxy was told to treat its clients differently. */
  onChanged?(): void;
}

const HOP_BY_HOP = /^(:|(host|connection|keep-alive|transfer-encoding|te|upgrade)$)/;

/** It has no rights of its own: clients bring their tokens. It speaks HTTP/2 too, whose pings Go relies on. */
export async function startApiProxy(
  kube: KubeClient,
  { onInjected = () => {}, onChanged = () => {} }: Observer = {},
): Promise<ApiProxy> {
  const target = serverOf(kube);
  await using owned = new AsyncDisposableStack();
  const agent = await agentFor(new URL(target.server), kube.proxy, {
    keepAlive: true,
    timeout: 4_000,
    ca: target.ca,
    servername: target.tlsServerName,
    rejectUnauthorized: !target.insecure,
  });
  owned.defer(() => agent.destroy());

  const calls: ProxiedCall[] = [];
  const writes: ProxiedCall[] = [];
  const watches = new Watches();
  let faults: ApiFault[] = [];
  let trap: Trap | undefined;
  let rewrite: Rewrite | undefined;
  let sprung = false;
  let onlyNamespace: string | undefined;
  const answers = new EventEmitter().setMaxListeners(0);

  const handle = async (request: Http2ServerRequest, response: Http2ServerResponse): Promise<void> => {
    if (sprung) return void response.destroy();
    const url = new URL(`https://api${request.url}`);
    const call = describeCall(request.method, url);
    calls.push(call);
    const answered = (): void => {
      call.waitedMs ??= Date.now() - call.time;
      answers.emit("answer");
    };
    response.once("close", answered);
    const gone = new AbortController();
    // A write that has been sent is carried out even if its client dies, so its outcome is still awaited.
    response.once("close", () => (call.write && request.complete) || response.writableEnded || gone.abort());

    const fault = faults.find(({ when }) => when(call));
    if (fault && !fault.applied) {
      await fault.before?.(await json(request));
      return onInjected(refuse(call, fault, response));
    }
    if ((call.verb === "list" || call.verb === "watch") && !(await watches.admit(call, url, response))) return;

    if (onlyNamespace && call.verb === "list" && !call.namespace) {
      request.url = url.pathname.replace(/[^/]+$/, `namespaces/${onlyNamespace}/$&`) + url.search;
    }
    const body = call.write && rewrite?.when(call) ? JSON.stringify(rewrite.change(await json(request))) : undefined;
    const answer = await forward(target.server, agent, request, gone.signal, body);
    call.status = answer.statusCode ?? 0;
    call.warnings = answer.headersDistinct.warning;
    answered();
    const wrote = call.write && call.status < 300;
    if (wrote) writes.push(call);
    if (wrote && trap?.when(call)) {
      const { callback } = trap;
      trap = undefined;
      answer.resume();
      sprung = true;
      await callback().finally(() => {
        sprung = false;
      });
      return void response.destroy();
    }
    if (fault) {
      answer.resume();
      return onInjected(refuse(call, fault, response));
    }
    response.writeHead(call.status, endToEnd(answer.headers));
    // A watch may have nothing to say for a long time, and its client waits for the headers.
    if (call.verb === "watch" && request.httpVersionMajor === 1) response.write("");
    await pipeline(answer, response);
  };

  const authority = await createCertificateAuthority("API proxy");
  const server = createSecureServer({ ...(await authority.issueServer(["127.0.0.1"])), allowHTTP1: true });
  // An API server that is down looks like a broken connection from behind the proxy too.
  server.on("request", (request, response) => void handle(request, response).catch(() => response.destroy()));
  server.on("upgrade", (request: IncomingMessage, client: Duplex) => {
    client.on("error", () => {});
    if (sprung) return void client.destroy();
    const call = describeCall(request.method ?? "GET", new URL(`https://api${request.url}`));
    calls.push(call);
    forwardUpgrade(target.server, agent, request, client).then(
      (status) => {
        Object.assign(call, { status, waitedMs: Date.now() - call.time });
        answers.emit("answer");
      },
      () => client.destroy(),
    );
  });
  const wire = owned.use(await startWire(owned.use(await listen(server)).port));

  const running = owned.move();
  const host = `127.0.0.1:${wire.port}`;
  return {
    host,
    access: ({ user, namespace }) => ({
      server: `https://${host}`,
      ca: authority.cert,
      user,
      namespace,
    }),
    calls,
    writes,
    async sees(test: (call: ProxiedCall) => boolean): Promise<ProxiedCall> {
      for (;;) {
        const found = calls.find((call) => call.status !== 0 && test(call));
        if (found) return found;
        await once(answers, "answer");
      }
    },
    afterWrite(when: Trap["when"], callback: Trap["callback"]): void {
      trap = { when, callback };
    },
    inject(...replacement: ApiFault[]): void {
      onChanged();
      faults = replacement;
    },
    rewrite(when: Rewrite["when"], change: Rewrite["change"]): void {
      onChanged();
      rewrite = { when, change };
    },
    narrowListsTo(namespace: string): void {
      onChanged();
      onlyNamespace = namespace;
    },
    suspendWatches(): void {
      onChanged();
      watches.suspend();
    },
    resumeWatches(expire?: GoneForm): void {
      onChanged();
      watches.resume(expire);
    },
    stallWatches(): number {
      onChanged();
      const ports = [...watches.open].map(({ socket }) => socket?.remotePort);
      for (const port of ports) wire.silence(port);
      return ports.length;
    },
    [Symbol.asyncDispose]: async () => running.disposeAsync(),
  };
}

function forward(
  server: string,
  agent: Agent,
  request: Http2ServerRequest,
  signal: AbortSignal,
  body: string | undefined,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method: request.method, headers: endToEnd(request.headers), agent, signal };
    const onward = httpsRequest(server.replace(/\/+$/, "") + request.url, options, resolve).on("error", reject);
    if (body === undefined) request.pipe(onward);
    else onward.setHeader("content-length", Buffer.byteLength(body)).end(body);
  });
}

function refuse(call: ProxiedCall, { status, unserved }: ApiFault, response: Http2ServerResponse): ProxiedCall {
  Object.assign(call, { status, injected: true });
  const [type, body] = unserved
    ? ["text/plain", "404 page not found\n"]
    : ["application/json", JSON.stringify(statusObject(status))];
  response.writeHead(status, { "content-type": type, ...(status === 429 ? { "retry-after": "1" } : {}) });
  response.end(body);
  return call;
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}
