import type { Draft } from "../../../kube/objects.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { PipelineRun, PipelineSpec, PipelineTask, TaskRun, WorkspaceBinding } from "../../../kube/tekton.ts";
import { childName } from "../controllers/formats.ts";
import { inherited, RunFailure, rejectUnsupported } from "./runs.ts";
import {
  missingParams,
  mistypedParams,
  paramVariables,
  referencesIn,
  substitute,
  type Variables,
} from "./variables.ts";

export const PIPELINE_TASK_LABEL = "tekton.dev/pipelineTask";

export function pipelineName(run: PipelineRun): string {
  return run.spec.pipelineRef?.name ?? run.metadata.name;
}

/** Throws what Tekton finds wrong with a run only once it has been admitted. */
export function checkRun(run: PipelineRun, spec: PipelineSpec): void {
  rejectUnsupported(
    [spec, run.spec, ...spec.tasks],
    ["finally", "when", "matrix", "retries", "onError", "taskRunSpecs"],
  );
  rejectUnsupported([{ "timeouts.tasks": run.spec.timeouts?.tasks }], ["timeouts.tasks"]);
  rejectUnsupported(run.spec.workspaces ?? [], ["volumeClaimTemplate", "csi"]);
  const subject = `[User error] PipelineRun ${keyOf(run.metadata)}`;
  const pipeline = `Pipeline ${run.metadata.namespace}/${pipelineName(run)}`;

  const missing = missingParams(spec.params, run.spec.params).join(" ");
  if (missing) {
    const message = `${subject} is missing some parameters required by ${pipeline}: pipelineRun missing parameters: [${missing}]`;
    throw new RunFailure("ParameterMissing", message);
  }
  const mistyped = mistypedParams(spec.params, run.spec.params).join(" ");
  if (mistyped) {
    const message = `${subject} parameters have mismatching types with ${pipeline}'s parameters: parameters have inconsistent types : [${mistyped}]`;
    throw new RunFailure("ParameterTypeMismatch", message);
  }
  const unbound = spec.workspaces?.find(({ name, optional }) => !optional && !bindingOf(run, name));
  if (unbound) {
    const message = `${subject} doesn't bind ${pipeline}'s Workspaces correctly: pipeline requires workspace with name "${unbound.name}" be provided by pipelinerun`;
    throw new RunFailure("InvalidWorkspaceBindings", message);
  }
}

/** The tasks that must succeed first: those named in `runAfter`, and those whose results are used. */
export function dependenciesOf(task: PipelineTask): string[] {
  return [...(task.runAfter ?? []), ...resultsUsedBy(task).map((name) => name.split(".")[1] ?? "")];
}

export function pipelineVariables(run: PipelineRun, spec: PipelineSpec, taskRuns: TaskRun[]): Variables {
  const { name, namespace = "", uid } = run.metadata;
  const results = taskRuns.flatMap(({ metadata, status }) =>
    (status?.results ?? []).map(({ name, value }): [string, string] => {
      return [`tasks.${metadata.labels?.[PIPELINE_TASK_LABEL]}.results.${name}`, value];
    }),
  );
  return new Map([
    ...paramVariables(spec.params, run.spec.params),
    ...results,
    ["context.pipeline.name", pipelineName(run)],
    ["context.pipelineRun.name", name],
    ["context.pipelineRun.namespace", namespace],
    ["context.pipelineRun.uid", uid],
  ]);
}

export function taskRunFor(run: PipelineRun, task: PipelineTask, variables: Variables): Draft<TaskRun> {
  const absent = resultsUsedBy(task).find((name) => !variables.has(name));
  if (absent)
    throw new RunFailure("InvalidTaskResultReference", `task "${task.name}" uses $(${absent}), which was not written`);

  // An embedded task sees the pipeline's params, except where it is given one of the same name.
  const propagated = new Map(variables);
  for (const { name } of task.params ?? []) propagated.delete(`params.${name}`);
  const labels = {
    "tekton.dev/memberOf": "tasks",
    "tekton.dev/pipeline": pipelineName(run),
    "tekton.dev/pipelineRun": run.metadata.name,
    "tekton.dev/pipelineRunUID": run.metadata.uid,
    [PIPELINE_TASK_LABEL]: task.name,
  };
  return {
    metadata: { name: childName(run.metadata.name, `-${task.name}`), ...inherited(run, labels) },
    spec: {
      ...run.spec.taskRunTemplate,
      taskRef: task.taskRef,
      taskSpec: substitute(task.taskSpec, propagated),
      params: substitute(task.params, variables),
      workspaces: substitute(workspacesFor(run, task), variables),
      // The PipelineRun's own timeout ends its tasks.
      timeout: task.timeout ?? "0s",
    },
  };
}

function workspacesFor(run: PipelineRun, task: PipelineTask): WorkspaceBinding[] {
  const listed = task.workspaces ?? [];
  const used = referencesIn(task.taskSpec).flatMap((name) => /^workspaces\.(.+)\.\w+$/.exec(name)?.[1] ?? []);
  const propagated = [...new Set(used)].filter((name) => !listed.some((other) => other.name === name));
  return [...listed, ...propagated.map((name) => ({ name, workspace: name, subPath: undefined }))].flatMap((wanted) => {
    const binding = bindingOf(run, wanted.workspace ?? wanted.name);
    const subPath = [binding?.subPath, wanted.subPath].filter(Boolean).join("/") || undefined;
    return binding ? [{ ...binding, name: wanted.name, subPath }] : [];
  });
}

function bindingOf(run: PipelineRun, name: string): WorkspaceBinding | undefined {
  return run.spec.workspaces?.find((binding) => binding.name === name);
}

function resultsUsedBy(task: PipelineTask): string[] {
  return referencesIn(task).filter((name) => /^tasks\.[^.]+\.results\./.test(name));
}
