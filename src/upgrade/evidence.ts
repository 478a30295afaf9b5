// Joins all that is known of an upgrade: the trial, the two CRDs, and the user's own Functions.

import { mapValues, uniq } from "es-toolkit";
import { type Failure, ROLE_NAMES } from "../contract/failure.ts";
import { MAIN_CHECK } from "../contract/requirement.ts";
import { listedDefects } from "../report/defect-list.ts";
import type { Plan } from "../run/plan.ts";
import { REFERENCE } from "../subjects/reference.ts";
import { namedRoles, type SubjectInfo, type Subjects } from "../subjects/subjects.ts";
import { firstLine } from "../util/text.ts";
import { hasFailed } from "../verdict/failures.ts";
import { cleaner } from "../verdict/findings.ts";
import type { CheckResult, Results } from "../verdict/schema.ts";
import type { First, Upgrade } from "../verdict/upgrade-schema.ts";
import { answerTo } from "./answer.ts";
import { droppedBy, fieldsIn } from "./crd.ts";
import type { Suspects } from "./defects.ts";
import { droppedIn, type OwnCluster } from "./own-cluster.ts";
import { checkName, type Miss, type Step } from "./steps.ts";
import type { Trial } from "./trial.ts";

export interface Happened {
  base: Plan;
  head: Plan;
  changes: First[];
  cluster: OwnCluster | undefined;
  /** Why a subject could not even be asked for its version. */
  baseDown?: string;
  headDown?: Failure;
  subjects?: { base: Subjects; head: Subjects };
  trial?: Trial;
}

export function upgradeOf(
  happened: Happened,
  report: Results,
  times: Pick<Upgrade, "startedAt" | "durationMs">,
): Upgrade {
  const { base, head, changes, subjects, trial } = happened;
  const cluster = happened.cluster && {
    ...happened.cluster,
    refused: happened.cluster.functions.filter((_, index) => trial?.refused[index]?.length),
  };
  const suspects = (plan: Plan, own: Subjects | undefined): Suspects => ({
    named: namedRoles(plan.choice),
    listed: listedDefects(),
    canOptOut: own?.features.present.includes("cli:sync") ?? false,
  });
  const steps = trial?.steps.map((step) => asReported(step, report)) ?? [];
  const evidence = {
    changes,
    steps,
    certain: certainOf(happened, report),
    error: errorOf(happened, report),
    base: suspects(base, subjects?.base),
    head: { ...suspects(head, subjects?.head), cluster },
  };
  const found = answerTo(evidence);
  // What breaks is known all the same, but nothing is safe that was not tried.
  const isUntried = changes.length > 0 && !steps.some(({ action }) => action === "redeploy");
  const error = "No function became Ready, so no deploy or rebuild was tried.";
  const answer = found.verdict === "safe" && isUntried ? answerTo({ ...evidence, error }) : found;
  return {
    schemaVersion: 1,
    ...answer,
    ...times,
    environment: report.environment.kind,
    from: pairOf(base, subjects?.base),
    to: pairOf(head, subjects?.head),
    changes,
    functions: uniq(steps.map(({ name }) => name)).sort(),
    notTried: notTriedIn(happened, report, steps),
    cluster: cluster && {
      context: cluster.context,
      functions: cluster.functions.length,
      dropped: subjects ? droppedIn(cluster, subjects.head) : [],
    },
  };
}

/** With the report's words for each miss, which hold no credential and no generated name. */
function asReported(step: Step, { scenarios }: Results): Step {
  const { checks = [] } = scenarios.find(({ id }) => id === step.scenario) ?? {};
  const seenOf = (claim: string): string =>
    firstLine(checks.find(({ name }) => name === checkName(step, claim))?.reason ?? "");
  return { ...step, claims: mapValues(step.claims, (miss, claim) => miss && { ...miss, seen: seenOf(claim) }) };
}

/** What ended the trial, if a subject did. */
function downfallIn({ scenarios }: Results): CheckResult | undefined {
  return scenarios.flatMap(({ checks }) => checks).find((check) => check.name === MAIN_CHECK && hasFailed(check));
}

