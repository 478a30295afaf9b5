import { readFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  checked,
  failed,
  miss,
  record,
  recordOf,
  reportCommand,
  START,
  withChecks,
} from "../../test/support/sample-run.ts";
import { writeReports } from "../report/store.ts";
import { shardOf } from "../run/shard.ts";
import { UsageError } from "../util/errors.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "./judge.ts";
import { mergeShards } from "./merge.ts";
import type { Attempt, RunRecord } from "./results.ts";
import type { Gate } from "./schema.ts";

const fetch = recordOf([{ time: START, source: "git", summary: "fetched by alice" }]);
const ATTEMPTS = [checked("c"), failed("a", "no", { record: fetch }), checked("b")];

function shard(
  index: number,
  count: number,
  fields: Partial<RunRecord> = {},
  gate: Gate = {},
  all: Attempt[] = ATTEMPTS,
) {
  const { selectedOverall } = record(all);
  const own = all.filter(({ id }) => shardOf(selectedOverall, { index, count }).includes(id));
  return {
    dir: `dir${index}`,
    report: judge(record(own, { selectedOverall, shard: { index, count }, ...fields }), gate),
  };
}

test("shards hold every id once, differ in size by one at most, and do not depend on the order", () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.string()), fc.integer({ min: 1, max: 12 }), (ids, count) => {
      const shards = Array.from({ length: count }, (_, n) => shardOf(ids, { index: n + 1, count }));
      const sizes = shards.map(({ length }) => length);
      expect(shards.flat().sort()).toEqual(ids.toSorted());
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
      expect(shardOf(ids.toReversed(), { index: 1, count }).reverse()).toEqual(shards[0]);
    }),
    { seed: 1 },
  );
  expect(() => shardOf(["a"], { index: 3, count: 2 })).toThrow(UsageError);
  expect(() => shardOf(["a"], { index: 0, count: 2 })).toThrow(UsageError);
});

test("merged shards are judged exactly as one whole run", () => {
  const outcome = fc.constantFrom(
    checked,
    (id: string) => checked(id, "leak"),
    (id: string) => failed(id, "no"),
  );
  const scenarios = [{ id: "s0", check: "main", signature: "no" }];
  const baseline = {
    file: "f",
    scenarios,
    invariants: [{ id: "no-leak", place: "leak", signature: "password", seenIn: ["s1"] }],
  };
  fc.assert(
    fc.property(fc.array(outcome, { maxLength: 5 }), fc.integer({ min: 1, max: 4 }), (outcomes, count) => {
      const all = outcomes.map((make, n) => make(`s${n}`));
      const merged = mergeShards(
        Array.from({ length: count }, (_, n) => shard(count - n, count, {}, { baseline }, all)),
      );
      const { verdict, counts, stale, scenarios, invariants } = judge(record(all), { baseline });
      expect(merged).toMatchObject({
        verdict,
        counts,
        stale,
        scenarios,
        invariants: [{ status: invariants[0]?.status }],
      });
    }),
    { seed: 1 },
  );
});

const { subjects } = record([]);
test.each([
  [[shard(2, 3)], "missing shard 1/3, 3/3"],
  [[shard(1, 2), shard(1, 2), shard(2, 2)], "shard 1/2 is given more than once"],
  [[shard(1, 2), shard(2, 3)], "another number of shards"],
  [[shard(1, 2), shard(2, 2, { selectedOverall: ["b"] })], "another selection"],
  [[shard(1, 2), shard(2, 2, { subjects: { ...subjects, cli: { name: "f", version: "v2" } } })], "another CLI version"],
  [[shard(1, 2), shard(2, 2, { subjects: { ...subjects, mutant: "m" } })], "another mutant"],
  [[shard(1, 2), shard(2, 2, {}, { level: "must" })], "another level"],
  [[shard(1, 2), shard(2, 2, {}, { profile: "contract" })], "another profile"],
  [[shard(1, 2, { named: [] }), shard(2, 2, { named: ["cli"] })], "another set of named subjects"],
  [[shard(1, 2), shard(2, 2, { selected: [], attempts: [] })], "exactly once: see b"],
])("refuses bad set %# of shards, naming the cause", (shards, cause) => {
  expect(() => mergeShards(shards)).toThrow(UsageError);
  expect(() => mergeShards(shards)).toThrow(cause);
});

test("a shard that could not start leaves the whole without a verdict", () => {
  const unstarted = { error: "etcd died", attempts: [], subjects: { ...subjects, cli: { name: "f", version: "" } } };
  expect(mergeShards([shard(1, 2, unstarted), shard(2, 2)])).toMatchObject({
    verdict: "error",
    error: "shard 1: etcd died",
    subjects,
  });
});

test("a subject that did not start in one shard fails the whole, although its version is unknown there", () => {
  const down = ATTEMPTS.map(({ id }) => withChecks(id, miss("main", "no", { kind: "not-started" })));
  const unknown = { subjects: { ...subjects, cli: { name: "f", version: "unknown" } } };
  expect(mergeShards([shard(1, 2, unknown, {}, down), shard(2, 2)])).toMatchObject({ verdict: "failed", subjects });
});

test("machines whose components differ are merged, and the report names both versions", () => {
  const environment = { ...record([]).environment, versions: { kubernetes: "v1.34.2" } };
  const merged = mergeShards([shard(1, 2), shard(2, 2, { environment })]);
  expect(merged.environment.versions).toEqual({ kubernetes: "v1.34.1 and v1.34.2" });
});

test("a right is unused only if no shard used it", () => {
  const shards = [shard(1, 2, { unusedRights: ["get a", "get b"] }), shard(2, 2, { unusedRights: ["get b", "get c"] })];
  expect(mergeShards(shards).unusedRights).toEqual(["get b"]);
});

test("the command rebuilds the page, writes a baseline, and exits with the verdict", async () => {
  const root = await scratchDir();
  const [one, two, out, known] = ["1", "2", "out", "known.yaml"].map((name) => join(root, name));
  await Promise.all([writeReports(shard(1, 2).report, one), writeReports(shard(2, 2).report, two)]);
  const merge = (...args: string[]) => reportCommand(["merge", two, one, "--report-dir", out, ...args]);

  expect(await merge("--write-baseline", known)).toEqual({
    code: 1,
    printed: expect.stringMatching(/\n2 passed, 1 failed, 0 skipped$/),
  });
  expect(await readFile(join(out, "report.html"), "utf8")).toContain("fetched by alice");
  expect((await merge("--baseline", known)).code).toBe(0);
});

test("runs of different suites are joined, each with all its shards", () => {
  const other = { dir: "git", report: judge(record([checked("d", "leak")])) };
  expect(mergeShards([shard(2, 2), other, shard(1, 2)])).toMatchObject({
    scenarios: [{ id: "c" }, { id: "a" }, { id: "b" }, { id: "d" }],
    invariants: [{ status: "failed", checkedIn: expect.arrayContaining(["b", "c", "d"]) }],
  });
  expect(() => mergeShards([shard(1, 2), other])).toThrow("missing shard 2/2");
  expect(() => mergeShards([other, other])).toThrow("more than once");
});
