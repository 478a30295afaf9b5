import type { Agent, IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { type Duplex, pipeline } from "node:stream";

/** Passes on a request that changes protocol, as `pods/attach` does, and resolves with the API server's status. */
export function forwardUpgrade(
  server: string,
  agent: Agent,
  request: IncomingMessage,
  client: Duplex,
): Promise<number> {
  const { host: _, ...headers } = request.headers;
  const onward = httpsRequest(server.replace(/\/+$/, "") + request.url, { method: request.method, headers, agent });
  return new Promise((resolve, reject) => {
    const begin = ({ statusCode = 0, statusMessage, headersDistinct }: IncomingMessage): void => {
      const lines = Object.entries(headersDistinct)
        // A refusal's body ends with the connection.
        .filter(([name]) => name !== "transfer-encoding")
        .flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}\r\n`));
      client.write(`HTTP/1.1 ${statusCode} ${statusMessage}\r\n${lines.join("")}\r\n`);
      resolve(statusCode);
    };
    onward.on("upgrade", (answer, socket, head) => {
      begin(answer);
      client.write(head);
      socket.setTimeout(0);
      pipeline(client, socket, client, () => socket.destroy());
    });
    onward.on("response", (answer) => {
      begin(answer);
      pipeline(answer, client, () => {});
    });
    onward.on("error", reject).end();
  });
}
