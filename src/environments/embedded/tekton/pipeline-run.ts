import { conditionOf, keyOf } from "../../../kube/objects.ts";
import {
  type PipelineRun,
  type PipelineSpec,
  pipelineRuns,
  pipelines,
  type TaskRun,
  taskRuns,
  tasks,
} from "../../../kube/tekton.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, type State, unknown, unmet } from "../controllers/conditions.ts";
import { limitIn } from "../refusal.ts";
import {
  checkRun,
  dependenciesOf,
  PIPELINE_TASK_LABEL,
  pipelineName,
  pipelineVariables,
  taskRunFor,
} from "./pipeline-plan.ts";
import { RunFailure, rejectUnsupported, runStatus, succeeded, timeLeft } from "./runs.ts";
import { referencesIn, substitute } from "./variables.ts";

/** Runs each PipelineRun's tasks, as TaskRuns, in the order of their dependencies. */
export function controlPipelineRuns(cluster: Cluster): void {
  const controller = cluster.control(pipelineRuns, {
    owns: [taskRuns],
    reconcile: async (cached) => {
      if (succeeded(cached) !== undefined) return;
      const run = await labelled(cluster, cached);
      if (run.spec.status === "PipelineRunPending") {
        const state = unknown("PipelineRunPending", `PipelineRun "${run.metadata.name}" is pending`);
        const conditions = conditionsOf(run.status?.conditions, { Succeeded: state });
        return cluster.writeStatus(pipelineRuns, run, { conditions });
      }
      // Upstream's func gives a new run one second to show that it has started, so that is said before any work.
      if (!run.status?.startTime) return cluster.writeStatus(pipelineRuns, run, runStatus(run, unknown("Started", "")));
      const status = await advance(cluster, run).catch((error) => {
        cluster.refused(run.metadata, limitIn(error));
        if (error instanceof RunFailure) return runStatus(run, unmet(error.reason, error.message));
        throw error;
      });
      await cluster.writeStatus(pipelineRuns, run, status);
      if (!status?.completionTime) controller.enqueue(run.metadata, timeLeft(run, run.spec.timeouts?.pipeline));
    },
  });
}

async function labelled(cluster: Cluster, run: PipelineRun): Promise<PipelineRun> {
  if (run.metadata.labels?.["tekton.dev/pipeline"]) return run;
  const labels = { "tekton.dev/pipeline": pipelineName(run) };
  return cluster.kube.patch(pipelineRuns, run.metadata, { metadata: { uid: run.metadata.uid, labels } });
}

async function advance(cluster: Cluster, run: PipelineRun): Promise<PipelineRun["status"]> {
  const { name } = run.metadata;
  if (run.spec.status) {
    rejectUnsupported([{ [run.spec.status]: true }], ["StoppedRunFinally"]);
    await cancelTasks(cluster, run, "has been cancelled");
    throw new RunFailure("Cancelled", `PipelineRun "${name}" was cancelled`);
  }
  const timeout = run.spec.timeouts?.pipeline;
  if (timeLeft(run, timeout) <= 0) {
    await cancelTasks(cluster, run, "has timed out");
    throw new RunFailure("PipelineRunTimeout", `PipelineRun "${name}" failed to finish within "${timeout}"`);
  }

  const spec = run.status?.pipelineSpec ?? (await resolvePipeline(cluster, run));
  const children = cluster.children(taskRuns, run);
  const childOf = (task: string): TaskRun | undefined =>
    children.find(({ metadata }) => metadata.labels?.[PIPELINE_TASK_LABEL] === task);
  const variables = pipelineVariables(run, spec, children.filter(succeeded));
  const stopping = children.some((child) => succeeded(child) === false);

  for (const task of stopping ? [] : spec.tasks) {
    if (childOf(task.name) || !dependenciesOf(task).every((other) => succeeded(childOf(other)))) continue;
    const created = await cluster.createChild(taskRuns, run, taskRunFor(run, task, variables)).catch((error) => {
      throw hasStatus(error, 400, 422) ? new RunFailure("CreateRunFailed", error.message) : error;
    });
    children.push(created);
  }

  const skipped = stopping ? spec.tasks.filter((task) => !childOf(task.name)) : [];
  const state = summarize(children, spec.tasks.length, skipped.length);
  const results = (spec.results ?? []).filter(({ value }) => referencesIn(value).every((used) => variables.has(used)));
  return runStatus(run, state, {
    pipelineSpec: spec,
    childReferences: children.map(({ apiVersion, kind, metadata }) => {
      return { apiVersion, kind, name: metadata.name, pipelineTaskName: metadata.labels?.[PIPELINE_TASK_LABEL] ?? "" };
    }),
    skippedTasks: stopping
      ? skipped.map((task) => ({ name: task.name, reason: "PipelineRun was stopping" }))
      : undefined,
    results:
      state.status === "Unknown" || results.length === 0
        ? undefined
        : results.map((result) => ({ name: result.name, value: substitute(result.value, variables) })),
  });
}

