import { type ContainerStatus, type Pod, pods, serviceAccounts } from "../../../kube/core.ts";
import { conditionOf, timestamp } from "../../../kube/objects.ts";
import { type TaskRun, taskRuns, tasks } from "../../../kube/tekton.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { type State, unknown, unmet } from "../controllers/conditions.ts";
import { limitIn } from "../refusal.ts";
import type { StepReport } from "./entrypoint.ts";
import { RunFailure, rejectUnsupported, runStatus, succeeded, timeLeft } from "./runs.ts";
import { podFor, podNameOf, resolveTask } from "./task-pod.ts";

type Status = NonNullable<TaskRun["status"]>;

// Results travel in a container's termination message, which is this small.
const MAX_RESULT_BYTES = 4096;

/** Gives each TaskRun a Pod, and reports what becomes of it. `toolsImage` has git and ssh. */
export function controlTaskRuns(cluster: Cluster, toolsImage: string): void {
  const controller = cluster.control(taskRuns, {
    owns: [pods],
    reconcile: async (run) => {
      if (succeeded(run) !== undefined) return;
      const status = await advance(cluster, run, toolsImage).catch((error) => {
        cluster.refused(run.metadata, limitIn(error));
        if (error instanceof RunFailure) return abandon(cluster, run, error);
        throw error;
      });
      await cluster.writeStatus(taskRuns, run, status);
      if (!status?.completionTime) controller.enqueue(run.metadata, timeLeft(run, run.spec.timeout));
    },
  });
}

async function advance(cluster: Cluster, run: TaskRun, toolsImage: string): Promise<Status | undefined> {
  const { name } = run.metadata;
  if (run.spec.status) {
    throw new RunFailure("TaskRunCancelled", `TaskRun "${name}" was cancelled. ${run.spec.statusMessage ?? ""}`.trim());
  }
  if (timeLeft(run, run.spec.timeout) <= 0) {
    throw new RunFailure("TaskRunTimeout", `TaskRun "${name}" failed to finish within "${run.spec.timeout}"`);
  }
  const [pod] = cluster.children(pods, run);
  if (!pod) return createPod(cluster, run, toolsImage);

  const containers = pod.status?.containerStatuses ?? [];
  const ordered = pod.spec.containers.flatMap((spec) => containers.filter((status) => status.name === spec.name));
  const unpullable = ordered.find(({ state }) => state?.waiting?.reason === "ImagePullBackOff");
  if (unpullable) {
    const message = `the step "${stepName(unpullable)}" in TaskRun "${name}" failed to pull the image "${unpullable.imageID}". The pod errored with the message: "${unpullable.state?.waiting?.message}."`;
    throw new RunFailure("TaskRunImagePullFailed", message);
  }
  const results = ordered.map(reportOf).findLast((report) => report.results)?.results ?? [];
  if (Buffer.byteLength(JSON.stringify(results)) > MAX_RESULT_BYTES) {
    const message = "Termination message is above max allowed size 4096, caused by large task result.";
    return runStatus(run, unmet("Failed", message), { podName: pod.metadata.name, steps: ordered.map(stepOf) });
  }
  const state = stateOf(pod, ordered);
  const typed = results.map((result) => ({ ...result, type: "string" }));
  return runStatus(run, state, {
    podName: pod.metadata.name,
    steps: ordered.map(stepOf),
    results: state.status === "Unknown" || typed.length === 0 ? undefined : typed,
  });
}

