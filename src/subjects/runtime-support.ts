// Which runtimes the subjects and this machine can build.
import type { SubjectFeature } from "../contract/features.ts";
import { type RuntimeName, runtimeNames, USUAL_RUNTIME } from "../contract/runtimes.ts";
import { ownLocalRuntime } from "./local-build.ts";
import type { PreparedCli } from "./probe.ts";
import type { FetchedChoice, Subjects } from "./subjects.ts";
import type { Toolchains } from "./toolchains.ts";

interface Clis {
  cli: PreparedCli;
  operatorCli: PreparedCli | undefined;
}

/** A CLI names the middleware of each runtime that it builds. Of one that cannot be asked, upstream's are assumed. */
function whyNot(cli: PreparedCli | undefined, runtime: RuntimeName): string | undefined {
  return !cli || cli.latestMiddleware[runtime] ? undefined : `${cli.name} builds no ${runtime} functions`;
}

/** Those whose toolchain a scenario could need. No other is looked for. */
export function wantedRuntimes({ choice, cli, operatorCli }: Clis & { choice: FetchedChoice }): RuntimeName[] {
  return (choice.runtime ? [choice.runtime] : runtimeNames).filter(
    (runtime) => runtime === ownLocalRuntime(cli) || !whyNot(cli, runtime) || !whyNot(operatorCli, runtime),
  );
}

/** Why a feature that the subjects may have is of no use with this runtime. No config file overrules these. */
export function runtimeObstacles(
  { cli, operatorCli, toolchains }: Clis & { toolchains: Toolchains },
  runtime: RuntimeName,
): Partial<Record<SubjectFeature, string>> {
  if (runtime === USUAL_RUNTIME) return {};
  const missing = toolchains.obstacles[runtime];
  const machine = missing && `this machine cannot build ${runtime} functions: ${missing}`;
  const onlyNode = "only Node's middleware can be set to an older version";
  return {
    "cli:build": runtime === ownLocalRuntime(cli) ? machine : (whyNot(cli, runtime) ?? machine),
    "cli:engine": whyNot(cli, runtime),
    "cli:sync": whyNot(cli, runtime),
    "cli:remote-build": whyNot(cli, runtime) ?? machine,
    "operator:builds": whyNot(operatorCli, runtime) ?? machine,
    "cli:older-middleware": onlyNode,
    "operator:older-middleware": onlyNode,
  };
}

/** The subjects as a scenario sees them whose functions are all of this runtime. */
export function withRuntime(subjects: Subjects, runtime: RuntimeName | undefined): Subjects {
  return runtime ? { ...subjects, ...subjects.byRuntime[runtime], runtime } : subjects;
}
