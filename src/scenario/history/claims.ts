// The checks of one step, each with a note of what it was about.

import { inspect } from "node:util";
import { isEqual } from "es-toolkit";
import { Failure } from "../../contract/failure.ts";
import type { Check } from "../api/check.ts";
import type { CheckOptions } from "../engine/checks.ts";
import type { State, Step } from "./model.ts";
import type { SettingName } from "./settings.ts";

export interface Note {
  /** An index into the history's steps. */
  at: number;
  step: Step;
  before: State;
  /** What is checked, in the same words for every history. For the step's own check, that is its kind. */
  aspect: string;
  /** If it misses, the rest of the step cannot be checked. */
  blocks: boolean;
  setting?: SettingName | undefined;
}

const shown = (value: unknown): string => inspect(value, { depth: 6, breakLength: Infinity, sorted: true });

/** Fails a check unless two values are the same. */
export function demand(what: string, wanted: unknown, seen: unknown): void {
  if (isEqual(wanted, seen)) return;
  const details = { wanted: shown(wanted), seen: shown(seen) };
  throw new Failure(`For ${what}, wanted ${details.wanted} and saw ${details.seen}.`, details);
}

export class Claims {
  readonly #check: Check;
  readonly #notes: Map<string, Note>;
  readonly #place: Pick<Note, "at" | "step" | "before">;
  readonly #label: string;
  /** The check that those from here on depend on. */
  #after: string | undefined;
  /** The name of the check that kept the later ones from being made. */
  obstacle: string | undefined;

  constructor(check: Check, notes: Map<string, Note>, place: Pick<Note, "at" | "step" | "before">, after?: string) {
    this.#check = check;
    this.#notes = notes;
    this.#place = place;
    this.#label = place.step.as ?? `${place.at + 1}. ${place.step.do}`;
    this.#after = after;
    this.obstacle = after;
  }

  /** Claims of the same step, on which none of the others depends. */
  aside(): Claims {
    return new Claims(this.#check, this.#notes, this.#place, this.#after);
  }

  /** A claim that the later ones depend on. Without an aspect, it is the step's own. */
  async first(aspect: string | undefined, claim: () => unknown, options: CheckOptions = {}): Promise<boolean> {
    const name = aspect ? `${this.#label}: ${aspect}` : this.#label;
    const note = { ...this.#place, aspect: aspect ?? this.#place.step.do, blocks: true };
    const held = await this.#run(name, note, claim, { harm: "outage", ...options });
    this.#after = name;
    if (!held) this.obstacle ??= name;
    return held;
  }

  /** The claim may add to its note. */
  also(aspect: string, claim: (note: Note) => unknown, options: CheckOptions = {}): Promise<boolean> {
    const note = { ...this.#place, aspect, blocks: false };
    return this.#run(`${this.#label}: ${aspect}`, note, () => claim(note), options);
  }

  #run(name: string, note: Note, claim: () => unknown, options: CheckOptions): Promise<boolean> {
    this.#notes.set(name, note);
    return this.#check(name, { after: this.#after, ...options }, claim);
  }
}