/** Why today's pair did not start, or stopped before anything was replaced. */
function downfallToday({ baseDown, trial }: Happened, report: Results): string | undefined {
  return baseDown ?? (trial?.reached === "today" ? downfallIn(report)?.reason : undefined);
}

function errorOf(happened: Happened, report: Results): string | undefined {
  const { changes, headDown, trial } = happened;
  const broken = report.scenarios.flatMap(({ checks }) => checks).find(({ status }) => status === "error");
  const error = report.error ?? broken?.reason;
  if (error !== undefined || changes.length === 0 || headDown) return error;
  const undeployed = report.scenarios.find(({ id }) => trial?.leftOut.includes(id))?.reason;
  const why = downfallToday(happened, report) ?? (trial?.steps.length ? undefined : (undeployed ?? ""));
  return why === undefined ? undefined : `Today's pair does not work, so there is nothing to compare with. ${why}`;
}

function certainOf({ base, head, changes, cluster, headDown, subjects, trial }: Happened, report: Results): Step[] {
  const misses: Miss[] = [];
  if (subjects && changes.includes("operator")) {
    const inUse = [...subjects.base.fields, ...(cluster?.functions.flatMap(fieldsIn) ?? [])];
    for (const what of droppedBy(subjects.head, uniq(inUse)).filter((field) => field.startsWith("spec."))) {
      const seen = `The new CRD has no place for ${what}, so the API server removes it from every Function.`;
      misses.push({ kind: "dropped", owner: "operator", what, seen });
    }
  }
  for (const what of uniq(trial?.refused.flat() ?? [])) {
    const seen = `The new CRD refuses one of your Functions, because of ${what}.`;
    misses.push({ kind: "refused", owner: "operator", what, seen });
  }
  if (headDown) {
    const { owner = "pair" } = headDown.details;
    const seen = firstLine(cleaner([...base.userSecrets, ...head.userSecrets])(headDown.message));
    misses.push({ kind: "down", owner, what: owner === "cli" ? ROLE_NAMES.cli : undefined, seen });
  }
  const stepOf = (stage: Step["stage"], orders: First[], some: Miss[]): Step => ({
    ...{ name: "", action: "replace", stage, orders },
    claims: Object.fromEntries(some.entries()),
  });
  const downfall = trial?.reached === "today" ? undefined : downfallIn(report);
  const fell: Miss[] = downfall ? [{ kind: "down", owner: "operator", seen: firstLine(downfall.reason ?? "") }] : [];
  return [
    stepOf(changes.length === 2 ? "operator" : "both", ["operator"], misses),
    stepOf("both", ["cli"], misses),
    stepOf(trial?.reached === "rollback" ? "rollback" : "both", ["cli", "operator"], fell),
  ];
}

function notTriedIn(happened: Happened, report: Results, steps: Step[]): string[] {
  const { trial } = happened;
  const downToday = downfallToday(happened, report);
  if (downToday) return [`Anything more, since today's pair stopped: ${firstLine(downToday)}`];
  const lines = report.scenarios.flatMap(({ id, title, status, reason = "" }) => {
    if (status === "skipped") return `${title}: it ${reason}`;
    if (trial?.leftOut.includes(id)) return `${title}: today's pair cannot deploy it. ${firstLine(reason)}`;
    const actions = steps.filter(({ scenario }) => scenario === id).map(({ action }) => action);
    const isIdle = actions.length > 0 && actions.every((action) => action === "replace");
    return isIdle ? `${title}: no deploy or rebuild, since it never became Ready` : [];
  });
  return uniq(lines);
}

function pairOf({ choice, options, userSecrets }: Plan, subjects: Subjects | undefined): Upgrade["from"] {
  const clean = cleaner(userSecrets);
  const info = (found: SubjectInfo | undefined, name: string): SubjectInfo => ({
    name: clean(found?.name ?? name),
    version: clean(found?.version ?? "unknown"),
  });
  return {
    cli: info(subjects?.cli, options.cli ?? REFERENCE.cli),
    operator: info(subjects?.operator, options.operator ?? choice.operatorImage ?? REFERENCE.operator),
    operatorCli: info(subjects?.operatorCli, options.operatorCli ?? REFERENCE.cli),
    mutant: options.mutant,
  };
}
