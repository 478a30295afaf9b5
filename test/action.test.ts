import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../src/util/package-root.ts";
import { scratchDir } from "../src/util/scratch-dir.ts";

interface Step {
  id: string;
  run: string;
  env?: Record<string, string>;
}

const action = parse(await readFile(packagePath("action.yml"), "utf8"));
const steps: Step[] = action.runs.steps;

/** A workspace in which a step runs as on a runner, against a harness that prints its arguments and exits with 1. */
async function workspace() {
  const cwd = await scratchDir();
  await mkdir(join(cwd, "bin"));
  await writeFile(
    join(cwd, "bin/func-conformance.js"),
    "console.log(JSON.stringify(process.argv.slice(2))); process.exit(1)",
  );
  const run = async (id: string, inputs: Record<string, string>, extraEnv = {}) => {
    const step = steps.find((each) => each.id === id) as Step;
    const env = Object.entries(step.env ?? {}).map(([name, expression]) => {
      const input = /([\w-]+) }}$/.exec(expression)?.[1] ?? "";
      return [name, inputs[input] ?? action.inputs[input]?.default ?? ""];
    });
    const options = {
      cwd,
      env: { ...Object.fromEntries(env), GITHUB_ACTION_PATH: cwd, ...extraEnv },
      reject: false,
      lines: true,
    } as const;
    return await execa("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], options);
  };
  return { cwd, run };
}

test("no expression is spliced into a script", () => {
  for (const { run } of steps) expect(run).not.toContain("${{");
});

test("inputs become arguments word for word, and the step ends as the harness does", async () => {
  const { run } = await workspace();
  const cli = "my bin/$(echo func); *";
  const { stdout, exitCode } = await run("run", { cli, suites: "git, secrets\n*", args: "--name\nmy env\n" });
  expect(stdout[0]).toMatch(/^::stop-commands::[\da-f-]{36}$/);
  expect(JSON.parse(stdout[1] ?? "")).toEqual([
    ...["run", `--cli=${cli}`, "--suite=git", "--suite=secrets", "--suite=*"],
    ...["--report-dir=func-conformance-results", "--name", "my env"],
  ]);
  expect(exitCode).toBe(1);
});

test("every input reaches the command line", async () => {
  const names = Object.keys(action.inputs).filter((name) => !/^(base-|diff|fail-on-change|upgrade)/.test(name));
  const { stdout } = await (await workspace()).run("run", Object.fromEntries(names.map((name) => [name, `<${name}>`])));
  for (const name of names) expect(stdout[1]).toContain(`<${name}>`);
});

test("any base input makes it a review, and a base report that is not there leaves a run", async () => {
  const { cwd, run } = await workspace();
  await mkdir(join(cwd, "old"));
  await writeFile(join(cwd, "old/report.json"), "");
  const args = async (inputs: Record<string, string>) =>
    JSON.parse((await run("run", { ...inputs, "report-dir": "out" })).stdout[1] ?? "").join(" ");

  expect(await args({ cli: "new", "base-cli": "func@1.22.2", config: "new.yaml", "fail-on-change": "true" })).toBe(
    "review --base-cli=func@1.22.2 --base-config=/dev/null --fail-on-change --cli=new --config=new.yaml --report-dir=out",
  );
  expect(await args({ "base-report": "old", diff: "pr.diff" })).toBe(
    "review --base-report=old --diff=pr.diff --report-dir=out",
  );
  expect(await args({ "base-report": "gone", diff: "pr.diff" })).toBe("run --report-dir=out");
  for (const name of Object.keys(action.inputs).filter((each) => /^base-(?!report)/.test(each)))
    expect(await args({ "base-operator": "old", [name]: "<given>" })).toContain(`--${name}=<given>`);
  for (const odd of [
    { "base-cli": "a", merge: "b" },
    { "base-cli": "./old", "func-util": "util" },
  ]) {
    expect(await run("run", odd)).toMatchObject({ exitCode: 2, stdout: [expect.stringMatching(/^::error/)] });
  }
});

test("with upgrade, the base is today's pair, and the answer becomes the summary and an output", async () => {
  const { cwd, run } = await workspace();
  const { stdout } = await run("run", { upgrade: "true", cli: "new", "base-cli": "old", "report-dir": "." });
  expect(JSON.parse(stdout[1] ?? "")).toEqual(["upgrade", "--base-cli=old", "--cli=new", "--report-dir=."]);

  await writeFile(join(cwd, "upgrade.json"), '{ "verdict": "unsafe" }');
  await writeFile(join(cwd, "upgrade.md"), "Not safe.");
  await run("publish", { "report-dir": ".", marker: "none" }, { GITHUB_STEP_SUMMARY: "summary", GITHUB_OUTPUT: "out" });
  const written = await Promise.all(["summary", "out"].map((name) => readFile(join(cwd, name), "utf8")));
  expect(written).toEqual(["Not safe.", "upgrade=unsafe\n"]);
});

test("merge takes each subdirectory as a shard", async () => {
  const { cwd, run } = await workspace();
  for (const name of ["one", "t w o"]) await mkdir(join(cwd, "-shards", name), { recursive: true });
  const { stdout } = await run("run", { merge: "-shards", "report-dir": "out" });
  expect(JSON.parse(stdout[1] ?? "")).toEqual([
    "report",
    "merge",
    "./-shards/one/",
    "./-shards/t w o/",
    "--report-dir=out",
  ]);
});

test("a report that an earlier step left is not published", async () => {
  const { cwd, run } = await workspace();
  for (const name of ["report.json", "marker"]) await writeFile(join(cwd, name), "");
  const { stdout } = await run("publish", { "report-dir": ".", marker: "marker" });
  expect(stdout).toEqual([expect.stringContaining("No report was written")]);
});

test("a base report is compared, and one that is not there costs only a warning", async () => {
  const { cwd, run } = await workspace();
  await mkdir(join(cwd, "my base"));
  for (const name of ["report.json", "my base/report.json"]) await writeFile(join(cwd, name), "");
  const publish = async (base: string) =>
    (await run("publish", { "report-dir": ".", marker: "none", "base-report": base })).stdout;
  expect(await publish("my base")).toEqual(['["report","github","--base=my base","--","."]']);
  expect(await publish("gone")).toEqual([expect.stringMatching(/^::warning/), '["report","github","--","."]']);
  expect(await publish("")).toEqual(['["report","github","--","."]']);
  await writeFile(join(cwd, "review.json"), "");
  expect(await publish("my base")).toEqual(['["report","github","--","."]']);
});

test("the operator's directory is made, with sudo only if need be, and a refusal does not end the job", async () => {
  const { cwd, run } = await workspace();
  await writeFile(join(cwd, "bin/sudo"), '#!/bin/sh\necho "sudo $*"; exit 1\n', { mode: 0o755 });
  const make = (dir: string) => run("git-repos", {}, { GIT_REPOS: dir, PATH: `${join(cwd, "bin")}:/usr/bin:/bin` });
  expect(await make("repos")).toMatchObject({ exitCode: 0, stdout: [] });
  expect(await readdir(cwd)).toContain("repos");
  expect(await make("no/parent")).toMatchObject({
    exitCode: 0,
    stdout: [expect.stringMatching(/^sudo -n install -d -o \d+ no\/parent$/), expect.stringMatching(/^::warning/)],
  });
});
