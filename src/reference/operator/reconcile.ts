import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { namespaces } from "../../kube/core.ts";
import { keyOf } from "../../kube/objects.ts";
import { type FunctionObject, functions } from "../api/function.ts";
import { type Deployment, runDeploy } from "./act/deploy.ts";
import { finalize, removeWorkloads, setFinalizer } from "./act/ownership.ts";
import { observeInLine, prepare } from "./act/prepare.ts";
import { followOrphan } from "./act/pull-secret.ts";
import { acknowledge, report } from "./act/report.ts";
import type { Pass } from "./context.ts";
import { needsInspection, type Repository } from "./observe/observe.ts";
import { type Checkout, openCheckout, originOf } from "./observe/source.ts";
import { planBuild } from "./plan/build.ts";
import { planStatus } from "./plan/status.ts";
import { orProblem, Problem, problemOf } from "./problem.ts";

/** When to look again without being told of a change. */
export interface Result {
  afterMs?: number | undefined;
  /** Asks for a back-off. It is already in the status. */
  problem?: Problem | undefined;
}

/** One pass over one Function. It gets no event, and remembers nothing that the status does not hold. */
export async function reconcile(pass: Pass, name: string): Promise<Result> {
  const { kube, builds, namespace } = pass;
  const key = keyOf({ namespace, name });
  const [found, home] = await Promise.all([
    kube.find(functions, { namespace, name }),
    kube.find(namespaces, { name: namespace }),
  ]);
  // Nothing can be created in a namespace that is going, and what disappears there needs no repair.
  const namespaceIsGoing = !home || home.metadata.deletionTimestamp !== undefined;
  if (!found || found.metadata.deletionTimestamp || namespaceIsGoing) {
    if (found) await finalize(pass, found, namespaceIsGoing);
    else await builds.cancel(key, "the Function was deleted");
    builds.forget(key);
    if (!found && !namespaceIsGoing) await followOrphan(pass, name);
    return {};
  }
  // Upstream's CRD stores a Function without a spec.
  const fn = await setFinalizer(pass, found, Boolean(found.spec?.source));
  return converge(pass, { ...fn, spec: fn.spec ?? {} });
}

async function converge(pass: Pass, fn: FunctionObject): Promise<Result> {
  const { builds } = pass;
  const key = keyOf(fn.metadata);
  await using checkouts = new AsyncDisposableStack();
  const origin = await orProblem(originOf(pass, fn));
  const clone = async (commit?: string): Promise<Checkout | Problem> => {
    const checkout = origin instanceof Problem ? origin : await orProblem(openCheckout(pass, origin, commit));
    return checkout instanceof Problem ? checkout : checkouts.use(checkout);
  };

  const stale = !(origin instanceof Problem) && needsInspection(fn, origin);
  const repository: Repository = { origin, head: stale ? await clone() : undefined };
  let observed = await observeInLine(pass, fn, repository);
  let plan = planBuild(observed);

  const workload = keyOf({ namespace: pass.namespace, name: observed.source?.name ?? "" });
  using slot = plan.action?.kind === "start" ? builds.reserve(key, workload) : undefined;
  let deployment: Deployment | undefined;
  if (slot && plan.action?.kind === "start") {
    ({ observed, plan, deployment } = await prepare(pass, { observed, plan, repository, clone }, plan.action));
  }

  const planned = planStatus(observed, plan);
  const abandoned = fn.spec.source ? fn.status?.owned?.filter((name) => !planned.status.owned?.includes(name)) : [];
  await removeWorkloads(pass, fn, abandoned ?? []);
  const saved = await report(pass, fn, planned);
  if (observed.build && observed.build.kind !== "running" && !problemOf(observed.workload)) builds.forget(key);

  // Only now that the status tells of the build, so that a successor knows of it.
  if (deployment) {
    const [job, files] = [deployment, checkouts.move()];
    pass.log.info({ commit: job.checkout.commit, image: job.target }, "starting a build");
    slot?.start((signals) => runDeploy(pass, job, signals).finally(() => files.disposeAsync()));
  }
  if (plan.action?.kind === "cancel") void builds.cancel(key, plan.action.why);
  await acknowledge(pass, saved);

  const { sourceProblem, registry, refusal, labels, policy } = observed;
  const problems = [sourceProblem, observed.workload, registry, refusal, labels, policy, plan.obstacle].map(problemOf);
  return {
    afterMs: plan.action?.kind === "wait" ? plan.action.ms : undefined,
    problem: problems.find((problem) => problem?.retry),
  };
}
