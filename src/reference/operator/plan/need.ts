import semver from "semver";
import type { BuildRecord } from "../../api/status.ts";
import { checkFailed } from "../observe/config.ts";
import type { Observed } from "../observe/observed.ts";
import { Problem, problemOf, unlessProblem } from "../problem.ts";
import { labelsCommit, repositoryOf } from "../text.ts";

export type Middleware =
  | { kind: "current"; message: string }
  /** `disabled` by the policy, or `futile` because the last build was already made for this version. */
  | { kind: "outdated" | "disabled" | "futile"; current: string; latest: string };

/** How the deployed image's middleware stands to the CLI's. Undefined while nothing is deployed. */
export function judgeMiddleware(observed: Observed, record: BuildRecord | undefined): Middleware | Problem | undefined {
  const { source, labels, latest, policy } = observed;
  if (!source || !labels) return undefined;
  if (labels instanceof Problem) return labels;
  if (latest instanceof Problem) return latest;
  if (policy instanceof Problem) return policy;

  const current = labels.middleware ?? "";
  if (latest === undefined) {
    if (current) return checkFailed(`func reports no middleware version for runtime ${source.runtime}`);
    return { kind: "current", message: `func ships no middleware for runtime ${source.runtime}` };
  }
  if (!isOlder(current, latest)) return { kind: "current", message: `Middleware ${current} is up to date` };
  if (!policy.enabled) return { kind: "disabled", current, latest };
  return {
    kind: isDeployed(observed, record) && record.middleware === latest ? "futile" : "outdated",
    current,
    latest,
  };
}

/** A version that is missing or has no order counts as older, so that one rebuild gives it a known one. */
export function isOlder(current: string, latest: string): boolean {
  if (current === latest) return false;
  const [have, want] = [current, latest].map(
    (text) => semver.parse(text, { loose: true }) ?? (/^v?\d/.test(text) ? semver.coerce(text) : null),
  );
  return have && want ? semver.lt(have, want) : true;
}

/** Whether a Function with `spec.source` runs something other than its inspected commit, from its registry. */
export function needsDeploy(observed: Observed, record: BuildRecord | undefined): boolean {
  const { fn, source, workload, labels } = observed;
  if (!fn.spec.source || !source || workload instanceof Problem) return false;
  if (!workload) return true;
  const target = unlessProblem(observed.target);
  if (isDeployed(observed, record) && record.commit === source.commit && record.target === target) return false;
  if (target && repositoryOf(target) !== repositoryOf(workload.image)) return true;
  const built = builtCommit(observed, record);
  if (built) return built !== source.commit;
  return !problemOf(labels) && !labelsCommit(unlessProblem(labels)?.revision, source.commit);
}

/** The full commit in the deployed image, when the operator built it. */
export function builtCommit(observed: Observed, record: BuildRecord | undefined): string | undefined {
  if (isDeployed(observed, record)) return record.commit;
  const known = observed.fn.status?.deployment;
  return known?.image === unlessProblem(observed.workload)?.image ? known?.commit : undefined;
}

/** Whether the image that this build made is the deployed one. */
export function isDeployed({ workload }: Observed, record: BuildRecord | undefined): record is BuildRecord {
  return record?.state === "Succeeded" && record.image === unlessProblem(workload)?.image;
}
