import type { EnvironmentInfo } from "../../environments/environment.ts";
import { applyDeclared } from "./config.ts";
import { detectFeatures } from "./features.ts";
import type { Prepared, PreparedCli } from "./prepare.ts";
import type { Program, Subjects } from "./subjects.ts";

/** The versions of faas-js-runtime that the package ships, for images that scenarios build themselves. */
export const shippedMiddleware = { previous: "2.4.0", latest: "3.0.2" };

export interface Placement {
  info: EnvironmentInfo;
  referenceImage: string;
  fields: string[];
  /** Whether the environment can run an operator as a pod. */
  hasPods: boolean;
}

/** Joins what the subjects are with where they run. */
export function describeSubjects(prepared: Prepared, { info, referenceImage, fields, hasPods }: Placement): Subjects {
  const { choice, config, cli, operator, manifest, electsOnlyInPod } = prepared;
  const referenceEnv = { FUNC_REF_BUILDER_IMAGE: referenceImage, FUNC_REF_BASE_IMAGE: info.images.node };
  const program = ({ name, version, command }: PreparedCli, env = {}): Program => ({
    name,
    version,
    command,
    env: { ...referenceEnv, ...env },
  });
  // An operator that we cannot run as a process brings a CLI that we cannot ask.
  const operatorCli: PreparedCli = operator.command
    ? prepared.operatorCli
    : { name: "the operator's own CLI", version: "unknown", command: [], features: [] };
  const isOurPod = hasPods && operator.command && !choice.operator && !choice.operatorCli;
  const detected = detectFeatures({
    cli: cli.features,
    operatorCli: operatorCli.features,
    deployHelp: prepared.deployHelp,
    fields,
    operator: { process: operator.command !== undefined, stoppable: manifest !== undefined, electsOnlyInPod },
    anyImage: info.features.includes("env:any-image") || choice.funcUtil !== undefined,
  });
  return {
    cli: program(cli, config.cli.env),
    operatorCli: program(operatorCli),
    operator: {
      ...operator,
      env: { ...referenceEnv, ...config.operator.env },
      image: choice.operatorImage ?? (isOurPod ? referenceImage : undefined),
      manifest,
    },
    mutant: choice.mutant,
    features: { present: applyDeclared(detected, config.features), promised: [], disclaimed: [], unavailable: [] },
    fields,
    latestMiddleware: {
      cli: cli.latestMiddleware ?? shippedMiddleware.latest,
      operator: config.operator.latestMiddleware ?? operatorCli.latestMiddleware ?? shippedMiddleware.latest,
    },
    referenceEnv,
    baseEnv: { ...prepared.baseEnv },
  };
}
