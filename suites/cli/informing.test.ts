// Commands that only inform. Little is promised of their words, but with these in the record a review sees them change.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, nodeFunction, suite } from "func-conformance";
import { refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], basis: "expected" });

scenario(
  "cli-help",
  {
    title: "Each command that the help lists has help of its own",
    level: "should",
    harm: "cosmetic",
    source: "Command Line Interface Guidelines, clig.dev: Help",
  },
  async ({ cli }) => {
    const { stdout } = await cli.succeeds(["--help"]);
    const commands = [...stdout.matchAll(/^ {2}([a-z]+)[ |]/gm)].map(([, name = ""]) => name);
    expect(commands, "the commands that are listed").toContain("deploy");

    const silent: string[] = [];
    for (const command of commands) {
      const { code, stdout: help } = await cli.run([command, "--help"]);
      if (code !== 0 || !help.includes(command) || help === stdout) silent.push(command);
    }

    expect(silent, "the commands without help").toEqual([]);
  },
);

const QUESTIONS = [
  ...["version", "version --verbose", "version --output yaml", "environment", "environment --format yaml"],
  ...["languages", "templates", "repository list", "config envs", "config labels", "config volumes"],
  ...["bash", "zsh", "fish"].map((shell) => `completion ${shell}`),
];
/** What a shell asks a program that is written with Cobra, at a Tab. */
const TABS = [
  ...["create --language", "create --language go --template", "describe --output", "delete"],
  ...["--builder", "--builder-image", "--deployer"].map((flag) => `deploy ${flag}`),
];

scenario(
  "cli-only-informs",
  {
    title: "A command that only informs, or a shell's completion, neither crashes nor changes the function's files",
    level: "should",
    source: "No panic; and asking changes nothing",
  },
  async ({ check, cli }) => {
    const cwd = await cli.directory(nodeFunction());
    const files = async (): Promise<unknown> => ({
      names: (await readdir(cwd)).filter((name) => name !== ".func").sort(),
      funcYaml: await readFile(join(cwd, "func.yaml"), "utf8"),
    });
    const before = await files();
    expect((await cli.succeeds(["languages"], { cwd })).stdout, "the languages").toContain("node");
    const askAll = async (calls: string[][]): Promise<void> => {
      // A CLI may lack any of them.
      for (const args of calls) {
        const result = await cli.run(args, { cwd });
        if (result.code !== 0) refusal(result, args.join(" "));
      }
    };

    await check("commands", () => askAll(QUESTIONS.map((line) => line.split(" "))));
    await check("completion", { harm: "cosmetic" }, () =>
      askAll(TABS.map((line) => ["__complete", ...line.split(" "), ""])),
    );
    await check.equal("the files", before, files, { harm: "data-loss" });
  },
);
