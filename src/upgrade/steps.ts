// What a trial finds out, as data.

import type { Owner } from "../contract/failure.ts";
import type { First, Stage } from "../verdict/upgrade-schema.ts";

/**
 * `replace` is a new operator's first pass, and `interrupt` the same while its predecessor's rebuild runs. In `pause`,
 * a function is outdated while the operator's ConfigMap forbids updates.
 */
export type Action = "replace" | "interrupt" | "redeploy" | "rebuild" | "pause" | "delete";

/** What a function has that a step can lose. */
const possessions = ["field", "secret", "history", "setting", "object"] as const;
export type Possession = (typeof possessions)[number];

export type MissKind =
  | Possession
  /** The CRD has no place for a field, or refuses what is stored. */
  | "dropped"
  | "refused"
  | "secret-format"
  | "right"
  | "down"
  | "deploy"
  | "ready"
  | "rebuild"
  | "needless"
  | "serves"
  | "delete";

export const isPossession = (kind: MissKind): boolean => possessions.some((each) => each === kind);

export interface Miss {
  kind: MissKind;
  owner: Owner;
  /** The field, Secret, setting or right. It holds none of a subject's own words. */
  what?: string | undefined;
  /** For people. */
  seen: string;
}

/** A point on the way, and the orders that pass through it. */
export interface Place {
  stage: Stage;
  orders: First[];
}

/** One action on one function. */
export interface Step extends Place {
  /** The function's name. */
  name: string;
  /** The scenario that holds its record. */
  scenario?: string | undefined;
  action: Action;
  /** By what was claimed: the miss, or null if it held. What an earlier miss made pointless is absent. */
  claims: Record<string, Miss | null>;
}

const STAGES: Record<Stage, string> = {
  today: "today",
  cli: "new CLI",
  operator: "new operator",
  both: "upgraded",
  rollback: "rolled back",
};

/** The check under which a function's scenario has a step, or one of its claims. */
export function checkName({ stage, action }: Step, claim?: string): string {
  return [STAGES[stage], action, ...(claim ? [claim] : [])].join(": ");
}
