import { setTimeout as delay } from "node:timers/promises";

const ATTEMPTS = 4;
const FIRST_PAUSE_MS = 250;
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
export async function retrying<T>(
  attempt: () => Promise<T>,
  mayPass: (error: unknown) => Passing | undefined,
  signal: AbortSignal | undefined,
): Promise<T> {
  for (let made = 1; ; made++) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      const passing = mayPass(error);
      const pauseMs = askedPauseMs(passing?.retryAfter) ?? FIRST_PAUSE_MS * 4 ** (made - 1);
      if (!passing || made === ATTEMPTS || pauseMs > LONGEST_PAUSE_MS) throw error;
      await delay(pauseMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}

export function isPassingStatus(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

/** Retry-After is a number of seconds or a date. */
function askedPauseMs(header = ""): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}
