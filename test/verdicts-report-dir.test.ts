import { cp, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claimReportDir } from "../src/report/claim.ts";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";

const EARLIER = packagePath("fixtures/reports-v1/shard-1");

test.each(["run --cli ./typo", "run --scenario typo", "mutants --mutant typo"])(
  "%s leaves no earlier report to pass for its own",
  async (line) => {
    await using sandbox = await Sandbox.create(process.env);
    await cp(EARLIER, join(sandbox.dir, "results"), { recursive: true });

    expect(await sandbox.run(line.split(" "))).toMatchObject({ code: 2, stderr: expect.stringContaining("typo") });
    expect(await readdir(join(sandbox.dir, "results"))).toEqual([]);
  },
);

test.each([
  [["run"], "junit.xml"],
  [["matrix"], "matrix.md"],
  [["report", "merge", EARLIER, EARLIER.replace(/1$/, "2")], "report.json"],
])("%j does not replace somebody else's %s", async (args, name) => {
  await using sandbox = await Sandbox.create(process.env);
  await mkdir(join(sandbox.dir, "mine"));
  await writeFile(join(sandbox.dir, "mine", name), "mine");

  const ended = await sandbox.run([...args, "--report-dir", "mine"]);

  expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining(name) });
  expect(await readFile(join(sandbox.dir, "mine", name), "utf8")).toBe("mine");
});

test("a second run cannot have the directory of one that is under way", async () => {
  await using sandbox = await Sandbox.create(process.env);
  await using _first = await claimReportDir(join(sandbox.dir, "results"));

  const ended = await sandbox.run(["run", "--scenario", "cli-create"]);

  expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining("another run is writing to results") });
});
