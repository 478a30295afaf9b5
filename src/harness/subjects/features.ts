import { type SubjectFeature, subjectFeatures } from "../../contract/features.ts";
import { type EnvironmentFeature, type EnvironmentInfo, environmentFeatures } from "../../environments/environment.ts";

export { type SubjectFeature, subjectFeatures };
export type Feature = SubjectFeature | EnvironmentFeature;

export const featureDescriptions: Record<Feature, string> = { ...subjectFeatures, ...environmentFeatures };

/** Why a scenario cannot run, or nothing if it can. */
export function skipReason(
  needs: Feature[],
  subjects: SubjectFeature[],
  environment: EnvironmentInfo,
): string | undefined {
  const present = new Set<Feature>([...subjects, ...environment.features]);
  const missing = needs.find((feature) => !present.has(feature));
  if (!missing) return undefined;
  const why = environment.whyMissing[missing as EnvironmentFeature];
  return `needs ${featureDescriptions[missing]} (${missing})${why ? `: ${why}` : ""}`;
}

export interface Evidence {
  /** The `features` that each CLI lists in `version -o json`. */
  cli: string[];
  operatorCli: string[];
  deployHelp: string;
  /** The fields of the Function CRD. */
  fields: string[];
  operator: { process: boolean; stoppable: boolean; electsOnlyInPod: boolean };
  anyImage: boolean;
}

/** What can be told from the subjects themselves. A config file corrects the rest. */
export function detectFeatures({
  cli,
  operatorCli,
  deployHelp,
  fields,
  operator,
  anyImage,
}: Evidence): SubjectFeature[] {
  const has = (...paths: string[]): boolean => paths.some((path) => fields.includes(path));
  const detected: Record<SubjectFeature, boolean> = {
    "cli:build": cli.includes("daemonless-build"),
    "cli:remote-build": cli.includes("daemonless-build") || anyImage,
    "cli:git-secret": cli.includes("pinned-git-source"),
    "cli:older-middleware": cli.includes("selectable-middleware"),
    "cli:sync": deployHelp.includes("--management-disabled"),
    "operator:source": has("spec.source"),
    "operator:first-deploy": has("spec.source"),
    "operator:repository": has("spec.repository"),
    "operator:subdirectory": has("spec.repository.path", "spec.repository.dir"),
    "operator:revision": has("spec.repository.revision"),
    "operator:auto-update": has("spec.autoUpdateMiddleware"),
    "operator:status-details": has("status.middleware"),
    "operator:service-status": has("status.service"),
    "operator:history": has("status.history"),
    // Upstream added each of these two in the same release as the field.
    "operator:ssh": has("status.history"),
    "operator:watch-namespace": has("spec.repository"),
    "operator:global-credential": false,
    "operator:builds": operatorCli.includes("daemonless-build") || anyImage,
    "operator:older-middleware": operatorCli.includes("selectable-middleware"),
    "operator:process": operator.process,
    "operator:leader-election": !operator.electsOnlyInPod,
    "operator:stoppable": operator.stoppable,
  };
  return (Object.keys(detected) as SubjectFeature[]).filter((feature) => detected[feature]);
}