async function createPod(cluster: Cluster, run: TaskRun, toolsImage: string): Promise<Status | undefined> {
  const { kube } = cluster;
  const { name, namespace } = run.metadata;
  const { taskRef, taskSpec: embedded, serviceAccountName = "default" } = run.spec;
  rejectUnsupported([taskRef], ["resolver"]);
  const task = embedded ?? (await kube.find(tasks, { namespace, name: taskRef?.name ?? name }))?.spec;
  if (!task) throw new RunFailure("TaskRunResolutionFailed", `tasks.tekton.dev "${taskRef?.name}" not found`);
  const taskSpec = await resolveTask(run, task, { kube, namespace, toolsImage });

  const failure = (cause: string): RunFailure =>
    new RunFailure("PodCreationFailed", `failed to create task run pod "${name}": ${cause}. Maybe invalid TaskSpec`);
  if (!(await kube.find(serviceAccounts, { namespace, name: serviceAccountName }))) {
    throw failure(`translating TaskSpec to Pod: serviceaccounts "${serviceAccountName}" not found`);
  }
  await cluster.createChild(pods, run, podFor(run, taskSpec)).catch((error) => {
    // With 409 the Pod is there, and only the cache is behind.
    if (!hasStatus(error, 409)) throw hasStatus(error, 400, 403, 422) ? failure(error.message) : error;
  });
  return runStatus(run, unknown("Pending", "Pending"), { podName: podNameOf(run), taskSpec });
}

/** Deletes the Pod, and with it the logs, as Tekton does on a cancellation, a timeout or a failed pull. */
async function abandon(cluster: Cluster, run: TaskRun, { reason, message }: RunFailure): Promise<Status | undefined> {
  const podName = podNameOf(run);
  await cluster.kube.delete(pods, { namespace: run.metadata.namespace, name: podName });
  const steps = run.status?.steps?.map((step) => {
    if (step.terminated) return step;
    const { name, container } = step;
    const message = `Step ${name} terminated as pod ${podName} is terminated`;
    const terminated = { exitCode: 1, reason, message, finishedAt: timestamp() };
    return { name, container, terminated, terminationReason: reason };
  });
  return runStatus(run, unmet(reason, message), { steps });
}

function stateOf(pod: Pod, containers: ContainerStatus[]): State {
  const phase = pod.status?.phase;
  if (phase === "Succeeded")
    return { status: "True", reason: "Succeeded", message: "All Steps have completed executing" };
  if (phase === "Running") return unknown("Running", "Not all Steps in the Task have finished executing");
  if (phase === "Failed") {
    const failed = containers.find(({ state }) => state?.terminated?.exitCode);
    const { exitCode, reason, message } = failed?.state?.terminated ?? {};
    const cause = reason === "StartError" ? message : reason;
    return unmet("Failed", failed ? `"${failed.name}" exited with code ${exitCode}: ${cause}` : pod.status?.message);
  }
  for (const { name, state } of containers) {
    const { reason, message } = state?.waiting ?? {};
    if (reason === "CreateContainerConfigError") return unmet(reason, "Failed to create pod due to config error");
    if (reason === "ErrImagePull") {
      return unknown("PullImageFailed", `build step "${name}" is pending with reason ${JSON.stringify(message)}`);
    }
  }
  const mounting = conditionOf(pod, "PodReadyToStartContainers")?.status === "False";
  return unknown("Pending", mounting ? 'pod status "PodReadyToStartContainers":"False"; message: ""' : "Pending");
}

function stepOf(container: ContainerStatus): NonNullable<Status["steps"]>[number] {
  const { name, imageID, state } = container;
  const step = { name: stepName(container), container: name, imageID, ...state };
  if (!state?.terminated) return step;
  const { reason, message } = state.terminated;
  const terminated = { ...state.terminated, message: reason === "StartError" ? message : undefined };
  const { skipped, stepResults = [] } = reportOf(container);
  const results = stepResults.length > 0 ? stepResults.map((result) => ({ ...result, type: "string" })) : undefined;
  return { ...step, terminated, results, terminationReason: skipped ? "Skipped" : reason };
}

function reportOf({ state }: ContainerStatus): StepReport {
  const message = state?.terminated?.message;
  return message?.startsWith("{") ? JSON.parse(message) : {};
}

function stepName({ name }: ContainerStatus): string {
  return name.replace(/^step-/, "");
}
