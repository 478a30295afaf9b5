import { setTimeout as delay } from "node:timers/promises";
import pRetry from "p-retry";

const LONGEST_PAUSE_MS = 60_000;

/** What is known of a failure that may pass. */
export interface Passing {
  /** The server's Retry-After header. */
  retryAfter?: string | undefined;
}

/**
 * For what set-up fetches from other people's servers; never for what a scenario judges. It tries four times, and not
 * again if the server asks for a pause of more than a minute.
 */
export function retrying<T>(
  attempt: () => Promise<T>,
  mayPass: (error: unknown) => Passing | undefined,
  signal: AbortSignal | undefined,
): Promise<T> {
  return pRetry(attempt, {
    retries: 3,
    minTimeout: 250,
    factor: 4,
    signal,
    async shouldRetry({ error }): Promise<boolean> {
      signal?.throwIfAborted();
      const passing = mayPass(error);
      const pauseMs = askedPauseMs(passing?.retryAfter);
      if (!passing || pauseMs > LONGEST_PAUSE_MS) return false;
      await delay(pauseMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
      return true;
    },
  });
}

export function isPassingStatus(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

/** Retry-After is a number of seconds or a date. */
function askedPauseMs(header = ""): number {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? 0 : Math.max(ms, 0);
}
