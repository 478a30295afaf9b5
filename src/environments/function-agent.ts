import type { Agent } from "node:http";
import { agentFor } from "../net/agent.ts";
import { ownVariables, proxyFor } from "../net/proxy.ts";

/** For one call of a function. An ingress is connected to directly, because a proxy would go by the function's name. */
export function functionAgent(url: URL, ingress: string | undefined): Promise<Agent> {
  return agentFor(url, ingress ? undefined : proxyFor(url, ownVariables()));
}
