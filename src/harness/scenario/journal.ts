import type { ApiRequest, GitRequest, RegistryRequest } from "../../environments/services.ts";
import type { Happening } from "../host/protocol.ts";
import type { TimelineEntry } from "../results.ts";

const ENTRY_LIMIT = 3_000;
const READS = ["get", "list", "watch"];

export const isWrite = ({ verb, resource }: ApiRequest): boolean =>
  // A review is a question, although it is posted.
  !READS.includes(verb) && !resource.endsWith("reviews");

/** A write, a clone or a push by a subject. Renewing a Lease is the one write that an idle operator makes. */
export function isWork(happening: Happening): boolean {
  if (happening.source === "api") return isWrite(happening) && happening.resource !== "leases";
  if (happening.source === "git") return happening.action === "fetch";
  return happening.source === "registry" && happening.action === "push";
}

/** All that happened in one scenario, on one clock. */
export class Journal {
  startedAt = Date.now();
  readonly entries: TimelineEntry[] = [];
  readonly happenings: Happening[] = [];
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

  record(happening: Happening): void {
    this.happenings.push(happening);
    const { source, summary, ...more } = entryOf(happening);
    this.note(source, summary, { ...more, time: happening.time });
    if (isWork(happening)) this.lastProgress = Date.now();
    if (happening.source === "container")
      this.texts.push({ where: `the log of ${happening.container}`, text: happening.text });
    if (happening.source === "operator") {
      const where = happening.kind === "log" ? "the operator's log" : "a command line of the operator";
      this.texts.push({ where, text: happening.text });
    }
    for (const listener of this.#listeners) listener();
  }

  from<S extends Happening["source"]>(source: S): Extract<Happening, { source: S }>[] {
    return this.happenings.filter(
      (happening): happening is Extract<Happening, { source: S }> => happening.source === source,
    );
  }

  /** Resolves with what `find` returns, asking now and after each happening. */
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

export function summaries(happenings: Happening[]): string[] {
  return happenings.map((happening) => entryOf(happening).summary);
}

export function entryOf(happening: Happening): Omit<TimelineEntry, "time"> {
  switch (happening.source) {
    case "api": {
      const { user, verb, resource, group, name, status } = happening;
      const target = [[resource || "discovery", group].filter(Boolean).join("."), name].filter(Boolean).join(" ");
      const problem = status >= 400 && status !== 404;
      return { source: "api", summary: `${user.split(":").at(-1)}: ${verb} ${target} -> ${status}`, problem };
    }
    case "git":
      return {
        source: "git",
        ...served(`${happening.action} ${happening.repository} over ${happening.protocol}`, happening),
      };
    case "registry": {
      const { client, method, action, target, repository, reference } = happening;
      const what = [client !== "other" && `${client}:`, action, method, target, repository, reference?.slice(0, 19)];
      return { source: "registry", ...served(what.filter(Boolean).join(" "), happening) };
    }
    case "container":
      return { source: "log", ...firstLine(`${happening.container}: ${happening.text.trimEnd()}`) };
    case "operator":
      return happening.kind === "cli"
        ? { source: "cli", ...firstLine(`operator: func ${happening.text}`) }
        : { source: "log", ...firstLine(`operator: ${happening.text}`) };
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
