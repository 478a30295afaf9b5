import { readFileSync } from "node:fs";
import type { Harm } from "../../contract/requirement.ts";
import { packagePath } from "../../util/package-root.ts";

/** By scenario, each named check with its harm. `make checks` writes it from a run in which all are reached. */
export type KnownChecks = Record<string, Record<string, Harm>>;

export const KNOWN_CHECKS_FILE: string = packagePath("fixtures", "checks.json");

let known: KnownChecks | undefined;

/** A scenario that ends early cannot tell which checks it would have made. For those in the catalogue, this can. */
export function knownChecks(id: string): Record<string, Harm> {
  known ??= JSON.parse(readFileSync(KNOWN_CHECKS_FILE, "utf8"));
  return known && Object.hasOwn(known, id) ? (known[id] ?? {}) : {};
}
