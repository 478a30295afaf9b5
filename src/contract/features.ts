/** What subjects may lack. Each text completes "needs ..." in the reason for a skip. */
export const subjectFeatures = {
  "cli:build": "a CLI that builds functions on this machine without a container engine",
  "cli:engine": "a CLI that builds with pack and s2i on a container engine",
  "cli:remote-build": "a CLI whose pipeline can run in this environment",
  "cli:event-extensions": "a CLI whose invoke takes --extension",
  "cli:git-secret": "a CLI that takes git credentials from a Secret",
  "cli:logs": "a CLI that has the command logs",
  "cli:older-middleware": "a CLI that can be set to an older middleware",
  "cli:pipeline-files": "a CLI that has config git and config ci",
  "cli:prompts": "a CLI that asks questions on a terminal, and shows each key or a star",
  "cli:pull-secret": "a CLI that takes --image-pull-secret",
  "cli:raw": "a CLI that has the raw deployer",
  "cli:keda": "a CLI that has the keda deployer",
  "cli:sync": "a CLI that creates Functions",
  "operator:manifest": "an operator with a CRD and rights of its own; name them with --operator-manifest",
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
  "operator:annotations": "an operator that acts on functions.knative.dev/ annotations",
  "operator:cli-download": "an operator that is known to take its releases of func from the run's mirror",
  "operator:clone-directory": "an operator whose clone directory the run can provide",
  "operator:watch-namespace": "an operator that reads WATCH_NAMESPACE",
  "operator:global-credential": "an operator with a global registry credential",
  "operator:raw": "an operator that manages functions of the raw deployer",
  "operator:keda": "an operator that manages functions of the keda deployer",
  "operator:builds": "an operator whose CLI's pipeline can run in this environment",
  "operator:latest-middleware": "an operator whose latest middleware is known",
  "operator:older-middleware": "an operator whose CLI can be set to an older middleware",
  "operator:process": "an operator that the run can start as a process",
  "operator:leader-election": "an operator that can hold a Lease when it runs as a process",
  "operator:stoppable": "an operator that the run may stop",
} as const;

export type SubjectFeature = keyof typeof subjectFeatures;

/**
 * What it takes to test the hand-over. Under the profile `contract`, a subject that lacks one of these fails, unless its
 * descriptor or the baseline records that it lacks it.
 */
export const coreFeatures: SubjectFeature[] = ["cli:sync", "operator:repository"];

/** The scenario in which a CLI deploys a function, and the operator rebuilds it with the Secret that the CLI left. */
export const HAND_OVER = "secret-handover";

export const allSubjectFeatures = Object.keys(subjectFeatures) as SubjectFeature[];
