import type { V1Container, V1SecretVolumeSource, V1Volume } from "@kubernetes/client-node";
import type { ContainerState } from "./core.ts";
import { type Condition, type KubeObject, resource } from "./objects.ts";

export type ParamValue = string | string[];

export interface Param {
  name: string;
  value: ParamValue;
}

export interface ParamSpec {
  name: string;
  type?: "string" | "array";
  default?: ParamValue;
}

export interface Step extends Partial<V1Container> {
  script?: string;
  onError?: string;
  workspaces?: { name: string }[];
  /** The step runs only if all of these hold. */
  when?: When[];
  /** A StepAction, which gets `params`. */
  ref?: { name?: string; resolver?: string; params?: Param[] };
  params?: Param[];
  results?: { name: string; type?: string }[];
}

export interface When {
  input?: string;
  operator?: string;
  values?: string[];
}

export interface StepActionSpec extends Omit<Step, "name" | "onError" | "workspaces" | "when" | "ref" | "params"> {
  params?: ParamSpec[];
}

export interface WorkspaceDeclaration {
  name: string;
  optional?: boolean;
  mountPath?: string;
}

export interface TaskSpec {
  params?: ParamSpec[];
  workspaces?: WorkspaceDeclaration[];
  results?: { name: string; type?: string; value?: string }[];
  volumes?: V1Volume[];
  stepTemplate?: Step;
  steps: Step[];
}

export interface PipelineTask {
  name: string;
  taskSpec?: TaskSpec;
  taskRef?: { name: string; kind?: string };
  params?: Param[];
  workspaces?: { name: string; workspace?: string; subPath?: string }[];
  runAfter?: string[];
  timeout?: string;
}

export interface PipelineSpec {
  params?: ParamSpec[];
  workspaces?: WorkspaceDeclaration[];
  results?: { name: string; value: string }[];
  tasks: PipelineTask[];
}

export interface WorkspaceBinding {
  name: string;
  subPath?: string;
  emptyDir?: object;
  secret?: V1SecretVolumeSource;
  configMap?: { name: string };
  persistentVolumeClaim?: { claimName: string };
}

interface RunStatus {
  conditions?: Condition[];
  startTime?: string;
  completionTime?: string;
  results?: { name: string; type?: string; value: string }[];
}

export interface Pipeline extends KubeObject {
  spec: PipelineSpec;
}

export interface Task extends KubeObject {
  spec: TaskSpec;
}

export interface StepAction extends KubeObject {
  spec: StepActionSpec;
}

export interface PipelineRun extends KubeObject {
  spec: {
    pipelineRef?: { name: string };
    pipelineSpec?: PipelineSpec;
    params?: Param[];
    workspaces?: WorkspaceBinding[];
    taskRunTemplate?: { serviceAccountName?: string; podTemplate?: Record<string, unknown> };
    timeouts?: { pipeline?: string; tasks?: string };
    status?: string;
  };
  status?: RunStatus & {
    pipelineSpec?: PipelineSpec;
    skippedTasks?: { name: string; reason: string }[];
    childReferences?: { apiVersion: string; kind: string; name: string; pipelineTaskName: string }[];
  };
}

export interface TaskRun extends KubeObject {
  spec: {
    taskRef?: { name: string; kind?: string };
    taskSpec?: TaskSpec;
    params?: Param[];
    workspaces?: WorkspaceBinding[];
    serviceAccountName?: string;
    podTemplate?: Record<string, unknown>;
    timeout?: string;
    status?: string;
    statusMessage?: string;
  };
  status?: RunStatus & {
    podName?: string;
    taskSpec?: TaskSpec;
    steps?: ({
      name: string;
      container: string;
      imageID?: string;
      terminationReason?: string;
      results?: RunStatus["results"];
    } & ContainerState)[];
  };
}

const TEKTON = "tekton.dev/v1";

export const pipelines = resource<Pipeline>(TEKTON, "Pipeline", "pipelines");
export const tasks = resource<Task>(TEKTON, "Task", "tasks");
export const stepActions = resource<StepAction>("tekton.dev/v1beta1", "StepAction", "stepactions");
export const pipelineRuns = resource<PipelineRun>(TEKTON, "PipelineRun", "pipelineruns");
export const taskRuns = resource<TaskRun>(TEKTON, "TaskRun", "taskruns");
