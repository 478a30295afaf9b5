import { spellingsIn } from "../contract/cli-spellings.ts";
import { shippedMiddleware } from "../contract/runtimes.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import { proxyVariables } from "../net/proxy.ts";
import { userSecretsOf } from "./descriptor.ts";
import { decideFeatures } from "./features.ts";
import type { Prepared, PreparedCli } from "./prepare.ts";
import { namedRoles, type Program, type Subjects } from "./subjects.ts";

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
  const { choice, cli, operatorCli, operator, manifest, localBuild } = prepared;
  const placed = (env: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(env).map(([name, value]) => [
        name,
        value.replaceAll(REFERENCE_IMAGE, referenceImage ?? "").replaceAll("{{node-image}}", info.images.node),
      ]),
    );
  const program = ({ name, version, command, descriptor }: PreparedCli, more: Record<string, string>): Program => ({
    name,
    version,
    command,
    env: placed({ ...more, ...descriptor.env }),
  });
  const named = namedRoles(choice);
  const isReferencePod = hasPods && !named.includes("operator") && !named.includes("operatorCli");
  // An operator that borrows the reference's CRD and rights was not written for upstream's func alone.
  const standsIn = choice.operator !== undefined && choice.operatorManifest !== undefined;
  return {
    cli: program(cli, { ...localBuild.env, ...proxyVariables(localBuild.env, info.ownHosts) }),
    operatorCli: operatorCli
      ? program(operatorCli, standsIn ? operatorCli.descriptor.standInEnv : {})
      : { name: "the operator's own CLI", version: "unknown", command: [], env: {} },
    operator: {
      name: operator.name,
      version: operator.version,
      command: operator.command,
      env: placed(operator.descriptor.env),
      cloneDirectory: operator.descriptor.cloneDirectory,
      cloneVariable: operator.descriptor.cloneVariable,
      releaseArgs: operator.descriptor.releaseArgs,
      image: choice.operatorImage ?? (isReferencePod ? referenceImage : undefined),
      manifest,
    },
    mutant: choice.mutant,
    ...decideFeatures(prepared, fields, info),
    fields,
    cliSpellings: spellingsIn(prepared.deployHelp),
    localBuild: { runtime: localBuild.runtime, flags: localBuild.flags },
    latestMiddleware: {
      cli: cli.latestMiddleware ?? shippedMiddleware.latest,
      // The last is only a label for images. What depends on its truth needs operator:latest-middleware.
      operator: operator.descriptor.latestMiddleware ?? operatorCli?.latestMiddleware ?? shippedMiddleware.latest,
    },
    olderMiddlewareEnv: { ...cli.descriptor.olderMiddlewareEnv, ...operatorCli?.descriptor.olderMiddlewareEnv },
    baseEnv: { ...prepared.baseEnv },
    userSecrets: userSecretsOf(prepared.config),
  };
}
