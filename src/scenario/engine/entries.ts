// How an observation reads on the timeline, and which of them count as work.

import type { ApiRequest, GitRequest, Observation, RegistryRequest } from "../../environments/services.ts";
import type { Condition } from "../../kube/objects.ts";
import type { TimelineEntry } from "../../verdict/results.ts";

const READS = ["get", "list", "watch"];

export const isWrite = ({ verb, resource }: ApiRequest): boolean =>
  // A review is a question, although it is posted.
  !READS.includes(verb) && !resource.endsWith("reviews");

/** A write, a clone or a push by a subject. Renewing a Lease is the one write that an idle operator makes. */
export function isWork(observation: Observation): boolean {
  if (observation.source === "api") return isWrite(observation) && observation.resource !== "leases";
  if (observation.source === "git") return observation.action === "fetch";
  return observation.source === "registry" && observation.action === "push";
}

export function summaries(observations: Observation[]): string[] {
  return observations.map((observation) => entryOf(observation).summary);
}

export function entryOf(observation: Observation): Omit<TimelineEntry, "time"> {
  switch (observation.source) {
    case "api": {
      const { user, verb, resource, group, name, status } = observation;
      const target = [[resource || "discovery", group].filter(Boolean).join("."), name].filter(Boolean).join(" ");
      const problem = status >= 400 && status !== 404;
      return { source: "api", summary: `${user.split(":").at(-1)}: ${verb} ${target} -> ${status}`, problem };
    }
    case "git":
      return {
        source: "git",
        ...served(`${observation.action} ${observation.repository} over ${observation.protocol}`, observation),
      };
    case "registry": {
      const { client, method, action, target, repository, reference } = observation;
      const what = [client !== "other" && `${client}:`, action, method, target, repository, reference?.slice(0, 19)];
      return { source: "registry", ...served(what.filter(Boolean).join(" "), observation) };
    }
    case "container":
      return { source: "log", ...firstLine(`${observation.container}: ${observation.text.trimEnd()}`) };
    case "refusal":
      return { source: "log", summary: `${observation.standIn} does not support ${observation.what}`, problem: true };
    case "operator":
      return observation.kind === "cli"
        ? { source: "cli", ...firstLine(`operator: func ${observation.text}`) }
        : { source: "log", ...firstLine(`operator: ${observation.text}`) };
  }
}

function served(
  what: string,
  { username, auth, status, fault }: GitRequest | RegistryRequest,
): { summary: string; problem: boolean } {
  const who = auth === "anonymous" ? "anonymously" : `as ${username}${auth === "refused" ? " (refused)" : ""}`;
  // An anonymous request that gets 401 is how a client learns which credentials to send.
  const problem = auth === "refused" || fault !== undefined || status === 403 || status >= 500;
  return { summary: `${what} ${who} -> ${status || "held"}${fault ? ` (injected: ${fault})` : ""}`, problem };
}

// Long lines are left whole: cutting one here could cut a credential in two, and hide it from redaction.
function firstLine(text: string): { summary: string; detail?: string } {
  const [summary = ""] = text.split("\n");
  return summary === text ? { summary } : { summary, detail: text };
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? `, ${reason}` : ""}${message ? `: ${message}` : ""}`;
}
