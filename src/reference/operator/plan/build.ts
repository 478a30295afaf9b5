import { timestamp } from "../../../kube/objects.ts";
import type { BuildRecord } from "../../api/status.ts";
import type { Observed } from "../observe/observed.ts";
import { Problem, problemOf, unlessProblem, Withheld } from "../problem.ts";
import { fingerprint, labelsCommit, shorten } from "../text.ts";
import { builtCommit, judgeMiddleware, needsDeploy } from "./need.ts";

/** The pauses between the attempts that one set of inputs gets. */
const RETRY_SECONDS = [1, 4, 300, 3600];
export const MAX_ATTEMPTS = RETRY_SECONDS.length + 1;

export type Goal = "deploy" | "rebuild";

export interface Start {
  kind: "start";
  /** The record to save before it starts, less the commit. */
  record: Omit<BuildRecord, "commit">;
  /** This very commit; or the deployed one, perhaps abbreviated; or the ref's head, if the image names none. */
  commit: { exactly: string } | { deployed: string | undefined };
}

export type Action = Start | { kind: "cancel"; why: string } | { kind: "wait"; ms: number };

export interface BuildPlan {
  record: BuildRecord | undefined;
  /** Why the function has to be built, if it has to. */
  goal: Goal | undefined;
  /** The record's failure is about the present inputs. */
  failing: boolean;
  /** What keeps a needed build from starting, where no other condition would tell. */
  obstacle?: Problem | undefined;
  withheld?: Withheld | undefined;
  action?: Action | undefined;
}

/** Decides whether to build. What it knows of earlier builds is in the status, so a restart changes nothing. */
export function planBuild(observed: Observed): BuildPlan {
  const record = updateRecord(observed);
  const goal = goalOf(observed, record);
  const image = unlessProblem(observed.workload)?.image;
  const sameInputs = record?.key === inputsKey(observed) && record.image === image;
  const failing = Boolean(goal && sameInputs && record.message);
  const plan = { record, goal, failing };

  if (observed.build?.kind === "running") {
    const why = whyCancel(observed, record);
    return {
      ...plan,
      goal: record?.replaces === undefined ? "deploy" : "rebuild",
      action: why ? { kind: "cancel", why } : undefined,
    };
  }
  const { source, target, rival, now } = observed;
  if (!goal || !source || !target) return plan;
  const labels = unlessProblem(observed.labels);
  const deployed = builtCommit(observed, record) ?? labels?.revision;
  if (!observed.fn.spec.source && deployed?.endsWith("-dirty")) {
    return withhold(plan, new Withheld(`uncommitted changes (${deployed})`, "Commit and push them, and deploy again"));
  }
  if (target instanceof Problem) return { ...plan, obstacle: target };
  if (rival) {
    return {
      ...plan,
      obstacle: new Problem("NameConflict", `Function ${rival} also names ${source.name}`, { retry: true }),
    };
  }
  if (observed.latest instanceof Problem) return { ...plan, obstacle: observed.latest };
  if (observed.sourceProblem ?? problemOf(observed.registry) ?? observed.refusal) return plan;
  if (failing && record?.state === "Failed") {
    if (!record.retryAt) return plan;
    const ms = Date.parse(record.retryAt) - now.getTime();
    if (ms > 0) return { ...plan, action: { kind: "wait", ms } };
  }

  // A CLI that is run again on the same commit adopts the build that is under way.
  const resumed = sameInputs && record.state === "Running" ? record.commit : undefined;
  const exactly = resumed ?? (observed.fn.spec.source && source.commit);
  const start: Start = {
    kind: "start",
    commit: exactly ? { exactly } : { deployed },
    record: {
      key: inputsKey(observed),
      state: "Running",
      attempts: sameInputs ? record.attempts : 0,
      message: sameInputs ? record.message : undefined,
      target,
      image,
      middleware: observed.latest,
      replaces: goal === "rebuild" ? (labels?.middleware ?? "") : undefined,
    },
  };
  return { ...plan, action: start };
}

export function withhold({ record }: BuildPlan, withheld: Withheld): BuildPlan {
  return { record, goal: undefined, failing: false, withheld };
}

function goalOf(observed: Observed, record: BuildRecord | undefined): Goal | undefined {
  if (needsDeploy(observed, record)) return "deploy";
  return unlessProblem(judgeMiddleware(observed, record))?.kind === "outdated" ? "rebuild" : undefined;
}

/** The saved record, brought up to date with how its build ended. */
function updateRecord(observed: Observed): BuildRecord | undefined {
  const { build, workload, requested, now } = observed;
  const record = observed.fn.status?.build;
  if (requested && record?.state === "Failed") return undefined;
  if (record?.state !== "Running" || build?.kind === "running" || workload instanceof Problem) return record;

  const image = workload?.image;
  // A rollout that fails is the Service's to report. Building the same image again would not help it.
  if (workload && (build?.kind === "succeeded" || delivered(observed, record))) {
    return { ...record, state: "Succeeded", image, attempts: 0, message: undefined };
  }
  if (build?.kind !== "failed" && build?.kind !== "succeeded") return record;
  const message = build.kind === "failed" ? build.message : "func deploy succeeded, but nothing is deployed";
  const pause = RETRY_SECONDS[record.attempts];
  const retryAt = pause && timestamp(new Date(now.getTime() + pause * 1000));
  const attempts = record.attempts + 1;
  return {
    ...record,
    state: "Failed",
    image,
    attempts,
    message: shorten(message, 3000),
    retryAt: retryAt || undefined,
  };
}

/** Whether the Service has a new image of the commit that the record's build was given. */
function delivered({ workload, labels }: Observed, record: BuildRecord): boolean {
  // Upstream's func saves its flags in func.yaml first, and so finds the checkout changed.
  const label = unlessProblem(labels)?.revision?.replace(/-dirty$/, "");
  return unlessProblem(workload)?.image !== record.image && labelsCommit(label, record.commit);
}

function whyCancel(observed: Observed, record: BuildRecord | undefined): string | undefined {
  const { fn, source, workload, labels, policy } = observed;
  if (record?.state !== "Running") return "the Function was replaced";
  if (observed.sourceProblem || workload instanceof Problem || labels instanceof Problem) return undefined;
  if (delivered(observed, record)) return undefined;
  if (fn.spec.source && source?.commit !== record.commit) return "the source changed";
  if (record.replaces !== undefined) {
    if (workload?.image !== record.image) return "the function was deployed or deleted meanwhile";
    if (unlessProblem(policy)?.enabled === false) return "middleware updates were turned off";
  }
  return observed.target === record.target ? undefined : "the registry changed";
}

function inputsKey({ fn, source, target, latest, secretVersions }: Observed): string {
  // A rebuild keeps the deployed commit, so with spec.repository a push is no new input.
  const commit = fn.spec.source && source?.commit;
  return fingerprint(source?.name, commit, unlessProblem(target), unlessProblem(latest), secretVersions);
}
