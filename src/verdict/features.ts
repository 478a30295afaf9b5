// A lost feature turns scenarios into skips. These rules keep that from passing unseen.

import { coreFeatures, type SubjectFeature, subjectFeatures } from "../contract/features.ts";
import type { PinnedFeatures } from "./baseline-schema.ts";
import type { Features, Gate, MissingFeature } from "./schema.ts";

const DEMANDS = {
  require: "--require asks for",
  descriptor: "The subject's descriptor promises",
  baseline: "The baseline records",
  core: "The profile contract needs",
};

/** The features that something promises and the subjects lack, each with the first that promises it. */
export function missingFeatures(features: Features | undefined, gate: Gate): MissingFeature[] {
  if (!features) return [];
  const pinned = gate.baseline?.features;
  const accepted = [...features.disclaimed, ...(pinned?.lacking ?? [])];
  const testable = (feature: string): boolean => !features.unavailable.includes(feature);
  const promises: [MissingFeature["promisedBy"], readonly string[]][] = [
    ["require", gate.require ?? []],
    ["descriptor", features.promised.filter(testable)],
    ["baseline", pinned?.present.filter(testable) ?? []],
    ["core", gate.profile === "contract" ? coreFeatures.filter((f) => testable(f) && !accepted.includes(f)) : []],
  ];

  const missing = new Map<string, MissingFeature>();
  for (const [promisedBy, promised] of promises) {
    for (const feature of promised) {
      if (features.present.includes(feature) || missing.has(feature)) continue;
      const lack = testable(feature)
        ? `the ${feature.startsWith("cli:") ? "CLI" : "operator"} under test lacks it`
        : "this environment or command line cannot exercise it";
      const reason = `${DEMANDS[promisedBy]} ${feature} (${describeFeature(feature)}), but ${lack}.`;
      missing.set(feature, { feature, promisedBy, reason });
    }
  }
  return [...missing.values()];
}

export function describeFeature(feature: string): string {
  return Object.hasOwn(subjectFeatures, feature) ? subjectFeatures[feature as SubjectFeature] : "an unknown feature";
}

/** What a baseline records. A feature that this run could not exercise stays as it was recorded. */
export function featuresToPin({ present, unavailable }: Features, earlier?: PinnedFeatures): PinnedFeatures {
  const kept = (list: string[] = []): string[] => list.filter((f) => unavailable.includes(f) && !present.includes(f));
  const lacking = coreFeatures.filter((feature) => !present.includes(feature) && !unavailable.includes(feature));
  return {
    present: [...present, ...kept(earlier?.present)].sort(),
    lacking: [...lacking, ...kept(earlier?.lacking)].sort(),
  };
}
