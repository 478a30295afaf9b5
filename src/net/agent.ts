import http from "node:http";
import https, { type AgentOptions } from "node:https";

/** How long a proxy may take to open a tunnel. A request's own limit starts only once it has one. */
const TUNNEL_MS = 60_000;

/** An agent for the requests to one origin, directly or through a proxy. Only then is a library loaded. */
export async function agentFor(url: URL, proxy: URL | undefined, options: AgentOptions = {}): Promise<http.Agent> {
  const secure = url.protocol === "https:";
  if (!proxy) return new (secure ? https : http).Agent(options);
  if (proxy.protocol.startsWith("socks5")) {
    return (await import("./socks-agent.ts")).socksAgent(url, proxy, { timeout: TUNNEL_MS, ...options });
  }
  // Proxies commonly refuse a tunnel to port 80, so plain requests are handed over as they are.
  if (!secure) return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, options);
  // With hpagent, the Kubernetes client's own choice, a refused tunnel is an error and not an answer of the server's.
  return new (await import("./tunnel-agent.ts")).TunnelAgent(proxy, { ...options, timeout: TUNNEL_MS });
}
