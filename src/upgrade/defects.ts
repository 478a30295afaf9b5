// Findings as defects: one for each cause, with the user's Functions that it would hit.

import { createHash } from "node:crypto";
import { groupBy, sortBy, uniq } from "es-toolkit";
import type { FunctionObject } from "../contract/function-api.ts";
import { harms, type SubjectRole } from "../contract/requirement.ts";
import { listedFor } from "../verdict/defects.ts";
import type { ListedDefect } from "../verdict/listed-defect.ts";
import type { UpgradeDefect } from "../verdict/upgrade-schema.ts";
import { FLEET, SPARE } from "./fleet.ts";
import type { Finding } from "./judge.ts";
import { hitBy, type OwnCluster } from "./own-cluster.ts";
import { isPossession } from "./steps.ts";
import { HARMS, titleOf, workaroundFor } from "./wording.ts";

/** What is known of the pair that has the defects. */
export interface Suspects {
  /** The subjects that are not the reference, and so may have one of upstream's defects. */
  named: SubjectRole[];
  listed: ListedDefect[];
  canOptOut: boolean;
  cluster?: OwnCluster | undefined;
}

const NAMES = [...FLEET, SPARE].map(({ name }) => name);
const STAGES = ["today", "cli", "operator", "both", "rollback"];

/** The worst first. */
export function defectsAmong(findings: Finding[], { named, listed, canOptOut, cluster }: Suspects): UpgradeDefect[] {
  const listingOf = (finding: Finding): ListedDefect | undefined =>
    listedFor(named, listed).find(({ inUpgrade }) => inUpgrade?.includes(signOf(finding)));
  // An operator that loses a thing by itself may also be quick enough to lose it while the CLI still runs.
  const isDeploys = ({ kind, owner, claim, step }: Finding): boolean =>
    isPossession(kind) &&
    owner === "cli" &&
    !findings.some(
      (other) => other.claim === claim && other.step.name === step.name && other.step.action === "replace",
    );
  // The functions run side by side, so the order in which they were found is chance.
  const ordered = sortBy(findings, [
    ({ step }) => STAGES.indexOf(step.stage),
    ({ step }) => Number(step.action !== "replace"),
    ({ step }) => NAMES.indexOf(step.name),
  ]);
  const groups = groupBy(ordered, (finding) => listingOf(finding)?.id ?? idOf(finding, isDeploys(finding)));
  const defects = Object.entries(groups).flatMap(([id, same]): UpgradeDefect | [] => {
    const [first] = same;
    if (!first) return [];
    const { kind, step } = first;
    const listing = listingOf(first);
    const isHit = (object: FunctionObject): boolean => same.some((finding) => hitBy(finding, object, cluster));
    return {
      id,
      title:
        listing?.title ??
        titleOf(kind, step.action, uniq(same.flatMap(({ what }) => what?.split(", ") ?? [])), isDeploys(first)),
      harm: listing?.harm ?? HARMS[kind],
      subject: same.find(({ owner }) => owner !== "pair")?.owner ?? "pair",
      known: listing !== undefined,
      orders: uniq(same.flatMap((finding) => finding.step.orders)).sort(),
      stages: uniq(same.map((finding) => finding.step.stage)),
      functions: NAMES.filter((name) => same.some((finding) => finding.step.name === name)),
      signs: uniq(same.map(signOf)),
      seen: first.seen,
      scenario: step.scenario,
      workaround: workaroundFor(kind, isDeploys(first), canOptOut),
      link: listing?.link,
      hits: cluster?.functions.filter(isHit).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
    };
  });
  return sortBy(defects, [({ harm }) => harms.indexOf(harm)]);
}

/** Such as "redeploy private-git: gitSecret". */
function signOf({ step, kind, claim, what }: Finding): string {
  if (["secret-format", "right", "dropped", "refused"].includes(kind)) return `${kind}: ${what}`;
  return `${step.action} ${step.name}: ${claim}`;
}

/** A loss is the deploy's or the operator's. Any other kind of miss is one defect wherever it shows. */
function idOf({ kind }: Finding, isDeploys: boolean): string {
  return `new-${createHash("sha256").update(`${kind} ${isDeploys}`).digest("hex").slice(0, 8)}`;
}
