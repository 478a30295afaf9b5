import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Reservation, reservePort } from "../../../net/listen.ts";
import type { Env } from "../../../process/group.ts";
import { kubeletLacks } from "./refusals.ts";

export const PORTS_VARIABLE = "FUNC_CONFORMANCE_PORTS_DIR";
/** Where the middleware of Go and Python functions listens, as `HOST:PORT`. */
export const ADDRESS_VARIABLE = "LISTEN_ADDRESS";

/**
 * Loaded into every Node process of a container, in place of a network namespace. Whatever address and port a server
 * asks for, it gets a free loopback port, which is noted in a file named after the port that it asked for.
 */
export const loopbackPreload = `"use strict";
const { renameSync, writeFileSync } = require("node:fs");
const { Server } = require("node:net");
const portsDir = process.env.${PORTS_VARIABLE};
const listen = Server.prototype.listen;

Server.prototype.listen = function (...args) {
  const [first] = args;
  const options = typeof first === "object" && first !== null ? first : { port: first };
  const asked = typeof options.port === "function" ? 0 : Number(options.port ?? 0);
  const isTcp = Number.isInteger(asked) && !options.path && options.fd === undefined && !options._handle;
  if (!isTcp) return listen.apply(this, args);
  const moved = process.env.${ADDRESS_VARIABLE} === "127.0.0.1:" + asked;
  this.prependOnceListener("listening", () => {
    const file = portsDir + "/" + asked;
    writeFileSync(file + ".new", String(this.address().port));
    renameSync(file + ".new", file);
  });
  const callbacks = args.filter((arg) => typeof arg === "function");
  return listen.call(this, { ...options, port: moved ? asked : 0, host: "127.0.0.1", ipv6Only: false }, ...callbacks);
};
`;

/** Nothing can be loaded into a native server, so its address is replaced with a loopback port that is kept for it. */
export async function moveAddress(env: Env, portsDir: string): Promise<Reservation | undefined> {
  const address = env[ADDRESS_VARIABLE];
  if (!address) return undefined;
  const asked = /:(\d+)$/.exec(address)?.[1];
  if (!asked)
    throw kubeletLacks(`a ${ADDRESS_VARIABLE} that ends in no port number: it could not keep the server on loopback`);
  const reserved = await reservePort();
  env[ADDRESS_VARIABLE] = `127.0.0.1:${reserved.port}`;
  await writeFile(join(portsDir, String(Number(asked))), String(reserved.port));
  return reserved;
}

/** The machine's port for one of the container's, once it has one. */
export function machinePort(portsDir: string, containerPort: number): number | undefined {
  try {
    return Number(readFileSync(join(portsDir, String(containerPort)), "utf8"));
  } catch {
    return undefined;
  }
}
