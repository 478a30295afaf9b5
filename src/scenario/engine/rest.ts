// The one definition of rest. Waits give up by it, absences are shown by it, and invariants ask for it.

import { knativeDeployer } from "../../contract/deployers.ts";
import { currentCondition, type FunctionObject, functions } from "../../contract/function-api.ts";
import { environmentTraits } from "../../environments/environment.ts";
import { type CpuReading, readCpu, slowdown } from "../../process/cpu.ts";
import type { Session } from "./session.ts";

/** How long a subject on an idle machine takes to show that it has something to do. */
export const REACTION_SECONDS = 1.5;
/** How long a correct operator may leave between two passes, or wait after its first failure. */
export const REQUEUE_SECONDS = 5;
/** After this long, an answer is taken as final: a second pass would have begun, and shown something. */
export const FINAL_SECONDS: number = REQUEUE_SECONDS + 2 * REACTION_SECONDS;

/** Watches one scenario from the moment that it is made. */
export class RestWatch {
  readonly #session: Session;
  readonly #start: CpuReading;

  constructor(session: Session) {
    this.#session = session;
    this.#start = this.#readCpu();
  }

  /** A running CLI or build is work, unless it only waits for a request that the scenario holds. */
  isUnderWay(): boolean {
    const { activity } = this.#session;
    return (activity.isCliRunning() && !activity.isHeld()) || activity.isBuilding();
  }

  /**
   * How much longer the subjects have to stay as they are to have rested for `seconds`: with nothing under way, and no
   * write, clone or push. They are at rest once this is 0.
   */
  remainingMs(seconds: number): number {
    const { activity } = this.#session;
    const { timersMs, reactionMs } = this.#split(seconds);
    if (this.isUnderWay()) return reactionMs;
    const quietAt = Math.max(this.#start.time, activity.last.step, activity.last.work) + timersMs;
    return Math.max(0, Math.floor(Math.max(quietAt, activity.last.cliExit) + reactionMs - Date.now()));
  }

  /** How long a Pod may be stuck before it is taken to stay so, where an answer is final after `seconds`. */
  stuckMs(seconds: number): number {
    const { timersMs, reactionMs } = this.#split(seconds);
    // An operator's CLI may be preparing the cure, and load slows all of that.
    const cureMs = this.#session.activity.isOperatorsCliRunning() ? FINAL_SECONDS * 1000 * this.slowdown() : 0;
    return Math.max(timersMs + reactionMs, cureMs);
  }

  /** How many times slower than usual the subjects may have been so far. */
  slowdown(): number {
    return slowdown(this.#start, this.#readCpu(), this.#session.run.patience);
  }

  /** Time beyond a reaction is for the subject's own timers, which a starved machine does not slow. */
  #split(seconds: number): { timersMs: number; reactionMs: number } {
    const usualMs = Math.min(seconds, REACTION_SECONDS) * 1000;
    return { timersMs: seconds * 1000 - usualMs, reactionMs: usualMs * this.slowdown() };
  }

  #readCpu(): CpuReading {
    return readCpu(!environmentTraits[this.#session.run.environment.kind].isUsers);
  }
}

/**
 * Whether the operator has concluded on every Function since the scenario's last step, and no build or rollout can
 * change its mind. A failure is no conclusion, because it is tried again.
 */
export function hasAnswered({ record, activity }: Session): boolean {
  const { live } = record.latest(functions);
  const isFresh = ({ metadata }: FunctionObject): boolean =>
    record.changes(functions).some(({ object, previous, time }) => {
      const isWritten = JSON.stringify(object.status) !== JSON.stringify(previous?.status);
      return time > activity.last.step && object.metadata.uid === metadata.uid && isWritten;
    });
  const isServing = record.latest(knativeDeployer.resource).live.every(knativeDeployer.isServing);
  return live.length > 0 && live.every(hasConcluded) && live.every(isFresh) && isServing && !activity.hasBuilds();
}

function hasConcluded(object: FunctionObject): boolean {
  if (object.metadata.deletionTimestamp) return false;
  const ready = currentCondition(object, "Ready");
  const hasOpenQuestion = object.status?.conditions?.some(({ status }) => status === "Unknown");
  return ready?.reason === "NotDeployed" || (ready?.status === "True" && !hasOpenQuestion);
}
