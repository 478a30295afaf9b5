/** Why a requirement may be made of a subject, and of which. */

export const levels = ["must", "should"] as const;
export type Level = (typeof levels)[number];

/**
 * - `documented`: upstream promises it, in its docs, help, schemas or tests.
 * - `expected`: nobody would defend the opposite, such as a panic, a hot loop, lost data or a leaked credential.
 * - `advice`: a better design that upstream never promised.
 */
export const bases = ["documented", "expected", "advice"] as const;
export type Basis = (typeof bases)[number];

/** What a user suffers when a check fails, the worst first. */
export const harms = ["security", "data-loss", "outage", "wrong-result", "cosmetic"] as const;
export type Harm = (typeof harms)[number];

/**
 * `failed` blames a subject, and `error` a stand-in, the machine or the harness. A check is `blocked` if an earlier miss
 * prevented it, and `skipped` if a feature is missing. Neither counts as a pass or a failure.
 */
export const checkStatuses = ["passed", "failed", "blocked", "skipped", "error"] as const;
export type CheckStatus = (typeof checkStatuses)[number];

/** The check that every scenario has: all of its body that no named check covers. */
export const MAIN_CHECK = "main";
/** Takes what goes wrong after the main check has already missed, which would otherwise be hidden by that. */
export const LATE_CHECK = "after the body";

/** `operatorCli` is the CLI that the operator drives. */
export const subjectRoles = ["cli", "operator", "operatorCli"] as const;
export type SubjectRole = (typeof subjectRoles)[number];

export const roles = [...subjectRoles, "environment"] as const;
export type Role = (typeof roles)[number];

/** What every scenario and invariant declares. */
export interface Grounds {
  basis: Basis;
  /** Where upstream promises it, the convention or fix that it follows, or why it is better. */
  source: string;
  judges: Role[];
  harm: Harm;
}

export const profiles = ["contract", "all"] as const;
export type Profile = (typeof profiles)[number];

/** Whether a profile selects, and gates on, a requirement with this basis. */
export function inProfile(profile: Profile, basis: Basis): boolean {
  return profile === "all" || basis !== "advice";
}
