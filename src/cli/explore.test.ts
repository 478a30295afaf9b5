import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";

test.each([
  ["--cases 0", "whole number from 1"],
  ["--seed -1", "whole number from 0"],
  ["--cli ./absent", 'no file "./absent"'],
])("explore %s exits with 2 and names the cause", async (line, cause) => {
  await using sandbox = await Sandbox.create(process.env);
  const { code, stderr } = await sandbox.run(["explore", ...line.split(" ")]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
});

/** Every case shows it, so the test does not depend on which comes first. */
const EXITS = {
  defect: "deploy always fails.",
  killedBy: ["pairs-raw-file"],
  edits: [
    {
      file: "src/reference/cli/commands/deploy.ts",
      find: "const dir = functionDir(flags, context);",
      replace: 'const dir = functionDir(flags, context); throw new UsageError("<planted>");',
    },
  ],
};

test("a new defect is shrunk, and written as commands and as a scenario", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const read = (file: string) => readFile(join(sandbox.dir, "results", file), "utf8");
  await writeFile(join(sandbox.dir, "exits.yaml"), JSON.stringify(EXITS));

  const ended = await sandbox.run(["explore", "--mutant", "./exits.yaml", "--seed", "2", "--cases", "1"]);

  expect(ended).toMatchObject({ code: 1, stdout: expect.stringContaining("1 new finding in 1 case.") });
  expect(JSON.parse(await read("explore.json"))).toMatchObject({
    seed: 2,
    cases: 1,
    findings: [
      {
        summary: expect.stringContaining("<planted>"),
        known: false,
        steps: expect.arrayContaining([expect.stringContaining("func deploy --image")]),
        scenario: expect.stringContaining('= {\n  steps: [\n    {"do":"deploy"},\n  ],'),
      },
    ],
  });
  expect(await read("explore.html")).toContain("&lt;planted&gt;");
  expect(await read("explore.md")).toContain("play(fixtures, history)");
});
