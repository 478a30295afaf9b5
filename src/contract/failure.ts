import { indent } from "../util/text.ts";
import { type SubjectRole, subjectRoles } from "./requirement.ts";

/** Whose a failure is. `pair` is for one that several subjects had a part in, where nothing tells whose part failed. */
export const owners = [...subjectRoles, "pair", "stand-in", "machine", "harness"] as const;
export type Owner = (typeof owners)[number];

/**
 * - `miss`: what was required did not hold.
 * - `absent`: a subject that is judged took no part.
 * - `not-started`, `down`: a subject never ran, or ended unasked. That says nothing about the requirement.
 * - `error`: the check could not be made.
 */
export const failureKinds = ["miss", "absent", "not-started", "down", "error"] as const;
export type FailureKind = (typeof failureKinds)[number];

export interface FailureDetails {
  /** By default, the subject that the scenario judges, or the pair if it judges several. */
  owner?: Owner | undefined;
  kind?: FailureKind | undefined;
  /** What was asked within the check: the label of an `expect`, or what a wait wanted. Part of the signature. */
  step?: string | undefined;
  /** What went wrong, as data or in the subject's own words. Part of the signature. It is `seen` by default. */
  cause?: string | undefined;
  /** The subject's own error, if it gave one. Failures that quote the same one are one defect. */
  quote?: string | undefined;
  wanted?: string | undefined;
  seen?: string | undefined;
}

/** A failure as plain JSON. */
export interface FailureData extends FailureDetails {
  owner: Owner;
  kind: FailureKind;
  /** For people, and read by no code. Its first line states the cause. */
  reason: string;
  /** The error of the build step that failed before it, in that step's own words. Part of the signature. */
  buildError?: string | undefined;
}

/** A subject did not do what is required. Any other error, but for a failed assertion, blames the harness. */
export class Failure extends Error {
  override name = "Failure";
  readonly details: FailureDetails;
  readonly wanted: string | undefined;
  readonly seen: string | undefined;
  override readonly cause: string | undefined;

  constructor(message: string, details: FailureDetails = {}) {
    super(message);
    this.cause = details.cause ?? details.seen;
    this.wanted = details.wanted;
    this.seen = details.seen;
    this.details = { ...details, cause: this.cause };
  }
}

/** For what the scenario sets up itself. No subject had a hand in it, so it must not count against one or enter a baseline. */
export function failSetUp(error: unknown): never {
  throw error instanceof Failure ? new Error(`The scenario's own set-up failed: ${error.message}`) : error;
}

export function blamesSubject(owner: Owner): boolean {
  return owner === "pair" || subjectRoles.some((role) => role === owner);
}

export const ROLE_NAMES: Record<SubjectRole, string> = {
  cli: "The CLI",
  operator: "The operator",
  operatorCli: "The operator's CLI",
};

/** The line on which Go or Node says why it crashed. */
export const CRASH_LINE = /^(?:panic|fatal error|\w+Error(?: \[\w+\])?): .*/m;

/** A subject that is not running. `how` completes "The operator ...", as "exited with 2" does. */
export function subjectDown(owner: SubjectRole, kind: "not-started" | "down", how: string, output: string): Failure {
  const headline = `${ROLE_NAMES[owner]} ${kind === "not-started" ? "did not start: " : ""}${how}.`;
  // Every Go panic exits with 2, so only the output tells one from another.
  const crash = output.split("\n").findLast((line) => CRASH_LINE.test(line));
  const cause = [how, crash].filter(Boolean).join(": ");
  return new Failure(`${headline}\n\n${indent(output.trim() || "(no output)")}`, { owner, kind, cause });
}
