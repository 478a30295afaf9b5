import type { KubeClient } from "../../../kube/client.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { type PipelineRun, taskRuns } from "../../../kube/tekton.ts";
import { isDigest } from "../../../oci/reference.ts";
import { unlessUnavailable } from "../cluster/tolerate.ts";

export function stateOf(run: PipelineRun): "running" | "succeeded" | "failed" {
  const status = conditionOf(run, "Succeeded")?.status;
  return status === "True" ? "succeeded" : status === "False" ? "failed" : "running";
}

/** The digest that a finished run pushed. For one that failed, throws with the step and its cause. */
export async function digestOfRun(kube: KubeClient, run: PipelineRun): Promise<string> {
  const { name } = run.metadata;
  if (stateOf(run) === "failed") {
    throw new Error(
      `function pipeline run has failed with message: ${await causeOfFailure(kube, run)} (PipelineRun ${name})`,
    );
  }
  const digest = run.status?.results?.find((result) => result.name === "digest")?.value.trim();
  if (!isDigest(digest)) throw new Error(`the PipelineRun ${name} succeeded, but reports no image digest`);
  return digest;
}

// A failed PipelineRun's own message only counts tasks.
async function causeOfFailure(kube: KubeClient, run: PipelineRun): Promise<string> {
  const { reason, message = "" } = conditionOf(run, "Succeeded") ?? {};
  const name = reason === "Failed" ? run.status?.childReferences?.[0]?.name : undefined;
  const task = name
    ? await unlessUnavailable(kube.get(taskRuns, { namespace: run.metadata.namespace, name }))
    : undefined;
  if (!task) return `${reason}: ${message}`;

  const step = task.status?.steps?.find(({ terminated }) => terminated?.exitCode);
  const reported = task.status?.results?.find((result) => result.name === "error")?.value;
  if (reported) return `step "${step?.name ?? "unknown"}": ${reported}`;
  const condition = conditionOf(task, "Succeeded");
  const hint = /ImagePull/.test(condition?.reason ?? "") ? "; FUNC_REF_BUILDER_IMAGE can name a mirror" : "";
  return `${condition?.reason}: ${condition?.message}${hint}`;
}
