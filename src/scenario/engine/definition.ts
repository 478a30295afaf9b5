import type { Basis, Harm, Role } from "../../contract/requirement.ts";
import {
  type RuntimeName,
  repeatedId,
  runtimeNames,
  USUAL_LOCAL_BUILD,
  USUAL_RUNTIME,
} from "../../contract/runtimes.ts";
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
  /** Those in which its functions can be written: all if it needs a build, and otherwise `node`. */
  runtimes?: RuntimeName[];
  /** Without `--runtime` it also runs once for each of its other runtimes, under an id such as `ID-go`. */
  eachRuntime?: boolean;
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
  /** The tests of upstream's that assert the same, by their names in `fixtures/upstream-tests.yaml`. */
  upstreamTests?: string[];
  /** Invariants that this scenario breaks on purpose, each with the reason. */
  waives?: Record<string, string>;
  /** The whole scenario's deadline. 5 by default. */
  minutes?: number;
  /** How many scenarios it counts for, if it does the work of several at once. 1 by default. */
  weight?: number;
  /** What a process was doing when the scenario killed it, another does to the end. So no coverage is lost with it. */
  redoesKilledWork?: boolean;
}

/** A scenario as the catalogue lists it. */
export interface Definition extends ScenarioInfo, Required<Omit<ScenarioOptions, keyof ScenarioInfo | "eachRuntime">> {
  /** The id of the scenario that it repeats for another runtime. */
  repeats?: string;
  /** Its place in the run's selection. */
  rank?: number;
}

const BUILDS: Feature[] = ["cli:build", "cli:engine", "cli:remote-build", "operator:builds"];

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
    upstreamTests = [],
    waives = {},
    minutes = 5,
    weight = 1,
    redoesKilledWork = false,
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
    runtimes: options.runtimes ?? (needs.some((need) => BUILDS.includes(need)) ? runtimeNames : [USUAL_RUNTIME]),
    operator,
    judges,
    covers,
    upstreamTests,
    waives,
    minutes,
    weight,
    redoesKilledWork,
  };
}

/** The same scenario for each runtime but the one that it has by itself. */
export function repetitionsOf(scenario: Definition): Definition[] {
  const { id, title, needs, runtimes } = scenario;
  const own = [USUAL_RUNTIME, ...(needs.includes("cli:build") ? [USUAL_LOCAL_BUILD.runtime] : [])];
  return runtimes
    .filter((runtime) => !own.includes(runtime))
    .map((runtime) => ({
      ...scenario,
      ...{
        id: repeatedId(id, runtime),
        title: `${title} (${runtime})`,
        replaces: [],
        runtimes: [runtime],
        repeats: id,
      },
    }));
}

/** That of all its functions. Nothing if it is left to the scenario and the CLI. */
export function runtimeOf({ runtimes }: Definition, chosen: RuntimeName | undefined): RuntimeName | undefined {
  return chosen ?? (runtimes.includes(USUAL_RUNTIME) ? undefined : runtimes[0]);
}
