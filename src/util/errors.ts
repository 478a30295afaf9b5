/** An error's message with those of its causes, and the first failure when clean-up failed as well. */
export function messageOf(error: unknown): string {
  const first = firstError(error);
  if (!(first instanceof Error)) return String(first);
  // Node reports a failed connection to several addresses with no message of its own.
  const own = first.message || (first instanceof AggregateError ? first.errors.map(messageOf).join("; ") : first.name);
  // So few may be allowed that the code which checks the limit cannot even be loaded.
  if (codeOf(first) === "EMFILE") return `${own}. Raise ulimit -n`;
  const cause = first.cause === undefined ? "" : messageOf(first.cause);
  return own.includes(cause) ? own : `${own}: ${cause}`;
}

/** `await using` wraps the body's error when disposal throws too. The body's is the one to report. */
export function firstError(error: unknown): unknown {
  return error instanceof Error && "suppressed" in error ? firstError(error.suppressed) : error;
}

/** The `code` of a Node system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Whether a write failed for lack of room, be it ours or that of a program whose output the error quotes. */
export function isDiskFull(error: unknown): boolean {
  return /\b(ENOSPC|EDQUOT)\b|no space left on device|disk quota exceeded/i.test(messageOf(error));
}

/** Throws bad usage again. Any other error is returned, for a caller that still has a report to write. */
export function unlessMisuse(error: unknown): Error {
  if (error instanceof UsageError) throw error;
  return new Error(messageOf(error));
}

/** The user's command line or input is at fault. */
export class UsageError extends Error {
  override name = "UsageError";
}
