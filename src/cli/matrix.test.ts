import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { runOrThrow } from "../process/group.ts";
import { readResults } from "../report/store.ts";
import { packagePath } from "../util/package-root.ts";

test.each([
  ["--cli func-ref ./absent", 'no file "./absent"'],
  ["--operator-cli a b", "2 files for func-ref-operator"],
  ["--write-baseline known.yaml", "report merge"],
  ["--env existing", "--context"],
])("matrix %s exits with 2 and names the cause", async (line, cause) => {
  await using sandbox = await Sandbox.create(process.env);
  const { code, stderr } = await sandbox.run(["matrix", "--scenario", "cli-list-empty", ...line.split(" ")]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await sandbox.environments()).toEqual([]);
});

test("pairings share one environment and their results, outlast one that cannot start, and are kept at Ctrl-C", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const operator = packagePath("bin", "func-ref-operator.js");
  const manifest = await runOrThrow(process.execPath, [operator, "manifests", "--image", "a.invalid/b:1"], {
    env: process.env,
  });
  const files = {
    "own.yaml": manifest,
    "refused.yaml": `${manifest}\n---\n{ apiVersion: v1, kind: Nonsense, metadata: { name: a } }`,
    // A binding that keeps its name and gets another role cannot be applied over the earlier one.
    "renamed.yaml": manifest.replaceAll(/manager-role$/gm, "manager-role-2"),
    ...Object.fromEntries(["refused", "late", "never"].map((name) => [name, "#!/bin/sh\nexec sleep 600"])),
    "<b> copy": `#!/bin/sh\nexec node '${operator}' "$@"`,
  };
  expect(files["renamed.yaml"]).not.toBe(manifest);
  for (const [name, text] of Object.entries(files)) await writeFile(join(sandbox.dir, name), text, { mode: 0o755 });

  const started = sandbox.start([
    ...["matrix", "--scenario", "cli-list-empty", "--scenario", "status-not-deployed"],
    ...["--operator", "./refused", "./<b> copy", "func-ref-operator", "./late", "./never"],
    ...["--operator-manifest", "refused.yaml", "renamed.yaml", "own.yaml", "own.yaml"],
  ]);
  await started.shows("Pairing 4 of 5");
  process.kill(started.pid, "SIGINT");
  const { code, stdout, stderr } = await started.ended;

  const results = join(sandbox.dir, "results");
  const { cells } = JSON.parse(await readFile(join(results, "matrix.json"), "utf8"));
  expect(
    cells.map(({ verdict }) => verdict),
    stdout + stderr,
  ).toEqual(["error", "passed", "passed", "error", "error"]);
  expect(code).toBe(3);
  const reports = await Promise.all(cells.map(({ reportDir }) => readResults(join(results, reportDir))));
  expect(reports[0].error).toContain("Nonsense");
  expect(reports[4].error).toBe("interrupted by SIGINT");
  expect(new Set(reports.map(({ environment }) => environment.name)).size).toBe(1);
  expect(stderr.match(/^pass +cli-list-empty/gm)).toHaveLength(1);
  expect(reports[2].scenarios.map(({ status, attempts }) => [status, attempts[0].sharedFrom])).toEqual([
    ["passed", { cli: "func-ref", operator: "./<b> copy" }],
    ["passed", undefined],
  ]);
  expect(await sandbox.environments()).toEqual([]);
});

test("one version for several CLIs is refused", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const config = join(sandbox.dir, "config.yaml");
  await writeFile(config, "cli: { version: pr-1 }");
  const { code, stderr } = await sandbox.run(["matrix", "--cli", "func-ref", "/bin/sh", "--config", config]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("this matrix has several") });
});
