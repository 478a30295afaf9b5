// Which facts of one scenario differ between the sides, and go on differing as it runs again.

import { groupBy, uniq } from "es-toolkit";
import { type Fact, type Facts, keyOf } from "./facts/fact.ts";
import { ORDER } from "./facts/fields.ts";

export interface FactDifference {
  key: string;
  scenario: string;
  /** As the first run of each side had it. */
  before?: Fact | undefined;
  after?: Fact | undefined;
  /** Whichever of those there is. */
  fact: Fact;
  /** Its value in each run so far. */
  seen: Record<"base" | "head", (string | undefined)[]>;
}

const itemsOf = (fact: Fact | undefined): string | undefined => fact?.value.split("\n").sort().join("\n");

export function differencesBetween(scenario: string, base: Facts, head: Facts): FactDifference[] {
  const all = [...new Map([...base, ...head])].flatMap(([key, fact]): FactDifference | [] => {
    const [before, after] = [base.get(key), head.get(key)];
    if (before?.value === after?.value) return [];
    // Where there was none at all, the request or the call itself is the difference.
    if (fact.kind === "count" && !(before && after)) return [];
    // Where items came or went, those are the difference.
    if (fact.path.at(-1) === ORDER && itemsOf(before) !== itemsOf(after)) return [];
    const difference = { key, scenario, before, after, fact, seen: { base: [before?.value], head: [after?.value] } };
    return stands(difference) ? difference : [];
  });
  return withoutParts(all);
}

/** A part that came or went stands for all below it, unless that is one thing, which says more. */
function withoutParts(differences: FactDifference[]): FactDifference[] {
  const oneSided = differences.filter(({ before, after }) => !before || !after);
  const parentOf = ({ fact }: FactDifference): string =>
    fact.path.length > 0 ? keyOf(fact, fact.path.slice(0, -1)) : "";
  const children = new Map(Object.entries(groupBy(oneSided, parentOf)));
  const covering = new Set(
    oneSided
      .filter(({ key, fact }) => fact.kind === "part" && (fact.isOfFile || children.get(key)?.length !== 1))
      .map(({ key }) => key),
  );
  const oneSidedKeys = new Set(oneSided.map(({ key }) => key));
  return differences.filter(({ key, fact, before, after }) => {
    if (fact.partOf !== undefined && oneSidedKeys.has(fact.partOf)) return false;
    if (fact.path.some((_, length) => covering.has(keyOf(fact, fact.path.slice(0, length))))) return false;
    return fact.kind !== "part" || covering.has(key) || Boolean(before && after);
  });
}

/** Whether no run of either side contradicts it. */
export function stands({ fact, before: first, seen: { base, head } }: FactDifference): boolean {
  if (head.some((value) => base.includes(value))) return false;
  if (uniq(base).length === 1 && !(fact.isRunning && first?.isRunning)) return true;
  // What varies in the base can still have gone altogether, or have multiplied.
  if (fact.kind !== "count") return head.every((value) => value === undefined);
  const [before, after] = [base.map((value) => Number(value ?? 0)), head.map((value) => Number(value ?? 0))];
  const dwarfs = (many: number[], few: number[]): boolean => Math.min(...many) > 3 * Math.max(...few) + 10;
  return dwarfs(after, before) || dwarfs(before, after);
}

/** Each run gave it a value of its own, as happens to a random name. */
export function isMadeAnew({ fact, seen: { base, head } }: FactDifference): boolean {
  const values = [...base, ...head];
  return !fact.isTimed && base.length > 1 && !values.includes(undefined) && uniq(values).length === values.length;
}

/** The same for all differences that are one change, in whichever scenario and object. */
export function changeOf({ fact, before, after }: FactDifference): string {
  const { topic, instance, kind, path } = fact;
  const how = before && after ? "changed" : after ? "added" : "removed";
  if (path.length === 0) return JSON.stringify([topic, how, instance]);
  // A scenario names its own variables, volumes and files. A condition's name is the subject's.
  const general = path.map((step, index) =>
    step.startsWith("[") && kind !== "line" && path[index - 1] !== "conditions" ? "[]" : step,
  );
  return JSON.stringify([topic, how, fact.isOfFile && kind === "field" ? path.slice(-1) : general]);
}
