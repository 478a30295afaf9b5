// What changed between two runs, by check and by place. Baselines play no part: a known failure is a failure.

import { groupBy, uniq, uniqBy } from "es-toolkit";
import { MAIN_CHECK } from "../contract/requirement.ts";
import { USUAL_RUNTIME } from "../contract/runtimes.ts";
import { UsageError } from "../util/errors.ts";
import { isDisproved } from "./baseline.ts";
import { entryFor, hasFailed, keyOf, type Miss, missesOf, successorsIn } from "./failures.ts";
import { gates } from "./judge.ts";
import { bind } from "./migration/binding.ts";
import type { CheckResult, InvariantResult, Item, Results, ScenarioResult } from "./schema.ts";

/**
 * - `broke`, `changed`: it fails where it did not, or for a cause that it did not have.
 * - `stopped`: it no longer runs, and no miss before it explains that. With `blocked`, one does.
 * - `reached`: it fails, and a miss before it used to prevent it. Nothing shows whether it would have failed then.
 */
export type ChangeKind = "broke" | "changed" | "stopped" | "reached" | "blocked" | "fixed" | "started";

export interface Change {
  kind: ChangeKind;
  /** From the new run, unless only the old one has it. */
  item: Item;
  /** The check or the place. Absent for the whole item. */
  part?: string | undefined;
  /** What fails now. */
  miss?: Miss | undefined;
  /** It had no result in the old run or, with `stopped`, is not in the new one. */
  absent?: boolean | undefined;
  gates: boolean;
}

export interface Comparison {
  /** Something that gates broke or has a new cause, something stopped running, or the new run did not finish. */
  regressed: boolean;
  changes: Change[];
}

type Found = Omit<Change, "item" | "gates">;

export function compare(before: Results, after: Results): Comparison {
  const [was = USUAL_RUNTIME, is = USUAL_RUNTIME] = [before.runtime, after.runtime];
  if (was !== is) throw new UsageError(`a run with ${was} functions cannot be compared with one with ${is} functions`);
  const successorOf = successorsIn([...after.scenarios, ...before.scenarios].filter(({ replaces }) => replaces));
  const pairs = <T extends Item>(olds: T[], news: T[], changesOf: (olds: T[], news: T[]) => Found[]): Change[] => {
    const sides = [...news.map((item) => ({ item, isNew: true })), ...olds.map((item) => ({ item, isNew: false }))];
    return Object.values(groupBy(sides, ({ item }) => `id ${successorOf(item.id)}`)).flatMap((same) => {
      const side = (isNew: boolean): T[] => same.filter((each) => each.isNew === isNew).map(({ item }) => item);
      const item = same[0]?.item;
      return item
        ? changesOf(side(false), side(true)).map((found) => ({ ...found, item, gates: gates(after, item) }))
        : [];
    });
  };
  const changes = [
    ...pairs(before.scenarios, after.scenarios, scenarioChanges),
    ...pairs(before.invariants, after.invariants, ([old], [now]) => invariantChanges(old, now, successorOf)),
  ];
  const regresses = ({ kind, gates }: Change): boolean =>
    kind === "stopped" || ((kind === "broke" || kind === "changed") && gates);
  // Two runs that both ended early differ in nothing, which must not pass for no regression.
  return { regressed: after.error !== undefined || changes.some(regresses), changes };
}

/** One run's side of a scenario. It holds several where a scenario has taken over others. */
interface Side {
  /** Of those that did not fail. */
  statuses: Map<string, CheckResult["status"]>;
  misses: Miss[];
  /** What counts for a check that it does not name. */
  otherwise?: "passed" | "blocked" | undefined;
}

function scenarioChanges(olds: ScenarioResult[], news: ScenarioResult[]): Found[] {
  const ran = (scenarios: ScenarioResult[]): boolean =>
    scenarios.some(({ checks }) => checks.some((check) => check.status === "passed" || hasFailed(check)));
  if (!ran(news)) return ran(olds) ? [{ kind: "stopped", absent: news.length === 0 }] : [];
  const [old, now] = [sideOf(olds, news), sideOf(news, olds)];
  if (!ran(olds) && now.misses.length === 0) return [{ kind: "started" }];

  const names = uniq(
    [now, old].flatMap(({ statuses, misses }) => [...misses.map(({ part }) => part), ...statuses.keys()]),
  );
  const known = new Set(old.misses.map(keyOf));
  // With no new miss to explain it, a check that is blocked now shows that an old one comes earlier than it did.
  const isExplained = now.misses.some((miss) => !known.has(keyOf(miss)));
  return names.flatMap((part): Found[] => {
    const [was, is] = [statusIn(old, part), statusIn(now, part)];
    if (is === "failed") {
      const fresh = uniqBy(now.misses, keyOf).filter((miss) => miss.part === part && !known.has(keyOf(miss)));
      const kind = was === "failed" ? "changed" : was === "blocked" ? "reached" : "broke";
      return fresh.map((miss) => ({ kind, part, miss, absent: kind === "broke" && was !== "passed" }));
    }
    if (is === "passed") return was === "passed" ? [] : [{ kind: was === "failed" ? "fixed" : "started", part }];
    // A report of version 1 does not say which checks ran.
    if (was !== "failed" && old.statuses.get(part) !== "passed") return [];
    return [{ kind: is === "blocked" && isExplained ? "blocked" : "stopped", part, absent: is === undefined }];
  });
}

