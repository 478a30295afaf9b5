import { setTimeout as delay } from "node:timers/promises";
import type { ApiRequest } from "../../environments/services.ts";
import type { Happening } from "../host/protocol.ts";
import { entryOf, isWork } from "./journal.ts";
import { matches } from "./requests.ts";
import type { Session } from "./session.ts";
import { explain, type WaitOptions, wait } from "./wait.ts";

export const QUIET_SECONDS = 1.5;
const SETTLE_SECONDS = 30;

/** What the subjects did, and waits for what the other fixtures do not cover. */
export class Timeline {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Adds a line of the scenario's own to the report. */
  step(summary: string): void {
    this.#session.journal.note("step", summary);
  }

  /** The subjects' API requests so far that have these fields. Needs `env:audit-log`. */
  async apiRequests(filter: Partial<ApiRequest> = {}): Promise<ApiRequest[]> {
    await this.#session.flush();
    return this.#session.journal.from("api").filter((request) => matches(request, filter));
  }

  /** The subjects' writes, clones and pushes since a time from `Date.now()`, a line each. */
  async workSince(time: number): Promise<string[]> {
    await this.#session.flush();
    return this.#work(time).map((happening) => entryOf(happening).summary);
  }

  /** Waits for a happening, past or future. `wanted` completes "Did not see ...". */
  sees(wanted: string, test: (happening: Happening) => unknown, options: WaitOptions = {}): Promise<Happening> {
    const { journal } = this.#session;
    return this.waitFor(wanted, (signal) => journal.until(() => journal.happenings.find(test), signal), options);
  }

  /** Gives any promise the deadline and the explanation of a wait. `wanted` completes "Did not see ...". */
  waitFor<T>(wanted: string, run: (signal: AbortSignal) => Promise<T>, options: WaitOptions = {}): Promise<T> {
    const description = {
      headline: () => `Did not see ${wanted}.`,
      wanted,
      seen: () => "it did not happen",
      ...options,
    };
    return wait(this.#session, description, (signal) => {
      signal.throwIfAborted();
      const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
      return Promise.race([run(signal), aborted]);
    });
  }

  /**
   * Waits until the subjects have done no work for a while, and fails if they never rest. That something does not
   * happen can only be seen by watching for some time, so call this before asserting an absence.
   */
  async settled(seconds = QUIET_SECONDS): Promise<void> {
    const { signal, run } = this.#session;
    const started = Date.now();
    const limit = (seconds + SETTLE_SECONDS) * run.patience;
    for (;;) {
      await this.#session.flush();
      const work = this.#work(started);
      const remaining = Math.max(started, ...work.map(({ time }) => time)) + seconds * 1000 - Date.now();
      if (remaining <= 0) return;
      if (Date.now() - started > limit * 1000) {
        const description = {
          headline: () => "The subjects did not come to rest.",
          wanted: `no write, clone or push for ${seconds}s`,
          seen: () =>
            work
              .slice(-5)
              .map((happening) => entryOf(happening).summary)
              .join("\n"),
        };
        throw explain(this.#session, description, `${work.length} in ${limit}s`);
      }
      await delay(remaining, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }

  #work(since: number): Happening[] {
    return this.#session.journal.happenings.filter((happening) => happening.time >= since && isWork(happening));
  }
}
