import { setTimeout as delay } from "node:timers/promises";
import { countBy } from "es-toolkit";
import type { Failure } from "../../contract/failure.ts";
import { functions } from "../../contract/function-api.ts";
import type { ApiRequest } from "../../environments/services.ts";
import type { Entry } from "../../record/entries.ts";
import { summaries } from "../../record/lines.ts";
import { isDebugged } from "../../subjects/patience.ts";
import { isWork } from "../engine/activity.ts";
import { REACTION_SECONDS, REQUEUE_SECONDS, RestWatch } from "../engine/rest.ts";
import type { Session } from "../engine/session.ts";
import { explain, unlessAborted, type WaitOptions, wait } from "../engine/wait.ts";
import { matches } from "./gateway.ts";

const SETTLE_SECONDS = 30;
/** A starved machine asks for a longer rest. A doubling back-off needs up to this many times the extra to reach it. */
const BACK_OFF_FACTOR = 4;
/** A back-off that doubles from 5 ms has made a pause long before it has written one Function's status this often. */
const HOT_LOOP_WRITES = 100;
const LOOK_MS = 250;

/** A scenario's view of its record: what the subjects did, and waits for what the other fixtures do not cover. */
export class TimelineFixture {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Adds a line of the scenario's own to the report. */
  step(summary: string): void {
    this.#session.record.step(summary);
  }

  /** The subjects' API requests so far that have these fields. Needs `env:audit-log`. */
  async apiRequests(filter: Partial<ApiRequest> = {}): Promise<ApiRequest[]> {
    await this.#session.flush();
    return this.#session.record.from("api").filter((request) => !request.fault && matches(request, filter));
  }

  /** The subjects' writes, clones and pushes since a time from `Date.now()`, a line each. */
  async workSince(time: number): Promise<string[]> {
    await this.#session.flush();
    return summaries(this.#work(time));
  }

  /** Waits for an entry of the record, past or future. `wanted` completes "Did not see ...". */
  sees(wanted: string, test: (entry: Entry) => unknown, options: WaitOptions = {}): Promise<Entry> {
    const { record } = this.#session;
    return this.waitFor(wanted, (signal) => record.until(() => record.entries.find(test), signal), options);
  }

  /** Gives any promise the deadline and the explanation of a wait. `wanted` completes "Did not see ...". */
  waitFor<T>(wanted: string, run: (signal: AbortSignal) => Promise<T>, options: WaitOptions = {}): Promise<T> {
    const description = {
      headline: () => `Did not see ${wanted}.`,
      wanted,
      seen: () => "it did not happen",
      cause: () => "absent",
      outlastsRest: true,
      ...options,
    };
    return wait(this.#session, description, (signal) => unlessAborted(signal, () => run(signal)));
  }

  /**
   * Waits until the subjects are at rest, and fails if they never are. Call it before asserting that something did not
   * happen. Where an operator has a Function, it also waits out a second pass. With `seconds`, it asks for a rest of
   * just that length instead. On a starved machine it watches for longer.
   */
  async settled(seconds?: number): Promise<void> {
    const { record, signal } = this.#session;
    await this.#rest(seconds ?? REACTION_SECONDS);
    if (seconds !== undefined || !record.changes(functions).some(({ object }) => object.status)) return;
    await delay(REQUEUE_SECONDS * 1000 - REACTION_SECONDS * 1000, undefined, { signal }).catch(() =>
      signal.throwIfAborted(),
    );
    await this.#rest(REACTION_SECONDS);
  }

  async #rest(seconds: number): Promise<void> {
    const { signal, run, activity } = this.#session;
    const watch = new RestWatch(this.#session);
    const start = Date.now();
    let since = start;
    for (;;) {
      await this.#session.flush();
      const remaining = watch.remainingMs(seconds);
      if (remaining === 0) {
        if (seconds >= REACTION_SECONDS) activity.last.rest = Date.now();
        return;
      }
      const isUnderWay = watch.isUnderWay();
      // One build may take as long as the scenario's own deadline allows. One after another is no way to rest.
      if (activity.isBuilding() && activity.buildsSince(start) <= 1) since = Date.now();
      // The time that it takes to be sure does not count against a subject.
      const busyUntil = isUnderWay ? Date.now() : Math.max(activity.last.work, activity.last.cliExit);
      const stretch = REACTION_SECONDS * (watch.slowdown() - 1);
      const limit = (seconds + SETTLE_SECONDS) * run.patience + Math.round(BACK_OFF_FACTOR * stretch);
      if ((busyUntil - since > limit * 1000 || this.#isLooping(since)) && !isDebugged(run.subjects))
        throw this.#restless(this.#work(start), seconds, Math.round((Date.now() - start) / 1000));
      await delay(isUnderWay ? LOOK_MS : remaining, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }

  #isLooping(since: number): boolean {
    const writes = this.#work(since).flatMap((entry) =>
      entry.source === "api" && entry.resource === "functions/status" ? `${entry.scope}/${entry.name}` : [],
    );
    return Object.values(countBy(writes, (name) => name)).some((count) => count > HOT_LOOP_WRITES);
  }

  #restless(work: Entry[], seconds: number, waited: number): Failure {
    const description = {
      headline: () => "The subjects did not come to rest.",
      // Which requests come last depends on timing.
      cause: () => "restless",
      step: "rest",
      wanted: `no running CLI or build, and no write, clone or push for ${seconds}s`,
      seen: () => summaries(work.slice(-5)).join("\n") || "a CLI or a build that does not end",
    };
    return explain(this.#session, description, `${work.length} in ${waited}s`);
  }

  #work(since: number): Entry[] {
    return this.#session.record.entries.filter((entry) => entry.time >= since && isWork(entry));
  }
}
