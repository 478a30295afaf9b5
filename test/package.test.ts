import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runOrThrow } from "../src/process/group.ts";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";
import { installPacked } from "./support/packed.ts";

const manifest = JSON.parse(await readFile(packagePath("package.json"), "utf8"));

test("the example project's scenario and one of ours pass from the packed package", { timeout: 300_000 }, async () => {
  await using sandbox = await Sandbox.create(process.env);
  const project = join(sandbox.dir, "project");
  await cp(packagePath("examples", "own-scenarios"), project, { recursive: true });
  await installPacked(project, process.env);
  const node = (...args: string[]) =>
    runOrThrow(process.execPath, args, { cwd: project, env: { ...process.env, TMPDIR: sandbox.dir } });

  const results = JSON.parse(await node("node_modules/vitest/vitest.mjs", "run", "--reporter=json"));

  expect(results).toMatchObject({ numPassedTests: 1, numTotalTests: 1 });
  expect(await sandbox.environments()).toEqual([]);

  // That flag replaced the project's reporters. Ours gives the verdict and the reports.
  const attemptsIn = async (dir) =>
    JSON.parse(await readFile(join(project, dir, "report.json"), "utf8")).scenarios[0].attempts;
  expect(await node("node_modules/vitest/vitest.mjs", "run")).toContain("1 passed, 0 failed, 0 skipped");
  expect(await attemptsIn("results")).toMatchObject([{ status: "passed", location: "team.test.ts:5" }]);

  const command = `node_modules/${manifest.name}/${manifest.bin[manifest.name]}`;
  await node(command, "run", "--scenario", "git-missing-branch", "--report-dir", "ours");
  expect(await attemptsIn("ours")).toMatchObject([{ status: "passed", location: expect.stringMatching(/^suites\//) }]);
});
