import type { FunctionObject } from "../../api/function.ts";
import type { Pass } from "../context.ts";
import { observe, type Repository } from "../observe/observe.ts";
import type { Observed } from "../observe/observed.ts";
import { checkPush, isInsecure } from "../observe/registry.ts";
import { type Checkout, hostKeysOf } from "../observe/source.ts";
import { type BuildPlan, planBuild, type Start, withhold } from "../plan/build.ts";
import { orProblem, Problem, unlessProblem, Withheld } from "../problem.ts";
import type { Deployment } from "./deploy.ts";
import { holdSettings, restoreSettings } from "./held-settings.ts";
import { referBeforeBuild, syncPullSecret } from "./pull-secret.ts";
import { rewind } from "./rewind.ts";
import { grantDeployStep } from "./upstream-pipeline.ts";

interface Preparation {
  observed: Observed;
  plan: BuildPlan;
  repository: Repository;
  clone(commit?: string): Promise<Checkout | Problem>;
}

/** Does all that can fail before a build without costing one of its attempts. */
export async function prepare(
  pass: Pass,
  { observed, plan, repository, clone }: Preparation,
  { record, commit }: Start,
): Promise<{ observed: Observed; plan: BuildPlan; deployment?: Deployment }> {
  const { fn, source } = observed;
  const [origin, access] = [unlessProblem(repository.origin), unlessProblem(observed.registry)];
  if (!source || !origin || !access) return { observed, plan };
  const insecure = isInsecure(fn, source, record.target);
  const refusal = await orProblem(checkPush(pass, access, record.target, insecure));
  if (refusal) return { observed: { ...observed, refusal }, plan };
  const obstacle = pass.cli.pinsSource ? undefined : await orProblem(grantDeployStep(pass, fn));
  if (obstacle) return { observed, plan: { ...plan, obstacle } };

  let checkout = repository.head;
  if ("exactly" in commit) {
    if (unlessProblem(checkout)?.commit !== commit.exactly) checkout = await clone(commit.exactly);
  } else if (!checkout) {
    // The ref may have moved since it was inspected, and its func.yaml with it.
    const fresh = { ...repository, head: await clone() };
    const again = await observeInLine(pass, fn, fresh);
    const next = planBuild(again);
    if (next.action?.kind !== "start" || again.source?.name !== source.name) return { observed: again, plan: next };
    return prepare(pass, { observed: again, plan: next, repository: fresh, clone }, next.action);
  } else if (!(checkout instanceof Problem))
    checkout = await orProblem(rewind(pass, origin, checkout, commit.deployed));

  if (checkout instanceof Withheld) return { observed, plan: withhold(plan, checkout) };
  if (!checkout || checkout instanceof Problem) {
    // The commit may have been rewritten, so the next pass looks at the ref again.
    const forgotten = { ...observed, sourceProblem: checkout, source: { ...source, key: undefined } };
    return { observed: forgotten, plan };
  }
  const isRebuild = record.replaces !== undefined;
  const unheld = isRebuild && !pass.cli.pinsSource && (await orProblem(holdSettings(pass, observed, checkout)));
  if (unheld) return { observed, plan: { ...plan, obstacle: unheld } };
  await referBeforeBuild(pass, observed, access);
  const baseImage = isRebuild ? unlessProblem(observed.labels)?.baseImage : undefined;
  return {
    // A Function that was inspected before it had a pin gets one with this clone.
    observed: { ...observed, hostKeys: hostKeysOf(fn, origin) },
    plan: { ...plan, record: { ...record, commit: checkout.commit } },
    deployment: { origin, checkout, target: record.target, insecure, access, isRebuild, baseImage },
  };
}

/** Observes, and first brings the workload's settings and its pull Secret in line, since either may change it. */
export async function observeInLine(pass: Pass, fn: FunctionObject, repository: Repository): Promise<Observed> {
  const first = await observe(pass, fn, repository);
  const observed = (await restoreSettings(pass, first)) ? await observe(pass, fn, repository) : first;
  const changed = await orProblem(syncPullSecret(pass, observed));
  if (changed instanceof Problem) return { ...observed, registry: changed };
  return changed ? observe(pass, fn, repository) : observed;
}