function statusIn({ statuses, misses, otherwise }: Side, part: string): CheckResult["status"] | undefined {
  return misses.some((miss) => miss.part === part) ? "failed" : (statuses.get(part) ?? otherwise);
}

function sideOf(own: ScenarioResult[], others: ScenarioResult[]): Side {
  const checks = own.flatMap((scenario) => scenario.checks);
  const statuses = new Map(checks.filter((check) => !hasFailed(check)).map(({ name, status }) => [name, status]));
  const misses = own.flatMap((scenario) => translated(scenario, others, own));
  const main = checks.filter(({ name }) => name === MAIN_CHECK);
  if (own.some(({ migrated }) => migrated)) {
    const ran = main.some((check) => check.status === "passed" || hasFailed(check));
    return { statuses, misses, otherwise: ran ? "passed" : undefined };
  }
  return { statuses, misses, otherwise: main.some(hasFailed) ? "blocked" : undefined };
}

/** An item's misses. Those from a report of version 1 take the names that the other run has for them. */
function translated(item: Item, others: Item[], siblings: Item[] = [item]): Miss[] {
  const [other] = others;
  const theirs = other ? missesOf(other) : [];
  const versionOf = (misses: Miss[]): number =>
    Math.min(3, ...misses.map(({ signatureVersion = 3 }) => signatureVersion));
  const own = missesOf(item);
  if (!other || versionOf(own) >= versionOf(theirs)) return own;

  const bindingsOf = (miss: Miss): ReturnType<typeof bind> =>
    bind({ ...entryFor(item, miss), seenIn: miss.scenario ? [miss.scenario] : undefined }, other);
  const bound = new Set(
    siblings
      .flatMap(missesOf)
      .flatMap(bindingsOf)
      .flatMap(({ misses }) => (misses.length === 1 ? misses.map(keyOf) : [])),
  );
  const unbound = theirs.filter((miss) => !bound.has(keyOf(miss)));
  return own.flatMap((miss) =>
    bindingsOf(miss).flatMap(({ entry, misses }): Miss[] => {
      if (misses.length === 1) return misses.map((same) => ({ ...same, scenario: miss.scenario }));
      // It may have been any that fails there for a cause of its own. If none does, it is gone.
      const parts = entry.check ? [entry.check] : uniq(unbound.map(({ part }) => part));
      return (parts.length > 0 ? parts : [miss.part]).map((part) => ({ ...miss, part }));
    }),
  );
}

function invariantChanges(
  old: InvariantResult | undefined,
  now: InvariantResult | undefined,
  successorOf: (id: string) => string,
): Found[] {
  const ran = (invariant?: InvariantResult): boolean => (invariant?.checkedIn.length ?? 0) > 0;
  if (!now || !ran(now)) return ran(old) ? [{ kind: "stopped", absent: !now }] : [];
  const renamed = (invariant: InvariantResult): InvariantResult => ({
    ...invariant,
    checkedIn: invariant.checkedIn.map(successorOf),
    violations: invariant.violations.map((each) => ({ ...each, scenario: successorOf(each.scenario) })),
  });
  const [earlier, later] = [old ? [renamed(old)] : [], renamed(now)];
  const [before, after] = [earlier.flatMap((each) => translated(each, [later])), translated(later, earlier)];
  const identityOf = (miss: Miss): string => keyOf(miss) + (now.reach === "scenario" ? miss.scenario : "");
  const [had, has] = [new Set(before.map(identityOf)), new Set(after.map(identityOf))];

  const fresh = uniqBy(
    after.filter((miss) => !had.has(identityOf(miss))),
    keyOf,
  ).map((miss): Found => {
    const same = before.filter(({ part }) => part === miss.part);
    const kind = same.length > 0 && !same.some((each) => keyOf(each) === keyOf(miss)) ? "changed" : "broke";
    return { kind, part: miss.part, miss, absent: !earlier[0]?.checkedIn.includes(miss.scenario ?? "") };
  });
  const gone = Object.values(
    groupBy(
      before.filter((miss) => !has.has(identityOf(miss))),
      keyOf,
    ),
  ).flatMap((same): Found[] => {
    const [miss] = same;
    if (!miss || fresh.some(({ part }) => part === miss.part)) return [];
    const entry = { ...entryFor(later, miss), seenIn: same.flatMap(({ scenario }) => scenario ?? []) };
    return isDisproved(entry, later) ? [{ kind: "fixed", part: miss.signatureVersion ? undefined : miss.part }] : [];
  });
  const stopped: Found[] = now.unread?.length && ran(old) && !old?.unread?.length ? [{ kind: "stopped" }] : [];
  const started: Found[] = !ran(old) && now.status === "passed" ? [{ kind: "started" }] : [];
  return [...fresh, ...gone, ...stopped, ...started];
}
