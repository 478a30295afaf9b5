import type { ApiRequest, GitRequest, Observation, RegistryRequest } from "../../environments/services.ts";
import type { TimelineEntry } from "../results.ts";

const ENTRY_LIMIT = 3_000;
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

/** All that happened in one scenario, on one clock. */
export class Journal {
  startedAt = Date.now();
  readonly entries: TimelineEntry[] = [];
  readonly observations: Observation[] = [];
  /** Text that subjects produced, by where it was seen, for the search for credentials. */
  readonly texts: { where: string; text: string }[] = [];
  /** The last sign that something is moving. */
  lastProgress = Date.now();
  readonly #listeners = new Set<() => void>();

  note(source: TimelineEntry["source"], summary: string, more: Partial<TimelineEntry> = {}): void {
    if (source !== "api" && source !== "log") this.lastProgress = Date.now();
    if (this.entries.length < ENTRY_LIMIT) this.entries.push({ time: Date.now(), source, summary, ...more });
    else if (this.entries.length === ENTRY_LIMIT) {
      this.entries.push({ time: Date.now(), source: "step", summary: `The timeline is cut at ${ENTRY_LIMIT} entries` });
    }
  }

  record(observation: Observation): void {
    this.observations.push(observation);
    const { source, summary, ...more } = entryOf(observation);
    this.note(source, summary, { ...more, time: observation.time });
    if (isWork(observation)) this.lastProgress = Date.now();
    if (observation.source === "container")
      this.texts.push({ where: `the log of ${observation.container}`, text: observation.text });
    if (observation.source === "operator") {
      const where = observation.kind === "log" ? "the operator's log" : "a command line of the operator";
      this.texts.push({ where, text: observation.text });
    }
    for (const listener of this.#listeners) listener();
  }

  from<S extends Observation["source"]>(source: S): Extract<Observation, { source: S }>[] {
    return this.observations.filter(
      (observation): observation is Extract<Observation, { source: S }> => observation.source === source,
    );
  }

  /** Resolves with what `find` returns, asking now and after each observation. */
  until<T>(find: () => T | undefined, signal: AbortSignal): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      const check = (): void => {
        const found = find();
        if (found === undefined && !signal.aborted) return;
        this.#listeners.delete(check);
        signal.removeEventListener("abort", check);
        if (found === undefined) reject(signal.reason);
        else resolve(found);
      };
      this.#listeners.add(check);
      signal.addEventListener("abort", check);
      check();
    });
  }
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
