import { OLDEST_MINOR } from "../cluster-facts.ts";

/** Each without a leading v. */
export interface Versions {
  tekton: string;
  knative: string;
  kourier: string;
  eventing: string;
}

export const DEFAULT_VERSIONS = { tekton: "1.15.0", knative: "1.23.0" };

/**
 * Pairs of minor releases: Knative from the first on needs Kubernetes from the second on, and exits on an older one.
 * Tekton 1.0 to 1.15 asks for 1.28, which is less than the harness does.
 */
const KUBERNETES_FOR_KNATIVE = [
  [24, 35],
  [22, 34],
  [21, 33],
  [19, 32],
] as const;

export function releaseVersion(text: string): string {
  if (/^v?1\.\d+\.\d+$/.test(text)) return text.replace(/^v/, "");
  throw new Error(`expected a release such as 1.23.0, from 1.0.0 on, got "${text}"`);
}

export function releaseUrls({ tekton, knative, kourier, eventing }: Versions): string[] {
  return [
    `https://github.com/tektoncd/pipeline/releases/download/v${tekton}/release.yaml`,
    `https://github.com/knative/serving/releases/download/knative-v${knative}/serving-crds.yaml`,
    `https://github.com/knative/serving/releases/download/knative-v${knative}/serving-core.yaml`,
    `https://github.com/knative-extensions/net-kourier/releases/download/knative-v${kourier}/kourier.yaml`,
    ...["eventing-crds", "eventing-core", "in-memory-channel", "mt-channel-broker"].map(
      (name) => `https://github.com/knative/eventing/releases/download/knative-v${eventing}/${name}.yaml`,
    ),
  ];
}

/** Why that Kubernetes cannot run those releases of Knative. A version that cannot be read passes. */
export function whyTooOld(kubernetes: string | undefined, releases: (string | undefined)[]): string | undefined {
  const minorOf = (version = ""): number => Number(/^v?1\.(\d+)\b/.exec(version)?.[1]);
  const newest = Math.max(...releases.map(minorOf).filter(Number.isInteger));
  const needed = KUBERNETES_FOR_KNATIVE.find(([from]) => newest >= from)?.[1];
  if (!(minorOf(kubernetes) < (needed ?? OLDEST_MINOR))) return undefined;
  const who = needed ? `Knative 1.${newest}` : "a run";
  return `it has Kubernetes ${kubernetes}, and ${who} needs 1.${needed ?? OLDEST_MINOR} or later`;
}
