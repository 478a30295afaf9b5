import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "../services.ts";

export type Effect = Fault<unknown>["effect"];

/** The faults of one project or repository. */
export class Faults<Request> {
  #faults: Fault<Request>[] = [];
  #held: (() => void)[] = [];

  replace(faults: Fault<Request>[]): void {
    this.#faults = structuredClone(faults);
    for (const release of this.#held.splice(0)) release();
  }

  /** The effect of the first fault that matches and is not used up. */
  take(request: Partial<Request>): Effect | undefined {
    const fault = this.#faults.find(
      ({ match = {}, times = Infinity }) =>
        times > 0 && Object.entries(match).every(([field, value]) => request[field as keyof Request] === value),
    );
    if (fault?.times !== undefined) fault.times -= 1;
    return fault?.effect;
  }

  /** Sits out a delay or a hold. Other effects take no time. */
  async wait(effect: Effect): Promise<void> {
    if (effect.kind === "delay") await sleep(effect.ms, undefined, { ref: false });
    if (effect.kind === "hold") await new Promise<void>((release) => this.#held.push(release));
  }
}
