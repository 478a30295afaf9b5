import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { type FunctionObject, functions } from "../../contract/function-api.ts";
import { watchUntil } from "../../kube/informer.ts";
import { type Condition, conditionOf, type ObjectRef } from "../../kube/objects.ts";
import { type PipelineRun, pipelineRuns } from "../../kube/tekton.ts";
import { type Cluster, causeOf, stateOf } from "./cluster.ts";
import type { Session } from "./session.ts";
import { type WaitOptions, wait } from "./wait.ts";

export interface FunctionWaitOptions extends WaitOptions {
  /** Waits through failures, for a Function that is expected to heal. */
  recovering?: boolean | undefined;
}

export interface ConditionWanted extends FunctionWaitOptions {
  /** `True` by default. */
  status?: Condition["status"] | undefined;
  reason?: string | RegExp | undefined;
  message?: RegExp | undefined;
}

const FAILURE_REASON = /Failed|NotFound|Invalid/;
/** An operator's first retries come within this time, so a failure that outlasts it will stay. */
const FINAL_AFTER_MS = 6_000;

/** The condition, if it speaks of the Function's current spec. */
export function currentCondition(object: FunctionObject, type: string): Condition | undefined {
  const condition = conditionOf(object, type);
  const observed = condition?.observedGeneration ?? object.status?.observedGeneration;
  return observed === object.metadata.generation ? condition : undefined;
}

/** One Function in the cluster. */
export class FunctionResource {
  readonly ref: ObjectRef;
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(session: Session, cluster: Cluster, ref: ObjectRef) {
    this.ref = ref;
    this.#session = session;
    this.#cluster = cluster;
  }

  /** Fails the scenario if it does not exist. */
  read(): Promise<FunctionObject> {
    return this.#cluster.get(functions, this.ref);
  }

  /** A JSON merge patch. */
  patch(patch: object): Promise<FunctionObject> {
    return this.#cluster.patch(functions, this.ref, patch);
  }

  /** Asks for the deletion. `gone` waits for it. */
  delete(): Promise<void> {
    return this.#cluster.delete(functions, this.ref);
  }

  gone(options: WaitOptions = {}): Promise<void> {
    return this.#cluster.gone(functions, this.ref, options);
  }

  /** Waits for a condition at the current generation. */
  reaches(type: string, wanted: ConditionWanted = {}): Promise<FunctionObject> {
    const { status = "True", reason, message } = wanted;
    const test = (object: FunctionObject): boolean => {
      const condition = currentCondition(object, type);
      const fits = (text: string | undefined, pattern: string | RegExp | undefined): boolean =>
        pattern instanceof RegExp ? pattern.test(text ?? "") : pattern === undefined || text === pattern;
      return condition?.status === status && fits(condition.reason, reason) && fits(condition.message, message);
    };
    const details = [reason && `reason ${reason}`, message && `a message matching ${message}`].filter(Boolean);
    return this.until(
      `reach ${type}=${status}${details.length > 0 ? ` with ${details.join(" and ")}` : ""}`,
      test,
      wanted,
    );
  }

  /** Waits until it passes the test, or shows a failure that stays. `wanted` completes "Function hello did not ...". */
  async until(
    wanted: string,
    test: (object: FunctionObject) => unknown,
    options: FunctionWaitOptions = {},
  ): Promise<FunctionObject> {
    const { kube, run } = this.#session;
    let last: FunctionObject | undefined;
    let failing: NodeJS.Timeout | undefined;
    const description = {
      headline: () => `Function ${this.ref.name} did not ${wanted}${causeOf(last)}`,
      // A failure in the status may come before its build has ended, and says enough.
      cause: () => (last && !showsFailure(last) ? failedBuild(last, this.#cluster.history(pipelineRuns)) : undefined),
      wanted,
      seen: () => stateOf(last),
      silenceSeconds: options.silenceSeconds,
    };
    return wait(this.#session, description, (signal, giveUp) => {
      const check = (object: FunctionObject | undefined): FunctionObject | undefined => {
        last = object;
        if (object && test(object)) return object;
        if (object && !options.recovering && showsFailure(object)) {
          failing ??= setTimeout(() => giveUp("the failure stayed"), FINAL_AFTER_MS * run.patience);
        } else {
          clearTimeout(failing);
          failing = undefined;
        }
        return undefined;
      };
      return watchUntil(kube, functions, this.ref, check, signal);
    }).finally(() => clearTimeout(failing));
  }
}

/** How the first of the Function's builds to fail ended. An operator that builds again at once may never say. */
export function failedBuild(
  { metadata, status }: FunctionObject,
  builds: { object: PipelineRun }[],
): string | undefined {
  const failure = builds
    .map(({ object }) => object)
    .filter((run) => run.metadata.namespace === metadata.namespace)
    .filter((run) => run.metadata.labels?.[FUNCTION_NAME_LABEL] === (status?.name || metadata.name))
    .map((run) => conditionOf(run, "Succeeded"))
    .find((condition) => condition?.status === "False");
  return failure && `its build ended with the reason ${failure.reason}`;
}

function showsFailure(object: FunctionObject): boolean {
  return (object.status?.conditions ?? []).some(
    ({ type, status, reason = "" }) =>
      status === "False" && FAILURE_REASON.test(reason) && currentCondition(object, type),
  );
}
