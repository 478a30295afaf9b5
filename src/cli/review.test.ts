import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { reportCommand } from "../../test/support/sample-run.ts";

/** No check looks at this. */
const UNCHECKED = {
  defect: "The raw deployer's Service names its port otherwise.",
  killedBy: ["raw-lifecycle"],
  edits: [
    { file: "src/reference/cli/cluster/plain-spec.ts", find: 'name: "http", port', replace: 'name: "web", port' },
  ],
};

test.each([
  ["", "needs a base"],
  ["--base-cli ./absent", 'no file "./absent"'],
  ["--base-cli func-ref --diff /dev/null", "--diff needs --base-report"],
  ["--base-report results", "would replace the base"],
  ["--base-report absent", "absent/report.json does not exist"],
])("review %s exits with 2 and names the cause", async (line, cause) => {
  await using sandbox = await Sandbox.create(process.env);
  const { code, stderr } = await sandbox.run([
    "review",
    "--scenario",
    "cli-list-empty",
    ...line.split(" ").filter(Boolean),
  ]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
});

test("a change that no check sees is shown, and its base serves later reviews", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const read = async (file: string) => JSON.parse(await readFile(join(sandbox.dir, file), "utf8"));
  await writeFile(join(sandbox.dir, "port.yaml"), JSON.stringify(UNCHECKED));

  const changed = await sandbox.run([
    "review",
    "--mutant",
    "./port.yaml",
    "--scenario",
    "raw-lifecycle",
    "--fail-on-change",
  ]);
  expect(changed).toMatchObject({ code: 1, stdout: expect.stringContaining("Changed: 0 regressions") });
  expect(await read("results/review.json")).toMatchObject({
    verdict: "changed",
    ran: ["raw-lifecycle"],
    changes: [{ summary: "Service: `spec.ports[web]` replaces `spec.ports[http]`" }],
  });
  const files = { GITHUB_OUTPUT: join(sandbox.dir, "outputs"), GITHUB_STEP_SUMMARY: join(sandbox.dir, "summary") };
  await reportCommand(["github", join(sandbox.dir, "results")], files);
  expect(await readFile(files.GITHUB_OUTPUT, "utf8")).toMatch(/passed=1\n.*review=changed\nregressed=false\n$/s);
  expect(await readFile(files.GITHUB_STEP_SUMMARY, "utf8")).toContain("- Service: `spec.ports[web]` replaces");

  const stored = ["review", "--base-report", "results/base", "--fail-on-change"];
  const same = await sandbox.run(stored);
  expect(same).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Same: nothing behaves differently in 1 scenario"),
  });
  expect(same.stderr).not.toContain("The base:");

  const { madeWith, ...older } = await read("results/base/report.json");
  const gone = { scenarios: "other", flags: { cli: { value: "/absent/func", stamp: "1" } } };
  await writeFile(join(sandbox.dir, "results/base/report.json"), JSON.stringify({ ...older, madeWith: gone }));
  expect(madeWith.flags).toEqual({});
  expect(await sandbox.run(stored)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("/absent/func has changed or gone"),
  });
}, 240_000);

test("--bail stops at a regression that holds up, and says what it left", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const scenarios = ["--scenario", "cli-help,cli-invoke*,cli-list-*"];

  const result = await sandbox.run(["review", "--bail", "--mutant", "cli-command-without-help", ...scenarios]);

  expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/It stopped early, and left \d+ scenario/) });
  const review = JSON.parse(await readFile(join(sandbox.dir, "results/review.json"), "utf8"));
  expect(review).toMatchObject({ verdict: "regressed", regressions: [{ scenarios: ["cli-help"] }] });
  expect(review.ran).toHaveLength(6);
}, 240_000);
