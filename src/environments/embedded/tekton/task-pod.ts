import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { V1Container, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { Pod } from "../../../kube/core.ts";
import type { Draft } from "../../../kube/objects.ts";
import type { Step, TaskRun, TaskSpec, When, WorkspaceBinding } from "../../../kube/tekton.ts";
import { childName } from "../controllers/formats.ts";
import { NODE_NAME } from "../kubelet/kubelet.ts";
import { inherited, RunFailure, rejectUnsupported, unsupported } from "./runs.ts";
import { type ActionSources, withAction } from "./step-actions.ts";
import { missingParams, mistypedParams, paramVariables, substitute, type Variables } from "./variables.ts";

/** On a task's Pod. It holds a `StepPlan`, which real Tekton passes to its entrypoint as flags. */
export const PLAN_ANNOTATION = "stand-in.tekton.dev/plan";

export interface StepPlan {
  /** A result with a value takes it from a step's result. */
  results: { name: string; value?: string }[];
  steps: { script?: string; continueOnError?: boolean; when?: When[]; results?: string[] }[];
}

/** Where each of Tekton's own volumes is mounted. */
export const internalMounts = {
  "tekton-internal-workspace": "/workspace",
  "tekton-internal-home": "/tekton/home",
  "tekton-internal-results": "/tekton/results",
  "tekton-internal-steps": "/tekton/steps",
  "tekton-internal-scripts": "/tekton/scripts",
  "tekton-creds-init-home": "/tekton/creds",
} as const;

export function podNameOf(run: TaskRun): string {
  return childName(run.metadata.name, "-pod");
}

/** The task with every variable replaced and every step named. Throws if the run does not supply what it needs. */
export async function resolveTask(run: TaskRun, task: TaskSpec, sources: ActionSources): Promise<TaskSpec> {
  rejectUnsupported([task], ["sidecars"]);
  rejectUnsupported(task.steps, ["timeout"]);
  rejectUnsupported(
    task.steps.flatMap(({ when = [] }) => when),
    ["cel"],
  );
  const { params, workspaces = [] } = run.spec;
  const invalid = (problem: string): RunFailure => new RunFailure("TaskRunValidationFailed", `[User error] ${problem}`);
  const missing = missingParams(task.params, params).join(" ");
  if (missing) throw invalid(`missing values for these params which have no default values: [${missing}]`);
  const mistyped = mistypedParams(task.params, params).join(" ");
  if (mistyped) throw invalid(`param types don't match the user-specified type: [${mistyped}]`);
  const unbound = task.workspaces?.find(({ name, optional }) => !optional && !workspaces.some((w) => w.name === name));
  if (unbound) throw invalid(`declared workspace "${unbound.name}" is required but has not been bound`);

  // Params go first, so that one may hold a workspace's path, and so that a StepAction sees only its own.
  const withParams = substitute(task, paramVariables(task.params, params));
  const steps = await Promise.all(withParams.steps.map((step, index) => withAction(step, index, sources)));
  const whole = steps.map((step, index) => completeStep(step, index, withParams.stepTemplate));
  return substitute({ ...withParams, steps: whole }, placeVariables(run, withParams));
}

function completeStep(step: Step, index: number, template: Step = {}): Step {
  const name = step.name || `unnamed-${index}`;
  const paths: Variables = new Map();
  for (const { name: result, type = "string" } of step.results ?? []) {
    if (type !== "string") throw unsupported(`a step's result of the type "${type}"`);
    paths.set(`step.results.${result}.path`, `/tekton/steps/step-${name}/results/${result}`);
  }
  const env = [...(template.env ?? []), ...(step.env ?? [])];
  const volumeMounts = [...(template.volumeMounts ?? []), ...(step.volumeMounts ?? [])];
  return substitute({ ...template, ...step, env, volumeMounts, name }, paths);
}

export function podFor(run: TaskRun, task: TaskSpec): Draft<Pod> {
  const bindings = run.spec.workspaces ?? [];
  const volumes: V1Volume[] = [
    ...Object.keys(internalMounts).map((name) => ({ name, emptyDir: {} })),
    ...bindings.map(({ name, subPath: _, ...source }) => ({ ...source, name: volumeName(name) })),
    ...(task.volumes ?? []),
  ];
  // A workspace that some steps claim is hidden from the others.
  const claims = (step: Step, name: string): boolean => Boolean(step.workspaces?.some((used) => used.name === name));
  const mountsOf = (step: Step): V1VolumeMount[] => [
    ...Object.entries(internalMounts).map(([name, mountPath]) => ({ name, mountPath })),
    ...bindings
      .filter(({ name }) => claims(step, name) || !task.steps.some((other) => claims(other, name)))
      .map(({ name, subPath }) => ({ name: volumeName(name), mountPath: workspacePath(task, name), subPath })),
  ];
  const plan: StepPlan = {
    results: (task.results ?? []).map(({ name, value }) => ({ name, value })),
    steps: task.steps.map(({ script, onError, when, results }) => {
      return { script, continueOnError: onError === "continue", when, results: results?.map(({ name }) => name) };
    }),
  };
  const { labels, annotations } = inherited(run, {
    "tekton.dev/taskRun": run.metadata.name,
    "tekton.dev/taskRunUID": run.metadata.uid,
  });
  return {
    metadata: {
      name: podNameOf(run),
      labels,
      annotations: { ...annotations, [PLAN_ANNOTATION]: JSON.stringify(plan) },
    },
    spec: {
      ...run.spec.podTemplate,
      nodeName: NODE_NAME,
      restartPolicy: "Never",
      serviceAccountName: run.spec.serviceAccountName,
      volumes,
      containers: task.steps.map((step, index) => containerFor(step, index, mountsOf(step))),
    },
  };
}

function containerFor(step: Step, index: number, mounts: V1VolumeMount[]): V1Container {
  const { image, imagePullPolicy, args, env, envFrom, securityContext, workingDir } = step;
  // The last mount of a path wins.
  const byPath = new Map([...mounts, ...(step.volumeMounts ?? [])].map((mount) => [mount.mountPath, mount]));
  return {
    ...{ image, imagePullPolicy, args, env, envFrom, securityContext },
    name: `step-${step.name}`,
    command: step.script ? [`/tekton/scripts/script-${index}`] : step.command,
    workingDir: workingDir && posix.resolve("/workspace", workingDir),
    volumeMounts: [...byPath.values()],
  };
}

function placeVariables(run: TaskRun, task: TaskSpec): Variables {
  const { name, namespace = "", uid } = run.metadata;
  const variables: Variables = new Map([
    ["context.taskRun.name", name],
    ["context.taskRun.namespace", namespace],
    ["context.taskRun.uid", uid],
    ["credentials.path", internalMounts["tekton-creds-init-home"]],
  ]);
  const describe = (workspace: string, binding?: WorkspaceBinding): void => {
    variables
      .set(`workspaces.${workspace}.bound`, String(Boolean(binding)))
      .set(`workspaces.${workspace}.path`, binding ? workspacePath(task, workspace) : "")
      .set(`workspaces.${workspace}.volume`, binding ? volumeName(workspace) : "")
      .set(`workspaces.${workspace}.claim`, binding?.persistentVolumeClaim?.claimName ?? "");
  };
  for (const declared of task.workspaces ?? []) describe(declared.name);
  for (const binding of run.spec.workspaces ?? []) describe(binding.name, binding);
  for (const result of task.results ?? [])
    variables.set(`results.${result.name}.path`, `/tekton/results/${result.name}`);
  return variables;
}

function workspacePath(task: TaskSpec, name: string): string {
  return task.workspaces?.find((declared) => declared.name === name)?.mountPath ?? `/workspace/${name}`;
}

function volumeName(workspace: string): string {
  return `ws-${createHash("sha256").update(workspace).digest("hex").slice(0, 8)}`;
}
