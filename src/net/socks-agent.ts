import type { Agent } from "node:http";
import type { AgentOptions } from "node:https";
import { checkServerIdentity } from "node:tls";
import { SocksProxyAgent } from "socks-proxy-agent";
import { withoutBrackets } from "./proxy.ts";

export function socksAgent(url: URL, proxy: URL, options: AgentOptions): Agent {
  // As in Go, the proxy resolves the name.
  return new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), {
    ...options,
    // The library does not tell TLS an IP address, and the certificate would have to be that of localhost.
    checkServerIdentity: (_, certificate) =>
      checkServerIdentity(options.servername || withoutBrackets(url.hostname), certificate),
  } as AgentOptions & { timeout: number });
}
