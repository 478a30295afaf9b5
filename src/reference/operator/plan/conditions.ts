import { timestamp } from "../../../kube/objects.ts";
import type { FunctionCondition } from "../../api/status.ts";
import { CHECK_FAILED } from "../observe/config.ts";
import type { Observed } from "../observe/observed.ts";
import { Problem, problemOf, unlessProblem } from "../problem.ts";
import { shorten } from "../text.ts";
import { type BuildPlan, MAX_ATTEMPTS } from "./build.ts";
import { isDeployed, isOlder, judgeMiddleware } from "./need.ts";

export interface Verdict extends Pick<FunctionCondition, "status" | "reason" | "message"> {
  /** Somebody should look at it, so it is also told as a Warning Event. */
  warn?: boolean;
}

const MAX_MESSAGE = 4096;

const met = (reason: string, message: string): Verdict => ({ status: "True", reason, message });
const unmet = (reason: string, message: string): Verdict => ({ status: "False", reason, message });
const failed = ({ reason, message }: Pick<Verdict, "reason" | "message">): Verdict => ({
  ...unmet(reason, message),
  warn: true,
});
const pending = (reason: string, message: string): Verdict => ({ status: "Unknown", reason, message });
// Upstream's reason for a condition that an earlier one keeps from being judged.
const NOT_REACHED = pending("unknown", "");

/** Every condition, causes before their effects. Ready repeats the first that is not true, false ones first. */
export function judge(observed: Observed, build: BuildPlan): Record<string, Verdict> {
  const parts = {
    SourceReady: sourceReady(observed),
    RegistryReady: registryReady(observed),
    Deployed: deployed(observed, build),
    MiddlewareUpToDate: middlewareUpToDate(observed, build),
    ServiceReady: serviceReady(observed),
  };
  const all = Object.values(parts);
  const cause = all.find(({ status }) => status === "False") ?? all.find(({ status }) => status === "Unknown");
  const ready = cause ? unmet(cause.reason, cause.message) : met("ReconcileSucceeded", "The function is ready");
  return { ...parts, Ready: ready };
}

/** Stamps the generation, and moves a transition time only when the status changes. */
export function toConditions({ fn, now }: Observed, verdicts: Record<string, Verdict>): FunctionCondition[] {
  return Object.entries(verdicts).map(([type, { status, reason, message }]) => {
    const before = fn.status?.conditions?.find((condition) => condition.type === type);
    return {
      type,
      status,
      reason,
      message: shorten(message, MAX_MESSAGE),
      observedGeneration: fn.metadata.generation,
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(now),
    };
  });
}

/** Whether a rebuilt image is in the Service, while the revision before it still serves. */
export function isRollingOut(observed: Observed, { record }: BuildPlan): boolean {
  const ready = unlessProblem(observed.workload)?.ready === "true";
  return isDeployed(observed, record) && record.replaces !== undefined && !ready;
}

function sourceReady({ source, sourceProblem, sourceWarning }: Observed): Verdict {
  if (sourceProblem) return failed(sourceProblem);
  if (sourceWarning) return { ...met("CloneSucceeded", sourceWarning), warn: true };
  return met("CloneSucceeded", `Read func.yaml at ${source?.commit}`);
}

function registryReady({ registry, refusal, target }: Observed): Verdict {
  if (registry instanceof Problem) return failed(registry);
  if (refusal) return failed(refusal);
  const { secret, credentials, warnings, pullSecret } = registry;
  // Which of a Secret's logins applies is known only once func.yaml has named the image.
  if (secret && !unlessProblem(target)) return NOT_REACHED;
  if (warnings.length > 0) {
    const copy = pullSecret?.derived ? `. Until then, pulls use its copy ${pullSecret.name}` : "";
    return { ...met("AuthSecretNotPortable", warnings.join("; ") + copy), warn: true };
  }
  if (!secret || credentials.kind === "anonymous") return met("Anonymous", "No credentials apply to the image");
  return met("CredentialsFound", `Using Secret ${secret.metadata.namespace}/${secret.metadata.name}`);
}

function deployed({ fn, source, workload }: Observed, { record, goal, failing, obstacle }: BuildPlan): Verdict {
  if (!source) return NOT_REACHED;
  const problem = problemOf(workload) ?? obstacle;
  if (problem) return failed(problem);
  if (failing && record) {
    const what = workload ? "Redeployment" : "Deployment";
    const next = record.attempts < MAX_ATTEMPTS ? "" : "; not tried again until something changes";
    const message = `${what} failed (attempt ${record.attempts} of ${MAX_ATTEMPTS}${next}): ${record.message}`;
    return failed({ reason: "DeployFailed", message });
  }
  if (goal === "deploy") return pending("Deploying", `Commit ${source.commit} is not deployed yet`);
  if (!workload) return fn.spec.source ? NOT_REACHED : unmet("NotDeployed", "Function not deployed yet");
  return met("DeploySucceeded", "The function is deployed");
}

function middlewareUpToDate(observed: Observed, build: BuildPlan): Verdict {
  if (build.goal === "deploy") return NOT_REACHED;
  const middleware = judgeMiddleware(observed, build.record);
  if (middleware instanceof Problem) return failed(middleware);
  if (build.withheld) return failed(build.withheld);
  if (build.goal === "rebuild") {
    const latest = unlessProblem(observed.latest);
    return unmet("MiddlewareOutdated", `Middleware is outdated (${latest} available), redeploying...`);
  }
  if (!middleware) return NOT_REACHED;
  if (middleware.kind === "current") {
    if (!isRollingOut(observed, build)) return heldBack(observed) ?? met("UpToDate", middleware.message);
    return pending("RollingOut", "The rebuilt function does not serve yet");
  }
  if (middleware.kind === "disabled") {
    const source = unlessProblem(observed.policy)?.source;
    return met("SkipMiddlewareUpdate", `Skipping middleware update as update is disabled (source: ${source})`);
  }
  const { current, latest } = middleware;
  const result = current ? `has ${current}` : "has no middleware-version label";
  return failed({
    reason: current ? "MiddlewareOutdated" : CHECK_FAILED,
    message: `Middleware is outdated (${latest} available), but a fresh build ${result}, so it is not built again`,
  });
}

/** Where traffic goes is its owner's choice, so this is told and not changed. */
function heldBack({ pinned, latest, policy }: Observed): Verdict | undefined {
  if (typeof latest !== "string" || !unlessProblem(policy)?.enabled) return undefined;
  for (const { revision, labels } of pinned) {
    if (labels instanceof Problem) return failed(labels);
    if (!isOlder(labels.middleware ?? "", latest)) continue;
    const message = `Middleware is outdated (${latest} available) in Revision ${revision}, which the Service's traffic names`;
    return failed({ reason: "MiddlewareOutdated", message });
  }
  return undefined;
}

function serviceReady(observed: Observed): Verdict {
  const workload = unlessProblem(observed.workload);
  if (!workload) return NOT_REACHED;
  if (workload.ready === "true") return met("ServiceReady", "The service is ready");
  const cause = workload.message ? `: ${workload.message}` : "";
  if (workload.ready === "unknown") return unmet("ServiceReadyUnknown", `The service is not ready yet${cause}`);
  return failed({ reason: "ServiceNotReady", message: `The service is not ready${cause}` });
}
