import { createHash, randomBytes } from "node:crypto";
import type { KubeClient } from "../../../kube/client.ts";
import { type PipelineRun, pipelineRuns } from "../../../kube/tekton.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { messageOf } from "../../../util/errors.ts";
import { INSTALL_KEY } from "../../builder/request.ts";
import { follow } from "../cluster/follow.ts";
import { againOnConflict, despiteLostAnswer, unlessUnavailable } from "../cluster/tolerate.ts";
import { type Context, Interrupted } from "../context.ts";
import { type FunctionRef, functionLabels, ownedBy } from "../names.ts";
import { emptyBuildSecret, writeBuildSecret } from "./build-secret.ts";
import { withClaim } from "./claim.ts";
import { digestOfRun, stateOf } from "./outcome.ts";
import { type BuildPlan, pipelineRunSpec } from "./pipeline-run.ts";

const INPUTS_LABEL = "function.knative.dev/build-inputs";
const DEPLOYED_ANNOTATION = "function.knative.dev/deployed";
const ADOPTION_WINDOW_MS = 10 * 60_000;
/** How much longer than the build's own timeout the CLI waits for Tekton to report it. */
const MARGIN_MS = 5_000;
const KEPT_RUNS = 10;

export interface RemoteBuild {
  digest: string;
  finished: Date;
  /** Call once the image has been rolled out. Until then, another deploy with the same inputs adopts this build. */
  release(): Promise<void>;
}

type Owner = FunctionRef & { runtime: string };

/** Builds on the cluster, or adopts a build with the same inputs. A function never has two builds running. */
export async function buildRemotely(
  kube: KubeClient,
  owner: Owner,
  plan: BuildPlan,
  context: Context,
): Promise<RemoteBuild> {
  const started = await againOnConflict(() => startOrAdopt(kube, owner, plan, context));
  const secret = { namespace: owner.namespace, name: plan.secret.name, run: started.metadata.name };
  const run = await finish(kube, started, plan, context).catch(async (error) => {
    // A build that goes on needs its login, so it goes on only for a caller who will come back for it.
    const { reason } = context.signal;
    const isKept = reason instanceof Interrupted && reason.signal === "SIGTERM" && plan.outlivesTerm;
    if (!isKept) {
      await cancel(kube, started, context);
      await emptyBuildSecret(kube, secret, context);
    }
    throw error;
  });
  await emptyBuildSecret(kube, secret, context);
  if (!run) throw new Error(`the PipelineRun ${started.metadata.name} was deleted before it finished`);
  const mark = { metadata: { annotations: { [DEPLOYED_ANNOTATION]: "true" } } };
  return {
    digest: await digestOfRun(kube, run),
    finished: new Date(run.status?.completionTime ?? Date.now()),
    release: async () => void (await unlessUnavailable(kube.patch(pipelineRuns, run.metadata, mark))),
  };
}

