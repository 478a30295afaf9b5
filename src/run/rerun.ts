// The command that runs the same subjects again. A report adds to it what selects one scenario.
import { basename, relative } from "node:path";
import { pick } from "es-toolkit";
import { SUBJECT_FLAGS } from "../subjects/subjects.ts";
import { flagFor } from "../util/flags.ts";
import { type PlanOptions, variableFor } from "./options.ts";

/** The options that choose the environment, the subjects and the profile. */
function choicesOf(options: PlanOptions): [string, string][] {
  const { env, keep, context, kubeconfig, registry, profile } = options;
  return Object.entries({
    env: env === "embedded" ? undefined : env,
    name: options.name ?? (keep ? (env ?? "embedded") : undefined),
    // A kept environment remembers these, and refuses them.
    ...(!keep && { context, kubeconfig, registry }),
    ...pick(options, SUBJECT_FLAGS),
    runtime: options.runtime,
    profile: profile === "all" ? undefined : profile,
  }).filter((entry): entry is [string, string] => entry[1] !== undefined);
}

/** For the shipped scenarios. */
export function runCommand(options: PlanOptions, command = "run"): string[] {
  return [
    ...["npx", "func-conformance", command],
    ...choicesOf(options).flatMap(([option, value]) => [flagFor(option), value]),
    ...(options.require ?? []).flatMap((feature) => ["--require", feature]),
    ...(options.operatorInstalled ? ["--operator-installed"] : []),
    ...(options.operatorPerScenario ? ["--operator-per-scenario"] : []),
  ];
}

/** For a user's own, which only their vitest config can find. What has no variable comes from that config again. */
export function vitestCommand(options: PlanOptions, configFile: string | undefined): string[] {
  const variables = choicesOf(options).map(([option, value]) => `${variableFor(option)}=${value}`);
  if (options.require?.length) variables.push(`${variableFor("require")}=${options.require.join(",")}`);
  const config = configFile && relative(process.cwd(), configFile);
  const isFound = !config || (config === basename(config) && config.startsWith("vitest.config."));
  return [
    ...(variables.length > 0 ? ["env", ...variables] : []),
    "npx",
    "vitest",
    "run",
    ...(isFound ? [] : ["--config", config]),
  ];
}
