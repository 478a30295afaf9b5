// Records for this directory's tests.

import { Command } from "commander";
import { vi } from "vitest";
import { addReportCommands } from "../../src/cli/report.ts";
import type { Env } from "../../src/process/group.ts";
import { readResults, readTimelines } from "../../src/report/store.ts";
import { type Attempt, infoOf, type RunRecord } from "../../src/verdict/results.ts";
import type { Report, Timeline } from "../../src/verdict/schema.ts";

export const START = Date.UTC(2030, 0, 2, 3, 4, 5);

export function attempt(id: string, fields: Partial<Attempt> = {}): Attempt {
  const info = { id, suite: "secrets", title: `${id} holds`, level: "must" as const };
  return {
    ...info,
    basis: "expected",
    source: "A sample",
    judges: ["cli"],
    status: "passed",
    startedAt: START,
    durationMs: 1500,
    harm: "wrong-result",
    replaces: [],
    checks: [],
    record: "",
    timeline: [],
    invariants: [],
    volatile: [],
    ...fields,
  };
}

export function failed(id: string, reason: string, fields: Partial<Attempt> = {}): Attempt {
  return attempt(id, { status: "failed", reason, ...fields });
}

/** A scenario that passes while the invariant `no-leak` is checked. */
export function checked(id: string, violation?: string): Attempt {
  return attempt(id, { invariants: [{ id: "no-leak", violation, violations: [] }] });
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
    invariants: [
      {
        id: "no-leak",
        title: "No credential leaks",
        level: "must",
        basis: "expected",
        source: "",
        judges: [],
        harm: "security",
        reach: "scenario",
      },
    ],
    rerun: ["func-conformance", "run", "--cli", "my bin/func"],
    credentials: [],
    ...fields,
  };
}

export async function readReport(dir: string): Promise<Report> {
  const results = await readResults(dir);
  const timelines: Timeline[] = [];
  for await (const timeline of readTimelines(dir, results)) timelines.push(timeline);
  return { ...results, timelines };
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
