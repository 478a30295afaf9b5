import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { Duplex } from "node:stream";
import { NEVER_HANGS_UP } from "../../../kube/webhook.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Tls } from "../controllers/admission.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { limitIn } from "../refusal.ts";
import { attach, unsupportedIn } from "./attach.ts";
import type { Container } from "./container.ts";
import { type MapAddress, prepareExec } from "./exec.ts";
import type { Kubelet } from "./kubelet.ts";
import { kubeletLacks } from "./refusals.ts";

const NOT_SERVED = "port-forward";

/** The part of a kubelet's endpoint that serves logs, attach and exec, to clients with the cluster's certificates. */
export function logServer(tls: Tls, kubelet: Kubelet, cluster: Cluster, mapAddress: MapAddress): Server {
  const lacking = (target: Target, what: string): string => {
    const { limit, message } = kubeletLacks(what);
    cluster.refused(target, limit);
    return message;
  };
  const server = createServer({ ...tls, ...NEVER_HANGS_UP, requestCert: true }, (request, response) => {
    const target = targetOf(request, kubelet);
    const { verb, label, container, query } = target;
    if (verb !== "containerLogs") return void response.writeHead(400).end(lacking(target, NOT_SERVED));
    const { state, lastState } = container?.status ?? {};
    if (container && (!state?.waiting || lastState)) return sendLog(container, query, response);
    response.writeHead(400).end(`${label} is waiting to start: ${state?.waiting?.reason ?? "ContainerCreating"}`);
  });
  return server.on("upgrade", (request, socket, head) => {
    socket.on("error", () => {});
    const target = targetOf(request, kubelet);
    const { verb, label, container, query } = target;
    const unsupported = verb === "attach" || verb === "exec" ? unsupportedIn(request, query) : NOT_SERVED;
    if (unsupported) return refuse(socket, lacking(target, unsupported));
    if (!container?.isWriting) return refuse(socket, `${label} is not running`);
    socket.unshift(head);
    if (verb === "attach") return void attach(container, query, socket).catch(() => socket.destroy());
    if (!container.launch) return refuse(socket, `${label} is not running`);
    prepareExec(container, container.launch, query, mapAddress).then(
      (run) => run(socket).catch(() => socket.destroy()),
      (error) => {
        cluster.refused(target, limitIn(error));
        refuse(socket, messageOf(error));
      },
    );
  });
}

interface Target {
  verb: string | undefined;
  namespace: string | undefined;
  /** How a message names the container. */
  label: string;
  container: Container | undefined;
  query: URLSearchParams;
}

function targetOf(request: IncomingMessage, kubelet: Kubelet): Target {
  const { pathname, searchParams: query } = new URL(request.url ?? "/", "https://127.0.0.1");
  const [, verb, namespace, name = "", containerName] = pathname.split("/");
  const sandbox = kubelet.sandbox({ namespace, name });
  const containers = [...(sandbox?.initContainers ?? []), ...(sandbox?.containers ?? [])];
  const container = containers.find(({ spec }) => spec.name === containerName);
  return { verb, namespace, label: `container "${containerName}" in pod "${name}"`, container, query };
}

function refuse(socket: Duplex, reason: string): void {
  const headers = `Connection: close\r\nContent-Length: ${Buffer.byteLength(reason)}`;
  socket.resume().end(`HTTP/1.1 400 Bad Request\r\n${headers}\r\n\r\n${reason}`);
}

function sendLog(container: Container, query: URLSearchParams, response: ServerResponse): void {
  const running = Boolean(container.status.state?.running);
  const previous = query.get("previous") === "true";
  // Between restarts, the latest output is that of the previous run.
  const lines = (previous && running ? container.previousLog : container.log).split(/(?<=\n)/);
  const tail = lines.slice(Math.max(0, lines.length - Number(query.get("tailLines") ?? lines.length)));
  const bytes = Buffer.from(tail.join(""));
  response.writeHead(200, { "content-type": "text/plain" }).flushHeaders();
  response.write(bytes.subarray(0, Number(query.get("limitBytes") ?? bytes.length)));
  if (query.get("follow") !== "true" || previous || !container.isWriting) return void response.end();

  const write = (text: string): void => void response.write(text);
  const end = (): void => {
    container.off("output", write).off("exit", end);
    response.end();
  };
  container.on("output", write).on("exit", end);
  response.on("close", end);
}
