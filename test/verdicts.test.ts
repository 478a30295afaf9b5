// Subjects that a careless judge would get wrong, each with the verdict that it deserves.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readResults } from "../src/report/store.ts";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";

const name = `verdicts-${process.pid}`;
let sandbox: Sandbox;

beforeAll(async () => {
  sandbox = await Sandbox.create(process.env);
  const { code, stderr } = await sandbox.run(["env", "up", "--name", name]);
  expect(code, stderr).toBe(0);
  return async () => {
    await sandbox.run(["env", "down", "--name", name]);
    await sandbox[Symbol.asyncDispose]();
  };
});

/** `@FILE` is one of the subjects. */
async function exitsWith(wanted, line) {
  const words = line.split(" ").map((word) => word.replace(/^@/, () => `${packagePath("fixtures/verdict-subjects")}/`));
  const { code, stdout, stderr } = await sandbox.run(words[0] === "report" ? words : [...words, "--name", name]);
  expect(code, stdout + stderr).toBe(wanted);
}
const report = (dir = "results") => readResults(join(sandbox.dir, dir));
const failedChecks = ({ scenarios }) =>
  scenarios.flatMap(({ checks }) => checks).filter(({ status }) => status === "failed");

describe("with a baseline that lists one leak into the log", () => {
  const scenario = "--scenario middleware-build-error-redacted";
  beforeAll(async () => {
    await exitsWith(1, `run ${scenario} --mutant @logs-build-output.yaml --report-dir log --write-baseline log.yaml`);
    await exitsWith(0, "report merge log --report-dir known --baseline log.yaml");
  });

  test("another credential in the log fails the run", async () => {
    const subject = "--operator @token-logging-operator.js --config @reference-config.yaml";
    await exitsWith(1, `run --scenario git-token ${subject} --baseline log.yaml`);
    const { invariants } = await report();
    expect(invariants.filter(({ status }) => status === "failed")).toMatchObject([{ id: "no-credential-leaks" }]);
  });

  test("the same credential in the status fails the run, and the comparison", async () => {
    await exitsWith(1, `run ${scenario} --mutant operator-quotes-credentials --baseline log.yaml --report-dir status`);
    expect(failedChecks(await report("status"))).toMatchObject([{ name: "no login in the status" }]);
    await exitsWith(1, "report compare log status");
  });
});

describe("a CLI whose wrong answers turn into panics and nulls", () => {
  const baseline = "--baseline @first-format-baseline.yaml";
  beforeAll(async () => {
    await exitsWith(1, "run --scenario cli-list-runtime --cli @no-runtime-cli --report-dir wrong");
    await exitsWith(1, "run --scenario cli-list-runtime --cli @garbling-cli --report-dir panics");
  });

  test("is not excused by an old entry for the wrong answer", async () => {
    await exitsWith(0, `report merge wrong --report-dir judged ${baseline}`);
    await exitsWith(1, `report merge panics --report-dir judged ${baseline}`);
  });

  test("is a regression, although the scenario failed before", () => exitsWith(1, "report compare wrong panics"));

  test("fails, and cannot void the verdict", async () => {
    await exitsWith(1, "run --scenario cli-describe-failed-update --scenario cli-describe --cli @garbling-cli");
    expect((await report()).counts).toMatchObject({ failed: 2, error: 0 });
  });
});

test("a matrix lends no pass in which the operator used its CLI, and keeps no cell of the one before", async () => {
  const matrix = "matrix --scenario status-describes-service --report-dir matrix";
  await exitsWith(1, `${matrix} --operator @describing-operator.js --cli func-ref @no-describe-cli`);
  const cells = await readdir(join(sandbox.dir, "matrix", "cells"));
  const reports = await Promise.all(cells.sort().map((cell) => report(join("matrix", "cells", cell))));
  expect(reports.map(({ verdict }) => verdict)).toEqual(["passed", "failed"]);

  await exitsWith(2, `${matrix} --cli ./typo`);
  expect(await readdir(join(sandbox.dir, "matrix"))).toEqual([]);
});

test("what a stand-in refuses is not blamed on the subject", async () => {
  await exitsWith(3, "run --scenario remote-upload --mutant @retrying-pipeline.yaml");
  expect((await report()).scenarios[0].checks).toContainEqual(expect.objectContaining({ owner: "stand-in" }));
});

test("a field that the CLI writes and the CRD drops is a mismatch of the pair", async () => {
  await exitsWith(1, "run --scenario sync-creates-function --mutant @dropped-field.yaml");
  expect(failedChecks(await report())).toMatchObject([
    { name: "the branch", owner: "pair", cause: "spec.repository.revision dropped" },
  ]);
});

test("a needless build fails, although it starts late", async () => {
  const subjects = "--operator @needless-build-operator.js --operator-cli @slow-cli";
  await exitsWith(1, `run --scenario middleware-current-untouched ${subjects}`);
  expect(failedChecks(await report())).toContainEqual(expect.objectContaining({ kind: "miss" }));
});

test("an operator that takes a second pass after five seconds passes", () =>
  exitsWith(
    0,
    "run --scenario middleware-outdated-rebuild --scenario middleware-current-untouched --mutant @second-pass.yaml",
  ));

test("an operator that backs off from five seconds passes", () =>
  exitsWith(0, "run --scenario resilience-api-server-error --mutant @slow-back-off.yaml"));
