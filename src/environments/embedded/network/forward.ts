import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";

/** Passes a request to a port on this machine, and its answer back. */
export async function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  port: number,
  signal: AbortSignal,
): Promise<void> {
  const { method, url: path, headers } = incoming;
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { host: "127.0.0.1", port, method, path, headers, agent: false, signal };
    incoming.pipe(request(options, resolve).on("error", reject));
  });
  await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
}
