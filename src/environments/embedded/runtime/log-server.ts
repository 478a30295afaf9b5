import type { ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import { NEVER_HANGS_UP, type Tls } from "../controllers/admission.ts";
import type { Container } from "./container.ts";
import type { Kubelet } from "./kubelet.ts";

/** The part of a kubelet's endpoint that `kubectl logs` needs. It answers only clients with the cluster's certificates. */
export function logServer(tls: Tls, kubelet: Kubelet): Server {
  return createServer({ ...tls, ...NEVER_HANGS_UP, requestCert: true }, (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "/", "https://127.0.0.1");
    const [, verb, namespace, name = "", containerName] = pathname.split("/");
    if (verb !== "containerLogs") {
      return void response
        .writeHead(400)
        .end("the embedded environment serves logs, but no exec, attach or port-forward");
    }
    const sandbox = kubelet.sandbox({ namespace, name });
    const containers = [...(sandbox?.initContainers ?? []), ...(sandbox?.containers ?? [])];
    const container = containers.find(({ spec }) => spec.name === containerName);
    const { state, lastState } = container?.status ?? {};
    if (container && (!state?.waiting || lastState)) return sendLog(container, searchParams, response);
    const reason = state?.waiting?.reason ?? "ContainerCreating";
    response.writeHead(400).end(`container "${containerName}" in pod "${name}" is waiting to start: ${reason}`);
  });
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
