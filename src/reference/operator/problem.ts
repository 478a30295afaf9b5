/** Why a condition is false. It is thrown where it is found, and caught where a pass collects what it saw. */
export class Problem extends Error {
  override name = "Problem";
  readonly reason: string;
  /** No watch would tell of its end, so the pass is repeated after a back-off. */
  readonly retry: boolean;

  constructor(reason: string, message: string, { retry = false } = {}) {
    super(message);
    this.reason = reason;
    this.retry = retry;
  }
}

/** The result of some work, or the Problem that it threw. */
export async function orProblem<T>(work: Promise<T>): Promise<T | Problem> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

export function problemOf(value: unknown): Problem | undefined {
  return value instanceof Problem ? value : undefined;
}

export function unlessProblem<T>(value: T | Problem): T | undefined {
  return value instanceof Problem ? undefined : value;
}