async function resolvePipeline({ kube }: Cluster, run: PipelineRun): Promise<PipelineSpec> {
  const { namespace } = run.metadata;
  const name = pipelineName(run);
  rejectUnsupported([run.spec.pipelineRef], ["resolver"]);
  const spec = run.spec.pipelineSpec ?? (await kube.find(pipelines, { namespace, name }))?.spec;
  if (!spec) {
    const message = `Error retrieving pipeline for pipelinerun ${keyOf(run.metadata)}: pipelines.tekton.dev "${name}" not found`;
    throw new RunFailure("CouldntGetPipeline", message);
  }
  for (const { taskRef } of spec.tasks) {
    rejectUnsupported([taskRef], ["resolver"]);
    if (!taskRef || (await kube.find(tasks, { namespace, name: taskRef.name }))) continue;
    const message = `Pipeline ${namespace}/${name} can't be Run; it contains Tasks that don't exist: Couldn't retrieve Task "${taskRef.name}": tasks.tekton.dev "${taskRef.name}" not found`;
    throw new RunFailure("CouldntGetTask", message);
  }
  checkRun(run, spec);
  return spec;
}

function summarize(children: TaskRun[], total: number, skipped: number): State {
  const done = children.filter((child) => succeeded(child) !== undefined);
  const cancelled = done.filter((child) => conditionOf(child, "Succeeded")?.reason === "TaskRunCancelled").length;
  const failed = done.filter((child) => !succeeded(child)).length - cancelled;
  const incomplete = total - done.length - skipped;
  const counts = `Tasks Completed: ${done.length} (Failed: ${failed}, Cancelled ${cancelled})`;
  if (incomplete > 0) {
    const reason = failed + cancelled > 0 ? "PipelineRunStopping" : "Running";
    return unknown(reason, `${counts}, Incomplete: ${incomplete}, Skipped: ${skipped}`);
  }
  const message = `${counts}, Skipped: ${skipped}`;
  if (failed + cancelled > 0) return unmet(failed > 0 ? "Failed" : "Cancelled", message);
  return { status: "True", reason: "Succeeded", message };
}

async function cancelTasks({ kube }: Cluster, run: PipelineRun, why: string): Promise<void> {
  // The cache may not have the newest TaskRun yet, and there is no second chance.
  const selection = {
    namespace: run.metadata.namespace,
    labelSelector: `tekton.dev/pipelineRunUID=${run.metadata.uid}`,
  };
  const spec = {
    status: "TaskRunCancelled",
    statusMessage: `TaskRun cancelled as the PipelineRun it belongs to ${why}.`,
  };
  for (const child of await kube.list(taskRuns, selection)) {
    if (succeeded(child) === undefined) await kube.patch(taskRuns, child.metadata, { spec });
  }
}
