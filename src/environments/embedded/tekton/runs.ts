import { conditionOf, type KubeObject, timestamp } from "../../../kube/objects.ts";
import type { PipelineRun, TaskRun } from "../../../kube/tekton.ts";
import { goDuration } from "../../../util/go-formats.ts";
import { conditionsOf, type State } from "../controllers/conditions.ts";
import { Unsupported } from "../refusal.ts";

type Run = PipelineRun | TaskRun;

/** Ends a run for good. */
export class RunFailure extends Error {
  readonly reason: string;

  constructor(reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** Undefined while the run goes on. */
export function succeeded(run: Run | undefined): boolean | undefined {
  const status = conditionOf(run, "Succeeded")?.status ?? "Unknown";
  return status === "Unknown" ? undefined : status === "True";
}

/** A started run's status, in this state. */
export function runStatus<T extends Run>(run: T, state: State, fields: T["status"] = {}): T["status"] {
  return {
    ...run.status,
    ...fields,
    startTime: run.status?.startTime ?? timestamp(),
    completionTime: state.status === "Unknown" ? undefined : timestamp(),
    conditions: conditionsOf(run.status?.conditions, { Succeeded: state }),
  };
}

/** Milliseconds until the timeout. A timeout of zero means none. */
export function timeLeft(run: Run, timeout = "1h"): number {
  const started = run.status?.startTime ? Date.parse(run.status.startTime) : Date.now();
  return started + (goDuration(timeout) || Number.POSITIVE_INFINITY) - Date.now();
}

/** Fails a run that asks for something that the stand-in would otherwise ignore. */
export function rejectUnsupported(parts: (object | undefined)[], fields: string[]): void {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  const field = fields.find((name) => parts.some((part) => part && isSet(Reflect.get(part, name))));
  if (field) throw unsupported(`"${field}"`);
}

export function unsupported(what: string): RunFailure {
  const cause = new Unsupported("Tekton", what);
  return new RunFailure("UnsupportedByStandIn", cause.message, { cause });
}

/** What a child takes over from its parent. */
export function inherited({ metadata }: KubeObject, labels: Record<string, string>): Partial<KubeObject["metadata"]> {
  const { "kubectl.kubernetes.io/last-applied-configuration": _, ...annotations } = metadata.annotations ?? {};
  return { annotations, labels: { "app.kubernetes.io/managed-by": "tekton-pipelines", ...metadata.labels, ...labels } };
}
