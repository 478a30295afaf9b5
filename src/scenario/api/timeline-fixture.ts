import { setTimeout as delay } from "node:timers/promises";
import type { Failure } from "../../contract/failure.ts";
import type { ApiRequest, Observation } from "../../environments/services.ts";
import { readCpu, slowdown } from "../../process/cpu.ts";
import { isWork, summaries } from "../engine/entries.ts";
import type { Session } from "../engine/session.ts";
import { explain, unlessAborted, type WaitOptions, wait } from "../engine/wait.ts";
import { matches } from "./gateway.ts";

/** How long a subject on an idle machine takes to show that it has something to do. */
const REACTION_SECONDS = 1.5;
const SETTLE_SECONDS = 30;

/** A scenario's view of its timeline: what the subjects did, and waits for what the other fixtures do not cover. */
export class TimelineFixture {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Adds a line of the scenario's own to the report. */
  step(summary: string): void {
    this.#session.timeline.step(summary);
  }

  /** The subjects' API requests so far that have these fields. Needs `env:audit-log`. */
  async apiRequests(filter: Partial<ApiRequest> = {}): Promise<ApiRequest[]> {
    await this.#session.flush();
    return this.#session.timeline.from("api").filter((request) => matches(request, filter));
  }

  /** The subjects' writes, clones and pushes since a time from `Date.now()`, a line each. */
  async workSince(time: number): Promise<string[]> {
    await this.#session.flush();
    return summaries(this.#work(time));
  }

  /** Waits for a observation, past or future. `wanted` completes "Did not see ...". */
  sees(wanted: string, test: (observation: Observation) => unknown, options: WaitOptions = {}): Promise<Observation> {
    const { timeline } = this.#session;
    return this.waitFor(wanted, (signal) => timeline.until(() => timeline.observations.find(test), signal), options);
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
   * Waits until the subjects have done no work for a while, and fails if they never rest. That something does not
   * happen can only be seen by watching for some time, so call this before asserting an absence. On a starved machine
   * it watches for longer.
   */
  async settled(seconds = REACTION_SECONDS): Promise<void> {
    const { signal, run } = this.#session;
    const isLocal = run.environment.kind !== "existing";
    const start = readCpu(isLocal);
    const limit = (seconds + SETTLE_SECONDS) * run.patience;
    for (;;) {
      await this.#session.flush();
      const work = this.#work(start.time);
      const last = Math.max(start.time, ...work.map(({ time }) => time));
      if (last - start.time > limit * 1000) throw this.#restless(work, seconds, limit);

      let remaining = last + seconds * 1000 - Date.now();
      if (remaining <= 0) {
        // Time beyond a reaction is for the subject's own timers, which a starved machine does not slow.
        const reactionMs = Math.min(seconds, REACTION_SECONDS) * 1000;
        remaining += Math.floor(reactionMs * (slowdown(start, readCpu(isLocal), run.patience) - 1));
      }
      if (remaining <= 0) break;
      await delay(remaining, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
    if (seconds >= REACTION_SECONDS) this.#session.timeline.restedAt = Date.now();
  }

  #restless(work: Observation[], seconds: number, limit: number): Failure {
    const description = {
      headline: () => "The subjects did not come to rest.",
      // Which requests come last depends on timing.
      cause: () => "restless",
      wanted: `no write, clone or push for ${seconds}s`,
      seen: () => summaries(work.slice(-5)).join("\n"),
    };
    return explain(this.#session, description, `${work.length} in ${limit}s`);
  }

  #work(since: number): Observation[] {
    return this.#session.timeline.observations.filter(
      (observation) => observation.time >= since && isWork(observation),
    );
  }
}
