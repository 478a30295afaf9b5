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

/** A rebuild would replace the deployed code with other code, so the outdated middleware stays. */
export class Withheld extends Problem {
  constructor(builtFrom: string, cure: string) {
    const why = `Middleware is outdated, but a rebuild would replace the deployed code: it was built from ${builtFrom}`;
    super("DeployedSourceUnavailable", `${why}. ${cure}`);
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
