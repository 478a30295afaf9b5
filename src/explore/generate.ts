// The cases of a seed: first those that cover the pairs of choices, and then random ones without end.

import { isEqual, maxBy, pickBy, sumBy } from "es-toolkit";
import fc from "fast-check";
import {
  type Deploy,
  type History,
  isBuilt,
  next,
  operations,
  type Route,
  routesOf,
  type State,
  type Step,
  startOf,
  walk,
  ways,
} from "../scenario/history/model.ts";
import { deployerNames } from "../scenario/history/observe.ts";
import type { Value } from "../scenario/history/setting.ts";
import {
  appliesTo,
  type Changes,
  entriesOf,
  outlastsRebuild,
  settingNames,
  settings,
} from "../scenario/history/settings.ts";
import { pairsIn, widePairsIn } from "./choices.ts";
import { tidy } from "./edits.ts";

/** The pairs are those that occur in this many random histories. */
const POOL = 2000;
const MOST_STEPS = 5;
/** How many deploys of a ready image take as long as a build. */
const BUILD_COST = 4;

const oneIn = <T>(count: number, arbitrary: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> =>
  fc.oneof({ weight: count - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const sometimes = <const T>(count: number, ...values: T[]): fc.Arbitrary<T | undefined> =>
  oneIn(count, fc.constantFrom(...values));

const UNTOUCHED = { nil: undefined, freq: 3 };
const changes: fc.Arbitrary<Changes> = fc.record(
  Object.fromEntries(
    settingNames.map((name) => [
      name,
      fc.option(fc.constantFrom<Value | null>(null, ...settings[name].values), UNTOUCHED),
    ]),
  ),
);
const invalid = fc.constantFrom<Changes>(
  ...settingNames.filter((name) => "invalid" in settings[name]).map((name) => ({ [name]: settings[name].invalid })),
);

function deploys(routes: Route[]): fc.Arbitrary<Deploy> {
  const parts = {
    do: fc.constant("deploy" as const),
    by: fc.constantFrom(...routes),
    via: fc.constantFrom(...ways),
    sameCode: sometimes(5, true),
    move: sometimes(7, true),
    deployer: sometimes(5, ...deployerNames),
  };
  return fc.record({ ...parts, set: fc.oneof({ weight: 6, arbitrary: changes }, invalid, fc.constant({})) });
}

const commands = fc.oneof<fc.Arbitrary<Step>[]>(
  fc.record({ do: fc.constantFrom("describe" as const, "delete" as const), byName: sometimes(2, true) }),
  fc.record({ do: fc.constant("list" as const), all: sometimes(2, true) }),
  fc.constant({ do: "invoke" }),
);
const manage = fc.record({ do: fc.constant("manage" as const), released: sometimes(2, true) });
const operation = fc.record({ do: fc.constantFrom(...operations) });

function histories(routes: Route[], isManaged = false): fc.Arbitrary<History> {
  const deploy = deploys(routes);
  const later = fc.oneof<fc.Arbitrary<Step>[]>(deploy, commands, ...(isManaged ? [operation, operation] : []));
  const start = fc.tuple<Step[]>(deploy, ...(isManaged ? [manage] : []));
  const rest = fc.array(later, { minLength: 1, maxLength: MOST_STEPS - 1, size: "max" });
  const isCloned = isManaged || routes.includes("git");
  return fc
    .record({
      deployer: fc.constantFrom(undefined, "raw", "keda"),
      name: sometimes(6, "a-function-with-a-name-of-forty-two-letters"),
      // Python is rare, since each build of it takes several times as long as one of Go.
      runtime: routes.some(isBuilt) ? sometimes(5, "go", "go", "go", "python") : fc.constant(undefined),
      // An operator's images are in the scenarios of the suite `secrets`.
      privateRegistry: isManaged ? fc.constant(undefined) : sometimes(5, true),
      created: sometimes(8, true),
      checkout: sometimes(isManaged ? 2 : 4, true),
      neighbour: sometimes(5, ...deployerNames),
      builder: isCloned ? sometimes(2, "s2i") : fc.constant(undefined),
      dir: sometimes(4, "functions/hello"),
      branch: sometimes(4, "stable", "feature/x"),
      privateGit: isManaged ? sometimes(3, true) : fc.constant(undefined),
      steps: fc.tuple(start, rest).map((parts) => parts.flat()),
    })
    .map((history) => repaired(history as History, isManaged));
}

const anyHistory = fc.oneof(
  { weight: 11, arbitrary: histories(["image", "digest"]) },
  { weight: 5, arbitrary: histories(["image", "digest", "upload", "git"]) },
  { weight: 4, arbitrary: histories(["image", "local", "build"]) },
  { weight: 3, arbitrary: histories(["image", "digest"], true) },
);

/** Takes out of each step what makes no sense after the earlier ones, so that few steps are lost whole. */
function repaired(history: History, isManaged: boolean): History {
  let state = startOf(history);
  const steps = history.steps.map((raw) => {
    const step = raw.do === "deploy" ? repairedDeploy(state, raw, isManaged) : raw;
    state = next(state, step) ?? state;
    return step;
  });
  const hasRepository = isManaged || history.checkout || routesOf({ steps }).includes("git");
  const place = hasRepository ? {} : { dir: undefined, branch: undefined };
  return tidy({ ...history, ...place, created: history.checkout ? undefined : history.created, steps });
}

function repairedDeploy(state: State, raw: Deploy, isManaged: boolean): Deploy {
  const maySwitch = state.routes.length > 0 && next(state, { do: "deploy", deployer: raw.deployer });
  const deployer = maySwitch && raw.deployer !== state.deployer ? raw.deployer : undefined;
  const kept = entriesOf(pickBy(raw.set ?? {}, (value) => value !== undefined) as Changes).filter(
    ([name, value]) =>
      appliesTo(name, deployer ?? state.deployer) &&
      !isEqual(value, state.settings[name] ?? null) &&
      (!isManaged || outlastsRebuild(name)),
  );
  const move = state.deployed && !state.operator && raw.by !== "git" ? raw.move : undefined;
  const sameCode = state.deployed && !state.operator ? raw.sameCode : undefined;
  return { ...raw, deployer, move, sameCode, set: Object.fromEntries(kept) };
}

function costOf(history: History): number {
  return sumBy(walk(history), ({ step, before, after }) => {
    const builds = (after.operator?.builds ?? 0) - (before.operator?.builds ?? 0);
    const isBuild = builds > 0 || (step.do === "deploy" && isBuilt(step.by ?? "image"));
    return (isBuild ? BUILD_COST * (history.runtime ? 3 : 1) : 1) + (after.operator ? 2 : 0);
  });
}

export interface Cases {
  /** How many pairs of choices these subjects can be tried with. */
  pairs: number;
  /** How many cases it takes to cover them. */
  covering: number;
  histories: Generator<History, never>;
}

/** `isPossible` says whether the subjects and the environment have what a history needs. */
export function casesOf(seed: number, isPossible: (history: History) => boolean): Cases {
  const sample = (round: number): History[] =>
    fc
      .sample(anyHistory, { seed: seed + round * 2 ** 20, numRuns: POOL, unbiased: true })
      .filter((history) => history.steps.length > 0 && isPossible(history));
  const pool = sample(0);
  // The wide pairs come first, so that even a short search meets every command, deployer and route.
  const chosen = cover(pool, pairsIn, cover(pool, widePairsIn));
  const pairs = new Set(chosen.flatMap((history) => [...pairsIn(history)])).size;
  function* histories(): Generator<History, never> {
    yield* chosen;
    for (let round = 1; ; round++) yield* sample(round);
  }
  return { pairs, covering: chosen.length, histories: histories() };
}

/** Takes, again and again, the history that brings the most pairs for its cost, beyond those of the earlier ones. */
function cover(pool: History[], pairsOf: (history: History) => Set<string>, earlier: History[] = []): History[] {
  const covered = new Set(earlier.flatMap((history) => [...pairsOf(history)]));
  const chosen = [...earlier];
  const candidates = pool.map((history) => ({ history, fresh: [...pairsOf(history)], cost: costOf(history) }));
  for (;;) {
    // What a history brings only ever falls, so it is enough to count again for the one that leads.
    const best = maxBy(candidates, ({ fresh, cost }) => fresh.length / cost);
    if (!best?.fresh.length) return chosen;
    const fresh = best.fresh.filter((pair) => !covered.has(pair));
    if (fresh.length < best.fresh.length) best.fresh = fresh;
    else {
      chosen.push(best.history);
      for (const pair of best.fresh.splice(0)) covered.add(pair);
    }
  }
}
