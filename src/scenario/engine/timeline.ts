import type { Observation, OperatorOutput } from "../../environments/services.ts";
import type { Change } from "../../kube/informer.ts";
import type { KubeObject, Resource } from "../../kube/objects.ts";
import type { TimelineEntry } from "../../verdict/results.ts";
import { entryOf, isWork } from "./entries.ts";

/** A subject in a hot loop fills any limit, and it is the end that shows why a scenario failed. */
const KEPT = { first: 1_000, last: 2_000 };
const TEXT_LIMIT = 8 * 1024 * 1024;

/** All that happened in one scenario, on one clock. Waits, invariants and reports all read this. */
export class Timeline {
  startedAt = Date.now();
  readonly observations: Observation[] = [];
  /** Text that subjects produced, by where it was seen, for the search for credentials. */
  readonly texts: { where: string; text: string }[] = [];
  /** Says what was too long to keep among those texts, which the search then cannot vouch for. */
  textsCut: string | undefined;
  /** The versions of Functions that waits have ended on. */
  readonly accepted = new Set<string | undefined>();
  /** What the scenario itself did, as shell commands. */
  readonly commands: string[] = [];
  /** When the scenario last did something, when anything but a log line happened, and when something new did. */
  readonly last = { step: 0, activity: Date.now(), progress: Date.now() };
  /** When a wait for the subjects to rest last ended. */
  restedAt = 0;
  readonly #first: TimelineEntry[] = [];
  readonly #rest: TimelineEntry[] = [];
  #dropped = 0;
  #textLength = 0;
  readonly #changes: (Change<KubeObject> & { time: number })[] = [];
  /** The summaries since the last step. A subject that only repeats itself is getting nowhere. */
  readonly #known = new Set<string>();
  readonly #cliPids = new Set<number>();
  readonly #listeners = new Set<() => void>();

  start(): void {
    this.startedAt = Date.now();
  }

  /** Something that the scenario does. Without a command, a reader who repeats it gets the summary as a comment. */
  step(summary: string, command = `# ${summary.replaceAll("\n", " ")}`, source: "step" | "cli" = "step"): void {
    this.last.step = Date.now();
    this.#known.clear();
    this.commands.push(command);
    this.note(source, summary);
  }

  note(source: TimelineEntry["source"], summary: string, more: Partial<TimelineEntry> = {}): void {
    if (source !== "api" && source !== "log") this.#mayBeProgress(summary);
    (this.#first.length < KEPT.first ? this.#first : this.#rest).push({ time: Date.now(), source, summary, ...more });
    if (this.#rest.length <= KEPT.last) return;
    this.#rest.shift();
    this.#dropped++;
  }

  record(observation: Observation): void {
    const isLog =
      observation.source === "container" || (observation.source === "operator" && observation.kind === "log");
    if (!isLog || this.#textLength < TEXT_LIMIT) this.observations.push(observation);
    const { source, summary, ...more } = entryOf(observation);
    this.note(source, summary, { ...more, time: observation.time });
    if (isWork(observation)) this.#mayBeProgress(summary);
    if (observation.source === "api" && observation.resource !== "leases") this.last.activity = Date.now();
    if (observation.source === "container") {
      this.keepText(`the log of ${observation.container}`, observation.text);
    }
    if (observation.source === "operator") this.overhear(observation);
    for (const listener of this.#listeners) listener();
  }

  /** Takes note of an operator's output without showing it, where it may be about another scenario. */
  overhear({ kind, text, pid }: OperatorOutput): void {
    this.keepText(kind === "log" ? "the operator's log" : "a command line of the operator", text);
    this.cliStarted(pid);
  }

  keepText(where: string, text: string): void {
    this.#textLength += text.length;
    if (this.#textLength <= TEXT_LIMIT) this.texts.push({ where, text });
    else this.textsCut ??= "the subjects printed more than 8 MiB";
  }

  recordChange(change: Change<KubeObject>): void {
    this.#changes.push({ ...change, time: Date.now() });
    this.last.activity = Date.now();
  }

  progressed(): void {
    this.last.activity = this.last.progress = Date.now();
  }

  /** Whether the subjects were seen to rest, and nothing has been done or has happened since. */
  isStillAtRest(): boolean {
    return this.restedAt > Math.max(this.last.step, this.last.activity);
  }

  cliStarted(pid: number | undefined): void {
    if (pid !== undefined) this.#cliPids.add(pid);
  }

  /** Whether a CLI that the scenario or its operator called is still at work. */
  isCliRunning(): boolean {
    for (const pid of this.#cliPids) {
      try {
        // Signal 0 only asks whether the process exists.
        return process.kill(pid, 0);
      } catch {
        this.#cliPids.delete(pid);
      }
    }
    return false;
  }

  entries(): TimelineEntry[] {
    const summary = `${this.#dropped} entries are left out here`;
    const gap: TimelineEntry = { time: this.#first.at(-1)?.time ?? 0, source: "step", summary };
    return [...this.#first, ...(this.#dropped > 0 ? [gap] : []), ...this.#rest];
  }

  from<S extends Observation["source"]>(source: S): Extract<Observation, { source: S }>[] {
    return this.observations.filter((found): found is Extract<Observation, { source: S }> => found.source === source);
  }

  /** Every change to the objects of a kind that is followed, in order. */
  changes<T extends KubeObject>({ apiVersion, kind }: Resource<T>): (Change<T> & { time: number })[] {
    const ofKind = this.#changes.filter(({ object }) => object.kind === kind && object.apiVersion === apiVersion);
    return ofKind as (Change<T> & { time: number })[];
  }

  /** The last version of each such object that still exists, and of each that was deleted. */
  latest<T extends KubeObject>(resource: Resource<T>): { live: T[]; deleted: T[] } {
    const last = [...new Map(this.changes(resource).map((change) => [change.object.metadata.uid, change])).values()];
    const those = (deleted: boolean): T[] =>
      last.filter(({ type }) => (type === "deleted") === deleted).map(({ object }) => object);
    return { live: those(false), deleted: those(true) };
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

  #mayBeProgress(summary: string): void {
    this.last.activity = Date.now();
    // A temporary file has a new number at each attempt.
    const gist = summary.replace(/\d{6,}/g, "");
    if (!this.#known.has(gist)) this.progressed();
    this.#known.add(gist);
  }
}
