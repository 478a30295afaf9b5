import type { KubeObject } from "../../../kube/objects.ts";
import {
  type Param,
  type ParamSpec,
  type PipelineRun,
  type PipelineSpec,
  pipelineRuns,
  pipelines,
  type Step,
  stepActions,
  type TaskRun,
  type TaskSpec,
  taskRuns,
  tasks,
  type WorkspaceBinding,
} from "../../../kube/tekton.ts";
import { goDuration } from "../../../util/go-formats.ts";
import { type Admission, admission, refuse } from "../controllers/admission.ts";
import { sameJson } from "../controllers/cluster.ts";
import { dependenciesOf } from "./pipeline-plan.ts";
import { succeeded } from "./runs.ts";
import { referencesIn } from "./variables.ts";

const RUN_STATUSES = ["Cancelled", "CancelledRunFinally", "StoppedRunFinally", "PipelineRunPending"];
// In tekton.dev/v1. Templates that were written for v1beta1 have podTemplate, serviceAccountName or timeout here.
const RUN_FIELDS = [
  ...["pipelineRef", "pipelineSpec", "params", "status", "timeouts"],
  ...["taskRunTemplate", "workspaces", "taskRunSpecs", "managedBy"],
];
const VOLUME_SOURCES = [
  "configMap",
  "emptyDir",
  "persistentVolumeClaim",
  "secret",
  "volumeClaimTemplate",
  "projected",
  "csi",
];

/** The defaults and refusals of Tekton's webhook that a client of pipelines meets. */
export const tektonAdmissions: Admission[] = [
  admission(pipelineRuns, admitPipelineRun),
  admission(taskRuns, admitTaskRun),
  admission(pipelines, ({ spec }) => {
    admitPipeline(spec, "spec");
    checkParamsDeclared(spec);
  }),
  admission(tasks, ({ spec }) => admitTask(spec, "spec")),
  admission(stepActions, ({ spec }) => {
    if (!spec.image) refuse("missing field(s)", "spec.Image");
    if (spec.script && spec.command?.length) refuse("script cannot be used with command", "spec.script");
    if (referencesIn(spec.script).some((name) => name.startsWith("params."))) {
      refuse("param substitution in scripts is not allowed.", "spec.script");
    }
    admitDeclarations(spec.params);
  }),
];

function admitPipelineRun(run: PipelineRun, old: PipelineRun | undefined): void {
  const { spec } = run;
  const unknown = Object.keys(spec).find((field) => !RUN_FIELDS.includes(field));
  if (unknown) refuse(`unknown field "${unknown}"`, "spec");
  spec.taskRunTemplate = { ...spec.taskRunTemplate };
  spec.taskRunTemplate.serviceAccountName ||= "default";
  spec.timeouts = { pipeline: "1h0m0s", ...spec.timeouts };
  checkName(run);
  checkDuration(spec.timeouts.pipeline, "spec.timeouts.pipeline");
  exactlyOne(spec, ["pipelineRef", "pipelineSpec"], "spec");
  admitInputs(spec);
  if (spec.pipelineSpec) admitPipeline(spec.pipelineSpec, "spec.pipelineSpec");
  if (spec.status && !RUN_STATUSES.includes(spec.status)) {
    refuse(`invalid value: ${spec.status} should be one of ${RUN_STATUSES.join(", ")}`, "spec.status");
  }

  if (!old || sameJson(old.spec, spec)) return;
  if (succeeded(old) !== undefined) {
    refuse("invalid value: Once the PipelineRun is complete, no updates are allowed", "spec");
  }
  if (!sameJson({ ...old.spec, status: "" }, { ...spec, status: "" })) {
    refuse("invalid value: Once the PipelineRun has started, only status updates are allowed", "spec");
  }
  if (spec.status === "PipelineRunPending" && old.status?.startTime) {
    refuse("invalid value: PipelineRun cannot be Pending after it is started", "spec.status");
  }
}

function admitTaskRun(run: TaskRun): void {
  const { spec } = run;
  spec.serviceAccountName ||= "default";
  spec.timeout ??= "1h0m0s";
  checkName(run);
  checkDuration(spec.timeout, "spec.timeout");
  exactlyOne(spec, ["taskRef", "taskSpec"], "spec");
  admitInputs(spec);
  if (spec.taskSpec) admitTask(spec.taskSpec, "spec.taskSpec");
}

function admitInputs({ params = [], workspaces = [] }: { params?: Param[]; workspaces?: WorkspaceBinding[] }): void {
  admitParams(params, "spec.params");
  for (const [index, binding] of workspaces.entries()) {
    const path = `spec.workspaces[${index}]`;
    exactlyOne(binding, VOLUME_SOURCES, path);
    if (binding.secret && !binding.secret.secretName) refuse("missing field(s)", `${path}.secret.secretName`);
  }
}

