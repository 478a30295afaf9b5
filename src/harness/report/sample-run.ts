// Records and directories for this directory's tests.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type Attempt, infoOf, type RunRecord } from "../results.ts";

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
  return attempt(id, { invariants: [{ id: "no-leak", violation }] });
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
    invariants: [{ id: "no-leak", title: "No credential leaks", level: "must" }],
    rerun: ["func-conformance", "run", "--cli", "my bin/func"],
    credentials: [],
    ...fields,
  };
}

/** A directory that is removed when the test ends. */
export async function scratchDir(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "report-test-"));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  return dir;
}
