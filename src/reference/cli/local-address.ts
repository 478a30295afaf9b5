import { createServer } from "node:net";
import { type Listening, listen } from "../../net/listen.ts";
import { codeOf, messageOf, UsageError } from "../../util/errors.ts";

export interface HeldAddress extends Listening {
  /** An IPv6 address has no brackets. */
  host: string;
  url: string;
}

const DEFAULT = { host: "127.0.0.1", port: 8080 };

/** Listens at `--address`, so that nobody takes it while the function is built. Only the default port gives way to another. */
export async function holdAddress(address: string | undefined): Promise<HeldAddress> {
  const { host, port } = address ? parseAddress(address) : DEFAULT;
  const held = await listen(createServer(), host, port).catch((error) => {
    if (!address && codeOf(error) === "EADDRINUSE") return listen(createServer(), host);
    throw new UsageError(`cannot listen on port ${port} of ${host}: ${messageOf(error)}`);
  });
  return { ...held, host, url: `http://${host.includes(":") ? `[${host}]` : host}:${held.port}` };
}

function parseAddress(address: string): typeof DEFAULT {
  const [, bracketed, host = bracketed, digits] = /^(?:\[([^\]]+)\]|([^:[\]]+)):(\d{1,5})$/.exec(address) ?? [];
  const port = Number(digits);
  if (host && port >= 1 && port <= 65535) return { host, port };
  throw new UsageError(`--address takes HOST:PORT with a port from 1 to 65535, and not "${address}"`);
}
