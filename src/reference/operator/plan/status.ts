import { timestamp } from "../../../kube/objects.ts";
import { deployerOf } from "../../api/deployers.ts";
import { type FunctionStatus, LAST_DEPLOYED } from "../../api/function.ts";
import type { Observed } from "../observe/observed.ts";
import { Problem, unlessProblem } from "../problem.ts";
import type { BuildPlan } from "./build.ts";
import { isRollingOut, judge, toConditions } from "./conditions.ts";
import { builtCommit, isDeployed, judgeMiddleware } from "./need.ts";

export interface Notice {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

export interface StatusPlan {
  status: FunctionStatus;
  /** What has changed since the saved status, for Events and the log. */
  notices: Notice[];
}

type History = NonNullable<FunctionStatus["history"]>;

const MAX_HISTORY = 20;
const DEPLOYED = "Function was deployed/redeployed";

/** The whole status. It equals the saved one when nothing has changed. */
export function planStatus(observed: Observed, build: BuildPlan): StatusPlan {
  const { fn, now } = observed;
  const before = fn.status ?? {};
  const verdicts = judge(observed, build);
  const conditions = toConditions(observed, verdicts);
  const notices = conditions.flatMap(({ type, reason, message }): Notice[] => {
    const old = before.conditions?.find((condition) => condition.type === type);
    const isNews = old?.reason !== reason || old.message !== message;
    return verdicts[type]?.warn && isNews ? [{ type: "Warning", reason, message }] : [];
  });

  let { record } = build;
  const entries: History = [];
  const tell = (reason: string, message: string, entry = message): void => {
    entries.unshift({ time: timestamp(now), message: entry });
    notices.push({ type: "Normal", reason, message });
  };
  const byHand = deployedByHand(observed);
  if (byHand) entries.push({ time: byHand, message: DEPLOYED });
  const justBuilt = before.build?.state === "Running" && record?.state === "Succeeded";
  if (justBuilt && record?.replaces === undefined) tell("Deployed", `Deployed commit ${record?.commit}`, DEPLOYED);

  const middleware = unlessProblem(judgeMiddleware(observed, record));
  let lastRebuild = before.middleware?.lastRebuild;
  if (isDeployed(observed, record) && record.replaces !== undefined && middleware && !isRollingOut(observed, build)) {
    if (middleware.kind === "current") {
      const entry = `Middleware updated from "${record.replaces}" to "${unlessProblem(observed.labels)?.middleware}"`;
      tell("MiddlewareUpdated", `${entry}, built from commit ${record.commit}`, entry);
      lastRebuild = timestamp(now);
    }
    record = { ...record, replaces: undefined };
  }

  const status: FunctionStatus = {
    observedGeneration: fn.metadata.generation,
    conditions,
    ...sourceFields(observed),
    ...workloadFields(observed, build, { imageBuilt: justBuilt ? timestamp(now) : byHand, lastRebuild }),
    history: withEntries(before.history, entries),
    owned: ownedBy(observed, build, verdicts.Ready?.status === "True"),
    hostKeys: observed.hostKeys,
    build: record,
  };
  // Without its undefined members, it compares equal to what the API server returns.
  return { status: JSON.parse(JSON.stringify(status)), notices };
}

function sourceFields({ fn, source }: Observed): FunctionStatus {
  if (!source) return { name: fn.status?.name, runtime: fn.status?.runtime };
  const { name, runtime, commit, ref, checked, ...inspection } = source;
  const git = { resolvedBranch: ref, resolvedRevision: ref, observedCommit: commit, lastChecked: checked };
  return { name, runtime, git, inspection };
}

function workloadFields(
  observed: Observed,
  build: BuildPlan,
  { imageBuilt, lastRebuild }: { imageBuilt: string | undefined; lastRebuild: string | undefined },
): FunctionStatus {
  const { fn, source, workload } = observed;
  const { deployment, middleware, service } = fn.status ?? {};
  if (!source || workload instanceof Problem) return { deployment, middleware, service };
  if (!workload) return {};

  const labels = unlessProblem(observed.labels);
  const sameImage = deployment?.image === workload.image;
  const judged = unlessProblem(judgeMiddleware(observed, build.record));
  const pendingRebuild = build.goal === "rebuild" || isRollingOut(observed, build);
  const outdated = pendingRebuild || (judged && judged.kind !== "current");
  const known = labels ?? (sameImage ? deployment : undefined);
  const replaced = pendingRebuild && judged?.kind === "current" ? build.record?.replaces : undefined;
  const autoUpdate = unlessProblem(observed.policy) ?? { enabled: false, source: "operator" };
  return {
    deployment: {
      image: workload.image,
      imageBuilt: imageBuilt ?? deployment?.imageBuilt,
      revision: known?.revision,
      middleware: known?.middleware,
      baseImage: known?.baseImage,
      commit: builtCommit(observed, build.record),
      deployer: workload.service ? deployerOf(workload.service) : source.deployer,
      runtime: source.runtime,
      key: labels?.key,
    },
    middleware: {
      // Until the rebuilt function serves, callers still meet the old middleware.
      current: (replaced ?? known?.middleware) || undefined,
      available: outdated ? unlessProblem(observed.latest) : undefined,
      autoUpdate,
      pendingRebuild,
      lastRebuild,
    },
    service: { url: workload.url, ready: workload.ready },
  };
}

/** The time in the CLI's annotation, if that is a time. */
function deployedByHand({ fn }: Observed): string | undefined {
  const text = fn.metadata.annotations?.[LAST_DEPLOYED] ?? "";
  const time = /^\d{4}-\d\d-\d\dT/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(time) ? undefined : timestamp(new Date(time));
}

function withEntries(history: History | undefined, entries: History): History | undefined {
  const known = history ?? [];
  const fresh = entries.filter(
    (entry) => !known.some((old) => old.time === entry.time && old.message === entry.message),
  );
  return fresh.length > 0 ? [...fresh, ...known].slice(0, MAX_HISTORY) : history;
}

/** A name is recorded before its first build starts. An earlier name goes once the function serves under the new one. */
function ownedBy({ fn, source, rival }: Observed, { record }: BuildPlan, ready: boolean): string[] | undefined {
  if (!fn.spec.source) return undefined;
  const owned = fn.status?.owned;
  if (rival) return owned;
  if (source && ready) return [source.name];
  const starting = source && record?.state === "Running" && record !== fn.status?.build;
  return starting ? [...new Set([...(owned ?? []), source.name])] : owned;
}
