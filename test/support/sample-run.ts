// Runs for the tests of verdicts and reports.

import { Command } from "commander";
import { vi } from "vitest";
import { addReportCommands } from "../../src/cli/report.ts";
import { blamesSubject, type FailureData } from "../../src/contract/failure.ts";
import type { Harm } from "../../src/contract/requirement.ts";
import type { Env } from "../../src/process/group.ts";
import type { Line } from "../../src/record/entries.ts";
import { encodeRecord } from "../../src/record/storage.ts";
import type { BaselineEntry } from "../../src/verdict/baseline-schema.ts";
import {
  type Attempt,
  type CheckOutcome,
  type InvariantInfo,
  infoOf,
  type RunRecord,
} from "../../src/verdict/results.ts";
import type { Gate } from "../../src/verdict/schema.ts";

export const START = Date.UTC(2030, 0, 2, 3, 4, 5);

export const NO_LEAK: InvariantInfo = {
  id: "no-leak",
  title: "No credential leaks",
  level: "must",
  basis: "expected",
  source: "",
  judges: [],
  harm: "security",
  reach: "run",
};

export function check(name: string, status: CheckOutcome["status"] = "passed", reason?: string): CheckOutcome {
  return { name, harm: "wrong-result", status, reason };
}

/** A check that did not pass. Its cause is its reason, unless `fields` gives another. */
export function miss(
  name: string,
  reason: string,
  { harm = "wrong-result", location, ...fields }: Partial<FailureData> & { harm?: Harm; location?: string } = {},
): CheckOutcome {
  const failure: FailureData = { owner: "cli", kind: "miss", reason, cause: reason, ...fields };
  return { name, harm, status: blamesSubject(failure.owner) ? "failed" : "error", failure, location };
}

/** Unless `fields` says otherwise, it has a main check, and the status that its checks give it. */
export function attempt(id: string, fields: Partial<Attempt> = {}): Attempt {
  const { checks = [], status = "passed", reason } = fields;
  const main =
    status === "passed" || status === "skipped"
      ? check("main", status, reason)
      : miss("main", reason ?? "", status === "error" ? { owner: "harness", kind: "error" } : {});
  const worst = (["failed", "error"] as const).find((is) => checks.some((each) => each.status === is));
  return {
    ...{ id, suite: "secrets", title: `${id} holds`, level: "must" },
    basis: "expected",
    source: "A sample",
    judges: ["cli"],
    status: worst ?? status,
    startedAt: START,
    durationMs: 1500,
    harm: "wrong-result",
    replaces: [],
    record: "",
    invariants: [],
    ...fields,
    checks: checks.some(({ name }) => name === "main") ? checks : [...checks, main],
  };
}

export function failed(id: string, reason: string, fields: Partial<Attempt> = {}): Attempt {
  return attempt(id, { status: "failed", reason, ...fields });
}

export function withChecks(id: string, ...checks: CheckOutcome[]): Attempt {
  return attempt(id, { checks });
}

/** A scenario that passes while the invariant `no-leak` is checked. Each leak is `PLACE` or `PLACE: CAUSE`. */
export function checked(id: string, ...leaks: string[]): Attempt {
  const violations = leaks.map((leak) => {
    const [place = "", cause = "password"] = leak.split(": ");
    const failure: FailureData = { owner: "operator", kind: "miss", reason: `The ${cause} is in ${place}.`, cause };
    return { place, failure };
  });
  return attempt(id, { invariants: [{ id: "no-leak", violations }] });
}

/** A stored record that reads as these lines. */
export function recordOf(lines: Line[]): string {
  return encodeRecord(lines.map((line) => ({ source: "prose", time: line.time, line })));
}

export function listing(scenarios: BaselineEntry[], invariants: BaselineEntry[] = []): Gate {
  return { baseline: { file: "known.yaml", scenarios, invariants } };
}

export function record(attempts: Attempt[], fields: Partial<RunRecord> = {}): RunRecord {
  const selected = [...new Map(attempts.map((attempt) => [attempt.id, infoOf(attempt)])).values()];
  const cli = { name: "func-ref", version: "v1.0.0" };
  return {
    startedAt: START,
    durationMs: 83_000,
    environment: { kind: "embedded", name: "run", versions: { kubernetes: "v1.34.1" }, standIns: ["Tekton Pipelines"] },
    subjects: { cli, operator: { name: "func-ref-operator", version: "v1.0.0" }, operatorCli: cli },
    selected,
    selectedOverall: selected.map(({ id }) => id),
    attempts,
    invariants: [NO_LEAK],
    rerun: ["func-conformance", "run", "--cli", "my bin/func"],
    credentials: [],
    ...fields,
  };
}

/** Runs `report ARGS`, and gives its exit status and what it printed. */
export async function reportCommand(args: string[], env: Env = {}): Promise<{ code: unknown; printed: string }> {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    const program = new Command();
    addReportCommands(program, env);
    await program.parseAsync(["report", ...args], { from: "user" });
    return { code: process.exitCode, printed: log.mock.calls.join("\n") };
  } finally {
    log.mockRestore();
    process.exitCode = undefined;
  }
}
