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
  const names = Object.keys(action.inputs).filter((name) => !name.startsWith("base-"));
  const { stdout } = await (await workspace()).run("run", Object.fromEntries(names.map((name) => [name, `<${name}>`])));
  for (const name of names) expect(stdout[1]).toContain(`<${name}>`);
});

test("a base subject runs first, with its own companions and without the baseline, and is compared", async () => {
  const { cwd, run } = await workspace();
  await writeFile(
    join(cwd, "bin/func-conformance.js"),
    `const args = process.argv.slice(2); console.log(args.join(" ")); process.exitCode = 1;
    if (args[0] === "run" && !args.includes("--cli=func@0"))
      require("node:fs").writeFileSync(args.at(-1).split("=")[1] + "/report.json", "");`,
  );
  await mkdir(join(cwd, "out/base"), { recursive: true });
  const common = { profile: "contract", "write-baseline": "known", "report-dir": "out" };
  const lines = async (inputs: Record<string, string>) => (await run("run", { ...common, ...inputs })).stdout.slice(1);
  const base = "--profile=contract --report-dir=out/base";

  const own = { cli: "new", "operator-cli": "new", "func-util": "util" };
  expect(await lines({ ...own, "base-cli": "func@1.22.2" })).toEqual([
    `run --cli=func@1.22.2 --operator-cli=func@1.22.2 ${base}`,
    "run --cli=new --operator-cli=new --func-util=util --profile=contract --write-baseline=known --report-dir=out",
  ]);
  expect((await lines({ "base-cli": "old", config: "new.yaml", "base-config": "old.yaml" }))[0]).toBe(
    `run --cli=old --config=old.yaml ${base}`,
  );
  const operators = { "operator-image": "new", "operator-manifest": "new.yaml", "base-operator": "old" };
  expect((await lines({ ...operators, "base-operator-manifest": "old.yaml" }))[0]).toBe(
    `run --operator=old --operator-manifest=old.yaml ${base}`,
  );
  expect((await run("publish", { ...common, ...operators, marker: "none" })).stdout).toEqual([
    "report github --base=out/base -- out",
  ]);

  // The base's report from above is still there, and must not pass for this one's.
  expect(await run("run", { ...common, "base-cli": "func@0" })).toMatchObject({ exitCode: 2, stdout: { length: 2 } });
  for (const odd of [
    { "base-cli": "a", "base-report": "b" },
    { "base-func-util": "a" },
    { "base-cli": "./old", "func-util": "util" },
    { "base-operator-manifest": "a" },
  ]) {
    expect(await run("run", odd)).toMatchObject({ exitCode: 2, stdout: [expect.stringMatching(/^::error/)] });
  }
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
