import { expect, test } from "vitest";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";

async function run(cli, ...scenarios) {
  await using sandbox = await Sandbox.create(process.env);
  const selection = scenarios.flatMap((id) => ["--scenario", id]);
  const ended = await sandbox.run(["run", "--cli", packagePath("fixtures", "rough-subjects", cli), ...selection]);
  return { ...ended, report: await sandbox.report() };
}

test("a CLI that has only the new names of the git flags and variables builds from git", async () => {
  const { code, stdout, report } = await run("renamed-cli", "remote-git", "remote-git-settings");

  expect(code, stdout).toBe(0);
  expect(report).toMatchObject({ scenarios: [{ status: "passed" }, { status: "passed" }] });
});

test("a CLI whose describe prints null fails for that, and the run keeps its verdict", async () => {
  const { code, stdout, report } = await run("null-describing-cli", "cli-describe-failed-update", "cli-list-empty");

  expect(code, stdout).toBe(1);
  expect(Object.fromEntries(report.scenarios.map(({ id, status }) => [id, status]))).toEqual({
    "cli-describe-failed-update": "failed",
    "cli-list-empty": "passed",
  });
});