async function startOrAdopt(kube: KubeClient, owner: Owner, plan: BuildPlan, context: Context): Promise<PipelineRun> {
  const request = { ...plan.request, sourceImage: plan.sourceDigest ?? "" };
  const inputs = hash(JSON.stringify([request, plan.builderImage, plan.secret.data[INSTALL_KEY]]), 32);
  // Runs are numbered, so of two CLIs that start at once, one is refused the name and looks again.
  const prefix = `${owner.name.slice(0, 30)}-${hash(owner.name, 6)}-`;
  const numberOf = ({ metadata: { name } }: PipelineRun): number =>
    (name.startsWith(prefix) && Number(name.slice(prefix.length))) || 0;
  const runs = (await listRuns(kube, owner)).sort((one, other) => numberOf(other) - numberOf(one));
  const live = runs.filter(({ metadata }) => !metadata.deletionTimestamp);
  const running = live.find((run) => stateOf(run) === "running");

  const latest = running ?? live[0];
  if (latest?.metadata.labels?.[INPUTS_LABEL] === inputs && isAdoptable(latest)) {
    context.say(`Following the PipelineRun ${latest.metadata.name}, which builds the same source`);
    return latest;
  }
  if (running) {
    context.say(`Waiting for the PipelineRun ${running.metadata.name}, another build of this function`);
    await finish(kube, running, plan, context);
    return startOrAdopt(kube, owner, plan, context);
  }

  context.signal.throwIfAborted();
  const { namespace } = owner;
  const labels = functionLabels(owner);
  const name = `${prefix}${runs[0] ? numberOf(runs[0]) + 1 : 1}`;
  await writeBuildSecret(kube, { namespace, labels, run: name }, plan.secret);
  // A number comes round again after a deletion. The random task name keeps the new run from the old one's TaskRun.
  const task = `build-${randomBytes(3).toString("hex")}`;
  const run = await withClaim(kube, { namespace, name: `${name}-${task}`, labels }, plan.claim, context, (claimName) =>
    despiteLostAnswer(
      kube.create(pipelineRuns, {
        metadata: { namespace, name, labels: { ...labels, [INPUTS_LABEL]: inputs } },
        spec: pipelineRunSpec(plan, task, claimName),
      }),
      async () => {
        const found = await kube.get(pipelineRuns, { namespace, name });
        return found.metadata.labels?.[INPUTS_LABEL] === inputs && found;
      },
    ),
  ).catch(async (error) => {
    // After a conflict the name is another deploy's, whose run needs the Secret.
    if (!hasStatus(error, 409)) await emptyBuildSecret(kube, { namespace, name: plan.secret.name, run: name }, context);
    throw error;
  });
  context.say(`Building on the cluster: PipelineRun ${name}`);
  for (const old of live.filter(numberOf).slice(KEPT_RUNS - 1))
    await unlessUnavailable(kube.delete(pipelineRuns, old.metadata));
  return run;
}

function listRuns(kube: KubeClient, owner: Owner): Promise<PipelineRun[]> {
  return kube.list(pipelineRuns, ownedBy(owner)).catch((error) => {
    throw hasStatus(error, 404)
      ? new Error("--remote needs Tekton Pipelines, and the cluster has no tekton.dev/v1")
      : error;
  });
}

function isAdoptable(run: PipelineRun): boolean {
  if (stateOf(run) === "running") return !run.spec.status;
  const recent = Date.now() - Date.parse(run.status?.completionTime ?? "") < ADOPTION_WINDOW_MS;
  return stateOf(run) === "succeeded" && recent && !run.metadata.annotations?.[DEPLOYED_ANNOTATION];
}

/** The run once it has ended, or nothing if it was deleted first. */
async function finish(
  kube: KubeClient,
  run: PipelineRun,
  plan: BuildPlan,
  { signal }: Context,
): Promise<PipelineRun | undefined> {
  const decide = (current: PipelineRun | undefined): { ended?: PipelineRun } | undefined => {
    if (current?.metadata.uid !== run.metadata.uid) return {};
    if (stateOf(current) !== "running") return { ended: current };
    return current.metadata.deletionTimestamp ? {} : undefined;
  };
  const outcome = await follow(kube, pipelineRuns, run.metadata, decide, {
    timeoutMs: plan.timeoutMs + MARGIN_MS,
    signal,
  });
  if (!outcome) throw new Error(`the PipelineRun ${run.metadata.name} did not finish within ${plan.timeoutMs / 1000}s`);
  return outcome.ended;
}

/** Cancels and does not delete, so the record stays. A run that has already ended is not touched. */
async function cancel(kube: KubeClient, { metadata }: PipelineRun, { say }: Context): Promise<void> {
  try {
    const current = await kube.find(pipelineRuns, metadata);
    if (current?.metadata.uid !== metadata.uid || stateOf(current) !== "running") return;
    await kube.patch(pipelineRuns, metadata, { spec: { status: "Cancelled" } });
    say(`Cancelled the PipelineRun ${metadata.name}`);
  } catch (error) {
    say(`Warning: the PipelineRun ${metadata.name} could not be cancelled: ${messageOf(error)}`);
  }
}

function hash(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
