// Opens the baselines, reports and timelines of version 1. What it says of their wording is as they were released.

import * as z from "zod";
import { MAIN_CHECK, subjectRoles } from "../../contract/requirement.ts";
import { encodeRecord } from "../../record/storage.ts";
import type { StoredRecord } from "../schema.ts";

const signatureVersion = z.literal([1, 2]).optional();
const entries = z.array(z.looseObject({ signatureVersion })).nullish();
const lists = z.looseObject({ signatureVersion, scenarios: entries, invariants: entries });

const failure = z.looseObject({
  reason: z.string().optional(),
  signature: z.string().optional(),
  wording: z.string().optional(),
});
const judges = z.array(z.string()).optional();
const attempt = failure.extend({ status: z.string() });

export function isVersion1(value: unknown): boolean {
  return z.object({ schemaVersion: z.literal(1) }).safeParse(value).success;
}

/** Each entry is marked with the version of its signature, until a run binds it to a check. */
function marked({ signatureVersion = 1, scenarios, invariants, ...rest }: z.infer<typeof lists>): object {
  const mark = (list: typeof scenarios): object[] => (list ?? []).map((entry) => ({ signatureVersion, ...entry }));
  return { ...rest, scenarios: mark(scenarios), invariants: mark(invariants) };
}

export const baselineFromVersion1 = lists.transform((baseline) => ({ ...marked(baseline), schemaVersion: 2 }));

const DOWN = /^The (?<who>operator's CLI|operator|CLI) (?<how>did not start|exited|was cut off)/;
const WHO: Record<string, string> = { CLI: "cli", operator: "operator", "operator's CLI": "operatorCli" };

function typed({ reason = "", signature, wording }: z.infer<typeof failure>, judged: string[] = []): object {
  const { who = "", how } = DOWN.exec(reason)?.groups ?? {};
  const subjects = subjectRoles.filter((role) => judged.includes(role));
  return {
    owner: WHO[who] ?? (subjects.length === 1 ? subjects[0] : "pair"),
    kind: how === undefined ? "miss" : how === "did not start" ? "not-started" : "down",
    signature,
    // A signature of version 2 had that of version 1 beside it.
    signatureVersion: wording === undefined ? 1 : 2,
  };
}

function mainCheck(old: z.infer<typeof attempt>, judged?: string[]): object {
  const { status, reason, wanted, seen, location } = old;
  const check = { name: MAIN_CHECK, status, reason, wanted, seen };
  if (status === "error") return { ...check, owner: "harness", kind: "error", location };
  return status === "failed" ? { ...check, ...typed(old, judged), location } : check;
}

/** A scenario had one result, which becomes its main check. */
export const reportFromVersion1 = z
  .looseObject({
    counts: z.looseObject({}),
    baseline: lists.optional(),
    scenarios: z.array(attempt.extend({ judges, attempts: z.array(attempt) })),
    invariants: z.array(z.looseObject({ judges, violations: z.array(failure) })),
  })
  .transform(({ baseline, scenarios, invariants, ...report }) => ({
    ...report,
    schemaVersion: 2,
    checkCounts: { ...report.counts, blocked: 0 },
    baseline: baseline && marked(baseline),
    scenarios: scenarios.map(({ attempts, ...scenario }) => {
      const { status, flaky, judges } = scenario;
      const decisive = attempts.find((each) => each.reason === scenario.reason);
      return {
        ...scenario,
        migrated: true,
        checks: decisive ? [{ ...mainCheck(decisive, judges), status, flaky }] : [],
        attempts: attempts.map((each) => ({ ...each, checks: [mainCheck(each, judges)] })),
      };
    }),
    invariants: invariants.map(({ violations, ...invariant }) => ({
      ...invariant,
      violations: violations.map((each) => ({ ...each, ...typed(each, invariant.judges), place: "somewhere" })),
    })),
  }));

const line = z.object({
  time: z.number(),
  source: z.enum(["step", "cli", "api", "condition", "event", "git", "registry", "http", "log"]),
  summary: z.string(),
  detail: z.string().optional(),
  problem: z.boolean().optional(),
});

/** One item of `timelines` in a timelines.json. */
export const recordFromTimeline = z
  .object({ scenario: z.string(), attempt: z.int().nonnegative(), entries: z.array(line) })
  .transform(({ scenario, attempt, entries }): StoredRecord => {
    const text = encodeRecord(entries.map((line) => ({ source: "prose", time: line.time, line })));
    return { scenario, attempt, text };
  });
