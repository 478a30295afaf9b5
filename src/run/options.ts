import { allSubjectFeatures } from "../contract/features.ts";
import { type Profile, profiles } from "../contract/requirement.ts";
import { runtimeNames } from "../contract/runtimes.ts";
import { environmentKinds } from "../environments/environment.ts";
import type { Env } from "../process/group.ts";
import type { Handling, SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import type { Level } from "../verdict/results.ts";
import type { TargetOptions } from "./target.ts";

/** The flags of `func-conformance run` that do not name scenarios, in camel case. */
export interface PlanOptions extends TargetOptions, SubjectChoice, Handling {
  level?: Level | undefined;
  profile?: Profile | undefined;
  require?: string[] | undefined;
  baseline?: string | undefined;
  writeBaseline?: string | undefined;
  reportDir?: string | undefined;
  repeat?: number | undefined;
  pause?: boolean | undefined;
  debug?: string | undefined;
}

const TEXTS = [
  ...["env", "name", "cli", "operator", "operatorImage", "operatorManifest", "operatorCli", "funcUtil", "config"],
  ...["mutant", "runtime", "level", "profile", "baseline", "writeBaseline", "reportDir"],
];
const CHOICES = { env: environmentKinds, level: ["must", "should"], profile: profiles, runtime: runtimeNames };

export const reportDirOf = ({ reportDir = "results" }: PlanOptions): string => reportDir;

export const variableFor = (option: string): string =>
  `FUNC_CONFORMANCE_${option.replace(/[A-Z]/g, "_$&").toUpperCase()}`;

/** The setup's options, over which variables win: vitest has no flags for them. */
export function withVariables(given: PlanOptions, env: Env): PlanOptions {
  const set = TEXTS.map((option) => [option, env[variableFor(option)]]).filter(([, value]) => value !== undefined);
  const options: PlanOptions = { ...given, ...Object.fromEntries(set) };
  if (env.FUNC_CONFORMANCE_REQUIRE)
    options.require = env.FUNC_CONFORMANCE_REQUIRE.split(",").map((name) => name.trim());

  for (const [option, choices] of Object.entries<readonly unknown[]>(CHOICES)) {
    const value = options[option as keyof typeof CHOICES];
    if (value === undefined || choices.includes(value)) continue;
    const name = env[variableFor(option)] === undefined ? `the option ${option}` : variableFor(option);
    throw new UsageError(`${name} must be one of ${choices.join(", ")}, not "${value}"`);
  }
  return options;
}

export function checkFeatures(required: string[]): void {
  const unknown = required.find((name) => !allSubjectFeatures.some((feature) => feature === name));
  if (unknown === undefined) return;
  throw new UsageError(`--require: there is no feature "${unknown}". There are: ${allSubjectFeatures.join(", ")}`);
}