function admitParams(params: Param[], path: string): void {
  checkUnique(params, path);
  for (const param of params) {
    if (param.value === undefined || param.value === null) refuse("missing field(s)", `${path}[${param.name}].value`);
    if (typeof param.value !== "object") param.value = String(param.value);
  }
}

function admitPipeline(spec: PipelineSpec, path: string): void {
  if (!spec.tasks?.length) refuse("expected at least one, got none", `${path}.tasks`);
  checkUnique(spec.tasks, `${path}.tasks`);
  admitDeclarations(spec.params);
  for (const [index, task] of spec.tasks.entries()) {
    const at = `${path}.tasks[${index}]`;
    exactlyOne(task, ["taskRef", "taskSpec"], at);
    admitParams(task.params ?? [], `${at}.params`);
    if (task.taskSpec) admitTask(task.taskSpec, `${at}.taskSpec`);
  }
  // Whatever is left once nothing more can start depends on itself, or on a task that is not there.
  let waiting = spec.tasks;
  const started = new Set<string>();
  while (waiting.length > 0) {
    const next = waiting.find((task) => dependenciesOf(task).every((name) => started.has(name)));
    if (!next)
      refuse(`invalid value: task ${waiting[0]?.name} depends on itself or on an absent task`, `${path}.tasks`);
    started.add(next.name);
    waiting = waiting.filter((task) => task !== next);
  }
}

function checkParamsDeclared(spec: PipelineSpec): void {
  for (const [index, task] of spec.tasks.entries()) {
    for (const reference of referencesIn(task.params)) {
      const name = /^params\.([^.[]+)/.exec(reference)?.[1];
      if (!name || spec.params?.some((declared) => declared.name === name)) continue;
      refuse(`non-existent variable in "$(${reference})"`, `spec.tasks[${index}].params`);
    }
  }
}

function admitTask(spec: TaskSpec, path: string): void {
  if (!spec.steps?.length) refuse("missing field(s)", `${path}.steps`);
  admitDeclarations(spec.params);
  for (const [index, step] of spec.steps.entries()) {
    const at = `${path}.steps[${index}]`;
    if (!step.image && !spec.stepTemplate?.image && !step.ref) refuse("missing field(s)", `${at}.Image`);
    admitReference(step, at);
    for (const [place, when] of (step.when ?? []).entries()) {
      if ("cel" in when) continue;
      if (when.operator !== "in" && when.operator !== "notin") {
        refuse(
          `invalid value: operator "${when.operator ?? ""}" is not recognized. valid operators: in,notin`,
          `${at}.when[${place}]`,
        );
      }
      if (!when.values?.length) refuse("invalid value: expecting non-empty values field", `${at}.when[${place}]`);
    }
    if (step.script && step.command?.length) refuse("script cannot be used with command", `${at}.script`);
    // A step is not quite a container: in tekton.dev/v1 this field is computeResources.
    if (step.resources) refuse('unknown field "resources"', at);
  }
}

function admitReference(step: Step, path: string): void {
  if (!step.ref) {
    if (step.params?.length) refuse("params cannot be used without Ref", `${path}.params`);
    return;
  }
  for (const field of ["image", "command", "args", "script", "workingDir", "env", "volumeMounts", "results"] as const) {
    if (step[field]?.length) refuse(`${field} cannot be used with Ref`, `${path}.${field}`);
  }
  admitParams(step.params ?? [], `${path}.params`);
}

function admitDeclarations(declared: ParamSpec[] = []): void {
  for (const spec of declared) {
    if (spec.default !== undefined && typeof spec.default !== "object") spec.default = String(spec.default);
    spec.type ??= Array.isArray(spec.default) ? "array" : "string";
  }
}

function checkName({ metadata }: KubeObject): void {
  if (metadata.name?.length > 63)
    refuse("Invalid resource name: length must be no more than 63 characters", "metadata.name");
}

function checkDuration(text: string | undefined, path: string): void {
  if (goDuration(String(text)) === undefined) refuse(`invalid duration "${text}"`, path);
}

function checkUnique(items: { name: string }[], path: string): void {
  const repeated = items.find(({ name }, index) => items.findIndex((other) => other.name === name) < index);
  if (repeated) refuse("expected exactly one, got both", `${path}[${repeated.name}].name`);
}

function exactlyOne(object: object, fields: string[], path: string): void {
  const count = fields.filter((field) => Reflect.get(object, field)).length;
  const paths = fields.map((field) => `${path}.${field}`).join(", ");
  if (count !== 1) refuse(`expected exactly one, got ${count === 0 ? "neither" : "both"}`, paths);
}
