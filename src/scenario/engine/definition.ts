import type { Basis, Harm, Role } from "../../contract/requirement.ts";
import type { Mode } from "../../daemon/scheduler.ts";
import type { Feature } from "../../subjects/features.ts";
import type { Level, ScenarioInfo } from "../../verdict/results.ts";

export interface ScenarioOptions {
  /** The requirement, as one sentence. */
  title: string;
  level: Level;
  /** What a user suffers when it fails, and the default for its checks. `wrong-result` by default. */
  harm?: Harm;
  /** The retired ids of the scenarios whose checks it has taken over. Each still selects it. */
  replaces?: string[];
  needs?: Feature[];
  /** `shared` by default. */
  operator?: Mode;
  /** `expected` by default. */
  basis?: Basis;
  /** Where upstream promises it, the convention or fix that it follows, or why it is better. */
  source?: string;
  /**
   * Whose requirement it is. It passes only if each of them is seen to take part, and a failure of one that judges the
   * `environment` blames no subject. Without it, whichever subjects take part are judged.
   */
  judges?: Role[] | "environment";
  /** The items of upstream's surface that it requires, by their names in `fixtures/surface`. */
  covers?: string[];
  /** Invariants that this scenario breaks on purpose, each with the reason. */
  waives?: Record<string, string>;
  /** The whole scenario's deadline. 5 by default. */
  minutes?: number;
  /** How many scenarios it counts for, if it does the work of several at once. 1 by default. */
  weight?: number;
}

/** A scenario as the catalogue lists it. */
export interface Definition extends ScenarioInfo, Required<Omit<ScenarioOptions, keyof ScenarioInfo>> {}

export function define(suite: string, id: string, options: ScenarioOptions): Definition {
  if (!/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(id)) throw new Error(`the scenario id "${id}" is not kebab-case`);
  const {
    title,
    level,
    operator = "shared",
    basis = "expected",
    source = "",
    harm = "wrong-result",
    replaces = [],
    covers = [],
    waives = {},
    minutes = 5,
    weight = 1,
  } = options;
  if (!Number.isInteger(weight) || weight < 1) throw new Error(`the weight of "${id}" must be a whole number from 1`);
  const implied: Feature[] =
    operator === "own" || operator === "alone" ? ["operator:process", "operator:stoppable"] : [];
  const judges =
    typeof options.judges === "object" ? options.judges : options.judges === "environment" ? [options.judges] : [];
  // The functions that it is shown are labelled as current.
  if (operator === "shared" && judges.includes("operator")) implied.push("operator:latest-middleware");
  const needs = [...new Set([...(options.needs ?? []), ...implied])];
  return {
    id,
    suite,
    title,
    level,
    basis,
    source,
    harm,
    replaces,
    needs,
    operator,
    judges,
    covers,
    waives,
    minutes,
    weight,
  };
}
