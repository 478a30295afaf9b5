import type { AgentOptions, RequestOptions } from "node:https";
import { isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import { checkServerIdentity } from "node:tls";
import { HttpsProxyAgent, type ProxyAgentRequestOptions } from "hpagent";
import { TunnelRefused, withoutBrackets } from "./proxy.ts";

/** HTTPS through a proxy's CONNECT. The library knows no IPv6 addresses, and its errors cannot be told apart. */
export class TunnelAgent extends HttpsProxyAgent {
  constructor(proxy: URL, options: AgentOptions) {
    const proxyRequestOptions = { hostname: withoutBrackets(proxy.hostname) } as ProxyAgentRequestOptions;
    super({
      ...options,
      proxy,
      proxyRequestOptions,
      checkServerIdentity: (host, certificate) => checkServerIdentity(withoutBrackets(host), certificate),
    });
  }

  override createConnection(options: RequestOptions, done: (error: Error | null, socket: Duplex) => void): undefined {
    const host = isIPv6(options.host ?? "") ? `[${options.host}]` : options.host;
    super.createConnection({ ...options, host }, (error, socket) => done(error && explain(error), socket));
  }
}

function explain(error: Error): Error {
  if (error.message === "Proxy timeout") return Object.assign(error, { code: "ETIMEDOUT" });
  const [, status] = /^Bad response: (\d+)$/.exec(error.message) ?? [];
  return status ? new TunnelRefused(Number(status)) : error;
}
