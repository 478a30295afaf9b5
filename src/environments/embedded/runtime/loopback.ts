import { readFileSync } from "node:fs";
import { join } from "node:path";

export const PORTS_VARIABLE = "FUNC_CONFORMANCE_PORTS_DIR";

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
  this.prependOnceListener("listening", () => {
    const file = portsDir + "/" + asked;
    writeFileSync(file + ".new", String(this.address().port));
    renameSync(file + ".new", file);
  });
  const callbacks = args.filter((arg) => typeof arg === "function");
  return listen.call(this, { ...options, port: 0, host: "127.0.0.1", ipv6Only: false }, ...callbacks);
};
`;

/** The machine's port for one of the container's, once something listens on it. */
export function machinePort(portsDir: string, containerPort: number): number | undefined {
  try {
    return Number(readFileSync(join(portsDir, String(containerPort)), "utf8"));
  } catch {
    return undefined;
  }
}
