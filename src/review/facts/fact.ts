// A record as a set of facts, each with a key that is the same in every run. Their order plays no part.

import { uniq } from "es-toolkit";
import type { Area } from "../../report/review/review.ts";
import { fieldsOf, type Path } from "./fields.ts";

/** What some facts are about. */
export interface Thing {
  area: Area;
  /** The kind of thing, such as `Deployment`. A change is one line for all things of its kind. */
  topic: string;
  /** Tells it from the scenario's others. */
  instance?: string;
  /** Its paths are those of files. */
  isOfFile?: boolean;
  /** The key of the fact without which it cannot be there, such as a file's for its content. */
  partOf?: string;
  /** The moment at which a subject acts, or a scenario ends, can decide what is seen of it. */
  isTimed?: boolean;
}

export interface Fact extends Thing {
  /** A `part` has fields or lines below it. A `line` is its own key, so it is only ever there or not. */
  kind: "part" | "field" | "line" | "count";
  path: Path;
  value: string;
  /** A part's content, which is only shown. */
  content?: unknown;
  /** A count that grows for as long as the scenario lasts, since the operator is trying again and again. */
  isRunning?: boolean;
}

export type Facts = Map<string, Fact>;

export const UNSET = "(not set)";

export const keyOf = ({ topic, instance = "" }: Thing, path: Path): string => JSON.stringify([topic, instance, path]);

/** Collects the facts of one record. */
export class FactSheet {
  readonly facts: Facts = new Map();
  /** Takes out of a text what is made anew in each run. */
  readonly steady: (text: string) => string;

  readonly #isRetrying: boolean;

  constructor(steady: (text: string) => string, isRetrying: boolean) {
    this.steady = steady;
    this.#isRetrying = isRetrying;
  }

  /** The values that each field had, in order. Things that share a name, as generated ones do, give a set of those. */
  histories(thing: Thing, histories: unknown[][], at: Path = []): void {
    this.#add(thing, histories, at, (values) => values.filter((value, index) => value !== values[index - 1]));
  }

  /** The same where a loop may come round any number of times, so that only a value's first appearance counts. */
  sightings(thing: Thing, histories: unknown[][], at: Path = []): void {
    this.#add({ ...thing, isTimed: true }, histories, at, (values) =>
      uniq(values.slice(values.findIndex((one) => one !== UNSET))),
    );
  }

  /** Each line of a text, however often and wherever it stands. */
  lines(thing: Thing, text: string, at: Path = []): void {
    for (const line of text.split(/[\r\n]/).map(this.steady)) {
      if (line) this.#set({ ...thing, kind: "line", path: [...at, line], value: line, isTimed: true });
    }
  }

  count(thing: Thing, what: string, count: number): void {
    if (count > 0)
      this.#set({
        ...thing,
        kind: "count",
        path: [what],
        value: `${count}`,
        isTimed: true,
        isRunning: this.#isRetrying,
      });
  }

  /** Values that no mask may touch, such as digests. */
  exactly(thing: Thing, path: Path, values: string[]): void {
    if (values.length > 0) this.#set({ ...thing, kind: "field", path, value: uniq(values).sort().join(" | ") });
  }

  #add(thing: Thing, histories: unknown[][], at: Path, condense: (all: string[]) => string[]): void {
    const found = new Map<string, { fact: Fact; sequences: Set<string> }>();
    for (const history of histories) {
      const versions = history.map((version) => fieldsOf(version, at, this.steady));
      for (const [id, { path, isPart, content }] of new Map(versions.flatMap((version) => [...version]))) {
        const area = path.at(-1) === "message" ? "wording" : thing.area;
        const fact: Fact = { ...thing, area, kind: isPart ? "part" : "field", path, value: "", content };
        const sequences = found.get(id)?.sequences ?? new Set();
        if (!isPart) sequences.add(condense(versions.map((version) => version.get(id)?.text ?? UNSET)).join(" → "));
        found.set(id, { fact, sequences });
      }
    }
    for (const { fact, sequences } of found.values()) this.#set({ ...fact, value: [...sequences].sort().join(" | ") });
  }

  #set(fact: Fact): void {
    this.facts.set(keyOf(fact, fact.path), fact);
  }
}
