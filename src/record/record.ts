import type { KubeObject, Resource } from "../kube/objects.ts";
import type { Entry, EntryOf, ObjectChange } from "./entries.ts";

/** All that happened in one scenario, on one clock. Waits, invariants and reports all read this. */
export class ScenarioRecord {
  /** In the order of arrival, which for different sources is not that of their times. */
  readonly entries: Entry[] = [];
  readonly #bySource = new Map<string, Entry[]>();
  readonly #listeners = new Set<(entry: Entry) => void>();

  add(entry: Entry): void {
    this.entries.push(entry);
    const alike = this.#bySource.get(entry.source) ?? [];
    this.#bySource.set(entry.source, alike);
    alike.push(entry);
    for (const listener of this.#listeners) listener(entry);
  }

  /** Something that the scenario does. A reader who repeats it gets the command, or else the summary as a comment. */
  step(summary: string, command?: string): void {
    this.add({ source: "step", time: Date.now(), summary, command });
  }

  /** Returns the function that ends the listening. */
  listen(listener: (entry: Entry) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  from<Source extends Entry["source"]>(source: Source): readonly EntryOf<Source>[] {
    return (this.#bySource.get(source) ?? []) as EntryOf<Source>[];
  }

  /** Every change to the objects of a kind that is followed, in order. */
  changes<T extends KubeObject>({ apiVersion, kind }: Resource<T>): ObjectChange<T>[] {
    const ofKind = this.from("object").filter(({ object }) => object.kind === kind && object.apiVersion === apiVersion);
    return ofKind as ObjectChange<T>[];
  }

  /** The last version of each such object that still exists, and of each that was deleted. */
  latest<T extends KubeObject>(resource: Resource<T>): { live: T[]; deleted: T[] } {
    const last = [...new Map(this.changes(resource).map((change) => [change.object.metadata.uid, change])).values()];
    const those = (deleted: boolean): T[] =>
      last.filter(({ type }) => (type === "deleted") === deleted).map(({ object }) => object);
    return { live: those(false), deleted: those(true) };
  }

  /** Resolves with what `find` returns, asking now and after each entry. */
  until<T>(find: () => T | undefined, signal: AbortSignal): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      const check = (): void => {
        const found = find();
        if (found === undefined && !signal.aborted) return;
        stop();
        signal.removeEventListener("abort", check);
        if (found === undefined) reject(signal.reason);
        else resolve(found);
      };
      const stop = this.listen(check);
      signal.addEventListener("abort", check);
      check();
    });
  }
}
