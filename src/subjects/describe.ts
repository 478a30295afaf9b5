import { join } from "node:path";
import { spellingsIn } from "../contract/cli-spellings.ts";
import type { SubjectRole } from "../contract/requirement.ts";
import { type RuntimeName, runtimeNames, runtimes, shippedMiddleware, USUAL_RUNTIME } from "../contract/runtimes.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import { proxyVariables } from "../net/proxy.ts";
import { counted } from "./counting.ts";
import { debugged } from "./debugging.ts";
import { userSecretsOf } from "./descriptor.ts";
import { decideFeatures } from "./features.ts";
import { ownLocalRuntime, planLocalBuild } from "./local-build.ts";
import type { Prepared } from "./prepare.ts";
import type { PreparedCli } from "./probe.ts";
import { namedRoles, type Program, type RuntimeFacts, type Subjects } from "./subjects.ts";
import { loginsOf } from "./toolchains.ts";

export interface Placement {
  info: EnvironmentInfo;
  /** Absent if no subject needs it. */
  referenceImage: string | undefined;
  fields: string[];
  /** Whether the environment can run an operator as a pod. */
  hasPods: boolean;
}

const REFERENCE_IMAGE = "{{reference-image}}";

export function needsReferenceImage({ cli, operatorCli, operator }: Prepared): boolean {
  return [cli, operatorCli, operator].some((subject) =>
    Object.values(subject?.descriptor.env ?? {}).some((value) => value.includes(REFERENCE_IMAGE)),
  );
}

/** Joins what the subjects are with where they run. */
export function describeSubjects(prepared: Prepared, { info, referenceImage, fields, hasPods }: Placement): Subjects {
  const { choice, cli, operatorCli, operator, manifest, toolchains, counting } = prepared;
  const debuggee = choice.debugging && { ...choice.debugging, notices: join(prepared.dir, "debuggees") };
  const handled = (role: SubjectRole, plain: string[]): string[] => {
    const command = debuggee?.role === role ? debugged(plain, debuggee) : plain;
    return counting ? counted(command) : command;
  };
  const placed = (env: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(env).map(([name, value]) => [
        name,
        value.replaceAll(REFERENCE_IMAGE, referenceImage ?? "").replaceAll("{{node-image}}", info.images.node),
      ]),
    );
  const program = (
    role: SubjectRole,
    { name, version, command, descriptor }: PreparedCli,
    more: Record<string, string>,
  ): Program => ({
    name,
    version,
    command: handled(role, command),
    env: placed({ ...more, ...descriptor.env }),
  });
  const named = namedRoles(choice);
  const isReferencePod = hasPods && !named.includes("operator") && !named.includes("operatorCli");
  // An operator that borrows the reference's CRD and rights was not written for upstream's func alone.
  const standsIn = choice.operator !== undefined && choice.operatorManifest !== undefined;
  const buildEnv = runtimes[ownLocalRuntime(cli)].toolchain ? toolchains.env : {};
  const factsOf = (runtime: RuntimeName | undefined): RuntimeFacts => ({
    ...decideFeatures(prepared, fields, info, runtime),
    localBuild: planLocalBuild({ cli, toolchains }, runtime ?? ownLocalRuntime(cli), info),
    latestMiddleware: latestOf(prepared, runtime ?? USUAL_RUNTIME),
  });
  return {
    cli: program("cli", cli, { ...buildEnv, ...proxyVariables(buildEnv, info.ownHosts) }),
    operatorCli: operatorCli
      ? program("operatorCli", operatorCli, standsIn ? operatorCli.descriptor.standInEnv : {})
      : { name: "the operator's own CLI", version: "unknown", command: [], env: {} },
    operator: {
      name: operator.name,
      version: operator.version,
      command: operator.command && handled("operator", operator.command),
      env: placed(operator.descriptor.env),
      cloneDirectory: operator.descriptor.cloneDirectory,
      cloneVariable: operator.descriptor.cloneVariable,
      releaseArgs: operator.descriptor.releaseArgs,
      image: choice.operatorImage ?? (isReferencePod ? referenceImage : undefined),
      manifest,
    },
    mutant: choice.mutant,
    runtime: choice.runtime,
    ...factsOf(choice.runtime),
    byRuntime: Object.fromEntries(runtimeNames.map((name) => [name, factsOf(name)])) as Subjects["byRuntime"],
    fields,
    cliSpellings: spellingsIn(prepared.deployHelp),
    olderMiddlewareEnv: { ...cli.descriptor.olderMiddlewareEnv, ...operatorCli?.descriptor.olderMiddlewareEnv },
    baseEnv: { ...prepared.baseEnv },
    userSecrets: [...userSecretsOf(prepared.config), ...loginsOf(toolchains)],
    counting,
    debuggee,
    // A pod is not started for each scenario.
    operatorPerScenario: (prepared.operatorPerScenario && operator.command && !isReferencePod) || undefined,
  };
}

function latestOf({ cli, operatorCli, operator }: Prepared, runtime: RuntimeName): RuntimeFacts["latestMiddleware"] {
  const declared = runtime === USUAL_RUNTIME ? operator.descriptor.latestMiddleware : undefined;
  // This is only a label for images. What depends on its truth needs a feature.
  const unknown = shippedMiddleware.latest;
  return {
    cli: cli.latestMiddleware[runtime] ?? unknown,
    operator: declared ?? operatorCli?.latestMiddleware[runtime] ?? unknown,
  };
}
