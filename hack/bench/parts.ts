import { UsageError } from "../../src/util/errors.ts";
import type { Bench } from "./bench.ts";
import { measureCatalogue, measureContract } from "./catalogue.ts";
import { measureCrashes } from "./crashes.ts";
import { measureExplore } from "./explore.ts";
import { checkFailureOptions, failureFlags, measureFailures } from "./failures.ts";
import type { Figure } from "./figures.ts";
import { measureGoRebuild } from "./go-rebuild.ts";
import { measureKind, measurePairKind } from "./kind.ts";
import type { Flag, Options } from "./options.ts";
import { measurePair, pairFlags } from "./pair.ts";
import { measureReview, reviewFlags } from "./review.ts";
import { measureScale } from "./scale.ts";
import { measureStart } from "./start.ts";
import { measureUpgrade, upgradeFlags } from "./upgrade.ts";
import { measureWatch } from "./watch.ts";

export interface Part {
  name: string;
  measure(bench: Bench, options: Options): Promise<Figure[]>;
  /** Without all of these it is not run. */
  needs?: readonly Flag[];
  takes?: readonly Flag[];
  /** Refuses bad usage before the first part has run. */
  check?(options: Options): void;
  onlyIfNamed?: true;
}

const COMMON: Flag[] = ["rounds", "keep-reports"];
const PARTS: Part[] = [
  { name: "start", measure: measureStart },
  { name: "catalogue", measure: measureCatalogue },
  { name: "contract", measure: measureContract, needs: pairFlags, takes: ["pair-config"] },
  { name: "pair", measure: measurePair, needs: pairFlags, takes: ["pair-config"] },
  { name: "go-rebuild", measure: measureGoRebuild, needs: pairFlags, takes: ["pair-config"] },
  { name: "pair-kind", measure: measurePairKind, needs: [...pairFlags, "pair-operator-image"] },
  { name: "review", measure: measureReview, needs: reviewFlags, takes: ["pair-config"] },
  { name: "upgrade", measure: measureUpgrade, takes: upgradeFlags },
  { name: "watch", measure: measureWatch },
  { name: "crashes", measure: measureCrashes },
  { name: "explore", measure: measureExplore },
  { name: "scale", measure: measureScale },
  { name: "failures", measure: measureFailures, takes: failureFlags, check: checkFailureOptions },
  // It needs a container engine, and has no argument to show that there is one.
  { name: "kind", measure: measureKind, onlyIfNamed: true },
];

export function chooseParts(named: string[], options: Options): Part[] {
  const names = PARTS.map(({ name }) => name);
  const unknown = named.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new UsageError(`there is no part "${unknown}": ${names.join(", ")}`);
  const chosen = PARTS.filter(({ name, onlyIfNamed }) => (named.length > 0 ? named.includes(name) : !onlyIfNamed));

  for (const flag of Object.keys(options) as Flag[]) {
    const users = PARTS.filter(({ needs = [], takes = [] }) => [...COMMON, ...needs, ...takes].includes(flag));
    if (users.some((part) => chosen.includes(part))) continue;
    throw new UsageError(`--${flag} is for the part ${users.map(({ name }) => `"${name}"`).join(" or ")}: name it too`);
  }
  for (const part of chosen) part.check?.(options);
  return chosen;
}

export function missingFlags({ needs = [] }: Part, options: Options): string[] {
  return needs.filter((flag) => options[flag] === undefined).map((flag) => `--${flag}`);
}
