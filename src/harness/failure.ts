/** A subject did not do what is required. Any other error, but for a failed assertion, blames the harness. */
export class Failure extends Error {
  override name = "Failure";
  readonly wanted: string | undefined;
  readonly seen: string | undefined;
  /** What went wrong, as data or in the subject's own words. Baselines compare it, so it holds none of our prose. */
  override readonly cause: string | undefined;

  constructor(message: string, comparison: { wanted?: string; seen?: string; cause?: string } = {}) {
    super(message);
    this.cause = comparison.cause ?? comparison.seen;
    this.wanted = comparison.wanted;
    this.seen = comparison.seen;
  }
}

/** A subject that is not running at all. Its message holds the subject's own output. */
export function subjectDown(what: string, output: string): Failure {
  return new Failure(`${what}\n\n${indent(output.trim() || "(no output)")}`);
}

// Stored reports have only these words to tell it by.
const DOWN = /^The (?<who>operator|operator's CLI|CLI) (?<how>did not start|exited|was cut off)/;

/** Whether a reason came from `subjectDown`, and so says nothing about the requirement under test. */
export function isSubjectDown(reason: string): boolean {
  return DOWN.test(reason);
}

export function isCliDown(reason: string): boolean {
  return DOWN.exec(reason)?.groups?.who?.endsWith("CLI") ?? false;
}

export function didNotStart({ reason = "" }: { reason?: string }): boolean {
  return DOWN.exec(reason)?.groups?.how === "did not start";
}

export function indent(text: string, prefix = "  "): string {
  return text.replace(/^(?=.)/gm, prefix);
}
