import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { createTwoFilesPatch } from "diff";
import { afterAll, beforeAll, expect, test } from "vitest";
import { selectByDiff } from "../src/coverage/select.ts";
import { runOrThrow } from "../src/process/group.ts";
import { buildGoSubject, go, goSource, hasGo } from "./support/go.ts";
import { Sandbox } from "./support/harness.ts";

const name = ["--name", `loop-${process.pid}`];
let sandbox: Sandbox;

beforeAll(async () => {
  sandbox = await Sandbox.create(process.env);
  const { stderr, code } = await sandbox.run(["env", "up", ...name]);
  expect(code, stderr).toBe(0);
});
afterAll(async () => {
  await sandbox.run(["env", "down", ...name]);
  await sandbox[Symbol.asyncDispose]();
});

const failing = [
  "run",
  ...name,
  "--scenario",
  "status-names-function",
  "--mutant",
  "operator-omits-runtime",
  "--pause",
];

test("--pause holds a failure until Enter, and its exports reach the scenario's objects", async () => {
  const input = new PassThrough();
  const started = sandbox.start(failing, {}, input);
  const exports = (await started.shows("Press Enter")).match(/^ +export .*$/gm).join("\n");
  const kubectl = (args) =>
    runOrThrow("sh", ["-ec", `${exports}\nkubectl -n "$NAMESPACE" ${args}`], {
      env: { PATH: "/usr/bin:/bin", HOME: sandbox.dir },
    });
  expect(await kubectl("get functions -o name")).toContain("function.functions.dev/");
  // Only an operator that is alive takes its finalizer off.
  await kubectl("delete functions --all --timeout=120s");
  input.write("\n");
  expect((await started.ended).code).toBe(1);
});

test("--pause goes on where the input is closed, and ends at an interrupt", async () => {
  expect(await sandbox.run(failing)).toMatchObject({ code: 1, stderr: expect.stringContaining("input is closed") });
  const started = sandbox.start(failing, {}, new PassThrough());
  await started.shows("Press Enter");
  process.kill(started.pid, "SIGINT");
  expect(await started.ended).toMatchObject({ code: 3, stdout: expect.stringContaining("interrupted by SIGINT") });
});

test("--coverage refuses subjects that have none", async () => {
  const { code, stderr } = await sandbox.run(["run", ...name, "--coverage", "--cli", "/bin/sh"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("`go build -cover`, and none of these is: --cli")]);
});

test("with an operator for each scenario, one that adds a namespace passes, and the report says so", async () => {
  const args = ["run", ...name, "--operator-per-scenario", "--scenario", "scope-secret-of-other-namespace"];
  const { code, stdout } = await sandbox.run(args);
  expect(code, stdout).toBe(0);
  expect(await sandbox.report()).toMatchObject({ environment: { operatorPerScenario: true } });
});

test.skipIf(!hasGo)("the coverage of two runs is merged, read by Go, and selects by a diff", async () => {
  const cli = await buildGoSubject(sandbox.dir, "-cover");
  const ids = ["cli-describe-not-deployed", "crd-printer-columns"];
  for (const id of ids)
    await sandbox.run(["run", ...name, "--coverage", "--cli", cli, "--scenario", id, "--report-dir", id]);
  await sandbox.run(["report", "merge", ...ids, "--report-dir", "results"]);
  const results = join(sandbox.dir, "results");
  expect(await go("tool", "cover", `-func=${join(results, "scenario-coverage.out")}`)).toMatch(/Price\s+[1-9]/);
  expect(await readFile(join(results, "records", `${ids[0]}.jsonl`), "utf8")).not.toMatch(/covmeta|GOCOVERDIR/);

  const source = await readFile(join(goSource, "shop", "shop.go"), "utf8");
  const edited = source.replace("price := base", "price := 1").replace("price--", "price++");
  expect(
    await selectByDiff(
      results,
      createTwoFilesPatch("a/shop/shop.go", "b/shop/shop.go", source, edited),
      ids.map((id) => ({ id })),
    ),
  ).toEqual({
    scenarios: [ids[0]],
    untested: [{ file: "shop/shop.go", lines: "25" }],
  });

  // No later run may pass this coverage off as its own.
  await sandbox.run(["run", ...name, "--scenario", ids[1]]);
  expect((await readdir(results)).filter((file) => file.includes("coverage"))).toEqual([]);
});
