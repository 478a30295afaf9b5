import { Names } from "../../src/record/names.ts";
import { ScenarioRecord } from "../../src/record/record.ts";
import { Activity } from "../../src/scenario/engine/activity.ts";
import type { Session } from "../../src/scenario/engine/session.ts";

/** A scenario's state with no environment behind it, for what only reads the record. */
export function fakeSession({ patience = 1, kind = "embedded" } = {}): Session {
  const record = new ScenarioRecord();
  const parts = { record, names: new Names(), activity: new Activity(record), startedAt: Date.now() };
  const run = { patience, environment: { kind }, subjects: {} };
  return { ...parts, run, signal: new AbortController().signal, flush: async () => {} } as unknown as Session;
}
