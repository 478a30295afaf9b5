import { type EnvironmentFeature, type EnvironmentInfo, environmentFeatures } from "../../environments/environment.ts";

/** What subjects may lack. Each text completes "needs ..." in the reason for a skip. */
export const subjectFeatures = {
  "cli:build": "a CLI that builds Node functions without a container engine",
  "cli:remote-build": "a CLI whose pipeline can run in this environment",
  "cli:git-secret": "a CLI that takes git credentials from a Secret",
  "cli:older-middleware": "a CLI that can be set to an older middleware",
  "cli:sync": "a CLI that creates Functions",
  "operator:source": "an operator whose Functions have spec.source",
  "operator:first-deploy": "an operator that deploys and removes the Functions that have spec.source",
  "operator:repository": "an operator whose Functions have spec.repository",
  "operator:subdirectory": "an operator that takes a subdirectory",
  "operator:revision": "an operator that takes tags and commits",
  "operator:ssh": "an operator that clones over SSH",
  "operator:auto-update": "an operator with the autoUpdateMiddleware setting",
  "operator:status-details": "an operator that reports status.git, status.deployment and status.middleware",
  "operator:service-status": "an operator that reports status.service",
  "operator:history": "an operator that reports status.history",
  "operator:watch-namespace": "an operator that reads WATCH_NAMESPACE",
  "operator:global-credential": "an operator with a global registry credential",
  "operator:builds": "an operator whose CLI's pipeline can run in this environment",
  "operator:older-middleware": "an operator whose CLI can be set to an older middleware",
  "operator:process": "an operator that the run can start as a process",
  "operator:leader-election": "an operator that can hold a Lease when it runs as a process",
  "operator:stoppable": "an operator that the run may stop",
} as const;

export type SubjectFeature = keyof typeof subjectFeatures;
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
