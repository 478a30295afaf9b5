import { currentCondition, type FunctionObject, functions } from "../../contract/function-api.ts";
import { watchUntil } from "../../kube/informer.ts";
import type { Condition, ObjectRef } from "../../kube/objects.ts";
import { briefly, causeOf, conditionsOf, stateOf, unmetCondition } from "../engine/object-state.ts";
import { FINAL_SECONDS } from "../engine/rest.ts";
import type { Session } from "../engine/session.ts";
import { type Wait, type WaitOptions, wait } from "../engine/wait.ts";
import type { Cluster } from "./cluster.ts";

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
const REPEATS = 3;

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
    // That a condition is true needs no explanation from the others. That it is not may well.
    const telling = (object: FunctionObject): Condition | undefined => {
      const own = currentCondition(object, type);
      if (own?.status === "True") return own;
      return failureOf(object) ?? (own?.status === "False" && type !== "Ready" ? own : unmetCondition(object)) ?? own;
    };
    const isPlain = status === "True" && !wanted.recovering && wanted.silenceSeconds === undefined;
    return this.#wait(
      `reach ${type}=${status}${details.length > 0 ? ` with ${details.join(" and ")}` : ""}`,
      test,
      { ...wanted, needsRunning: isPlain ? this.ref.name : undefined },
      telling,
    );
  }

  /** Waits until it passes the test, or shows a failure that stays. `wanted` completes "Function hello did not ...". */
  async until(
    wanted: string,
    test: (object: FunctionObject) => unknown,
    options: FunctionWaitOptions = {},
  ): Promise<FunctionObject> {
    return this.#wait(wanted, test, options, (object) => failureOf(object) ?? unmetCondition(object));
  }

  /** `telling` picks the condition that says best why the wait failed. */
  #wait(
    wanted: string,
    test: (object: FunctionObject) => unknown,
    options: FunctionWaitOptions & Pick<Wait, "needsRunning">,
    telling: (object: FunctionObject) => Condition | undefined,
  ): Promise<FunctionObject> {
    const { kube, run, record, activity } = this.#session;
    let last: FunctionObject | undefined;
    let failure: { since: number; times: number; object: FunctionObject } | undefined;
    // An operator that starts each pass afresh may show nothing of its failure at the moment of giving up.
    const shown = (): FunctionObject | undefined => (last && failure ? failure.object : last);
    const condition = (): Condition | undefined => last && telling(shown() ?? last);
    const description: Wait = {
      headline: () => `Function ${this.ref.name} did not ${wanted}${causeOf(shown(), condition())}`,
      cause: () => {
        const found = condition();
        return found ? briefly(found) : conditionsOf(last);
      },
      quote: () => {
        const failed = last && failureOf(shown() ?? last);
        return failed?.message ? briefly(failed) : undefined;
      },
      wanted,
      seen: () => stateOf(shown()),
      silenceSeconds: options.silenceSeconds,
      needsRunning: options.needsRunning,
      // An operator has time to get over a passing failure, such as a conflict. A pass that is under way is waited for.
      hopeless: () => {
        if (!failure || Date.now() - failure.since < FINAL_SECONDS * 1000 * run.patience) return undefined;
        if (!last || !failureOf(last) || activity.hasBuilds()) return undefined;
        if (failure.times >= REPEATS) return "the failure came again and again";
        return activity.isCliRunning() ? undefined : "the failure stayed";
      },
    };
    const check = (object: FunctionObject | undefined): FunctionObject | undefined => {
      if (object?.metadata.generation !== last?.metadata.generation) failure = undefined;
      last = object;
      if (object && test(object)) return object;
      if (!object || currentCondition(object, "Ready")?.status === "True") failure = undefined;
      else if (!options.recovering && failureOf(object)) {
        failure = { since: failure?.since ?? Date.now(), times: (failure?.times ?? 0) + 1, object };
      }
      return undefined;
    };
    return wait(this.#session, description, async (signal) => {
      const found = await watchUntil(kube, functions, this.ref, check, signal);
      // The record has a watch of its own. What is accepted here must not reach it after the next step, as if it were news.
      const isRecorded = ({ object }: { object: FunctionObject }): boolean =>
        Number(object.metadata.resourceVersion) >= Number(found.metadata.resourceVersion);
      await record.until(() => record.changes(functions).find(isRecorded), signal);
      return found;
    });
  }
}

function failureOf(object: FunctionObject): Condition | undefined {
  const failures = (object.status?.conditions ?? []).filter(
    ({ type, status, reason = "" }) =>
      status === "False" && FAILURE_REASON.test(reason) && currentCondition(object, type),
  );
  return failures.find(({ type }) => type !== "Ready") ?? failures[0];
}
