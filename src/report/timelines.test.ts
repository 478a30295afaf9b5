import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attempt, failed, record, reportCommand, START } from "../../test/support/sample-run.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "../verdict/judge.ts";
import { writeReports } from "./store.ts";
import { PAGE_BUDGET, thinOut } from "./timelines.ts";

test("thinning keeps the last entry of every source, and its notes count all that went, also the second time", () => {
  const sources = fc.array(fc.constantFrom("log" as const, "api" as const, "step" as const), {
    maxLength: 300,
    size: "max",
  });
  fc.assert(
    fc.property(sources, fc.nat(100), fc.nat(50), (all, first, second) => {
      const entries = all.map((source, time) => ({ time, source, summary: "x" }));
      const thinned = thinOut(thinOut(entries, first), second);
      for (const source of all) {
        expect(thinned.findLast((entry) => entry.source === source)).toBe(entries[all.lastIndexOf(source)]);
      }
      const count = thinned.reduce((sum, { summary }) => sum + Number(/\d+/.exec(summary)?.[0] ?? 1), 0);
      expect(count).toBe(entries.length);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("a merge keeps huge timelines whole in their file, and gives the page their ends", async () => {
  const [dir, out] = [await scratchDir(), await scratchDir()];
  const report = judge(record([failed("a", "no"), attempt("b"), attempt("c")]));
  const timelines = report.scenarios.map(({ id }) => {
    const entries = Array.from({ length: 800 }, (_, n) => {
      return { time: START + n, source: "log" as const, summary: `${id}-${n}é`, detail: "x".repeat(12_000) };
    });
    return { scenario: id, attempt: 0, entries };
  });
  await writeFile(join(dir, "report.json"), JSON.stringify(report));
  await writeFile(
    join(dir, "timelines.json"),
    `\ufeff${JSON.stringify({ timelines, schemaVersion: 1, startedAt: report.startedAt })}\r\n`,
  );
  await reportCommand(["merge", dir, "--report-dir", out]);

  const written = JSON.parse(await readFile(join(out, "timelines.json"), "utf8"));
  expect(JSON.stringify(written.timelines) === JSON.stringify(timelines)).toBe(true);
  expect((await stat(join(out, "report.html"))).size).toBeLessThan(PAGE_BUDGET);
  expect((await readFile(join(out, "report.html"), "utf8")).match(/\w-799é/g)).toEqual(["a-799é", "b-799é", "c-799é"]);
});

test.each([
  ['{"timelines":[', /ends too early/],
  ['{"timelines":[{"scenario":1}]}', /is not a run's timelines/],
  ["[".repeat(100), /nested more than 20 deep/],
  ['{"schemaVersion":1,"startedAt":"2020-01-01T00:00:00Z","timelines":[]}', /from another run/],
])("a large timelines.json that starts with %j is refused, and nothing is written", async (start, cause) => {
  const [dir, out] = [await scratchDir(), await scratchDir()];
  await writeReports(judge(record([attempt("a")])), dir);
  await writeFile(join(dir, "timelines.json"), start.padEnd(9 * 2 ** 20));
  await expect(reportCommand(["merge", dir, "--report-dir", out])).rejects.toThrow(cause);
  expect(await readdir(out)).toEqual([]);
});
