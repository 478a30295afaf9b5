import { readFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { profiles } from "../contract/requirement.ts";
import { environmentKinds } from "../environments/environment.ts";
import type { Env } from "../process/group.ts";
import { addSecretCommands } from "../secret/commands.ts";
import { packagePath } from "../util/package-root.ts";
import type { Job } from "./apart.ts";
import { addReportCommands } from "./report.ts";

const EXIT_CODES = `
Exit codes:
  0  everything that ran conforms, and at least one scenario ran
  1  a subject failed
  2  bad usage or input
  3  the environment or the harness failed, so there is no verdict`;

/** The command line. Each command's code is loaded only when it runs. */
export function createProgram(env: Env): Command {
  const program = new Command("func-conformance")
    .description("Tells whether a Knative func CLI and a func-operator work together.")
    .version(JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version)
    .addHelpText("after", EXIT_CODES)
    .showHelpAfterError("(add --help for usage)")
    .exitOverride();
  const action =
    <Options>(load: () => Promise<(options: Options, env: Env) => Promise<number>>) =>
    async (options: Options): Promise<void> => {
      process.exitCode = await (await load())(options, env);
    };
  const actionApart =
    (command: Job["command"]) =>
    async (options: Job["options"]): Promise<void> => {
      process.exitCode = await (await import("./apart.ts")).apart({ command, options } as Job, env);
    };

  const run = program
    .command("run")
    .description("run scenarios and write reports")
    .option("--cli <subject>", "the func to test instead of func-ref: a path, func@VERSION or func@latest")
    .option("--operator <subject>", "the operator to test: a path, func-operator@VERSION or func-operator@latest")
    .option("--operator-image <ref>", "an operator image to test; embedded runs the program in it")
    .option("--operator-installed", "test the operator that the cluster already runs")
    .option("--operator-manifest <file>", "the operator's install manifest, with its CRD and RBAC")
    .option("--operator-cli <subject>", "the func that the operator drives instead of func-ref: a path or a release")
    .option("--func-util <path>", "upstream's func-util, which its pipelines run; a release brings it")
    .option("--write-baseline <file>", "record this run's failures as known");
  withRunSettings(withSelection(withCluster(withTarget(run)))).action(actionApart("run"));

  const matrix = program
    .command("matrix")
    .description("run every pairing of some CLIs and operators, and write the table of which work together")
    .option("--cli <subject...>", "CLIs: paths, releases such as func@1.22.2, or func-ref, the default")
    .option("--operator <subject...>", "operators: paths, releases, or func-ref-operator, the default")
    .option("--operator-image <ref...>", "further operators, as images")
    .option("--operator-installed", "the only operator is the one that the cluster already runs")
    .option("--operator-manifest <file...>", "one for all operators that are paths or images, or one for each in order")
    .option("--func-util <path...>", "one for all CLIs that are paths, or one for each in order")
    // These two are refused with a reason.
    .addOption(new Option("--operator-cli <path>").hideHelp())
    .addOption(new Option("--write-baseline <file>").hideHelp());
  withRunSettings(withSelection(withCluster(withTarget(matrix)))).action(actionApart("matrix"));

  withSelection(program.command("list"))
    .description("list the scenarios")
    .option("--json", "print JSON")
    .action(action(async () => (await import("./list.ts")).list));

  const environment = program.command("env").description("keep an environment up between runs");
  withCluster(withTarget(environment.command("up")))
    .description("start one with the reference operator, and print shell exports")
    .option("--operator-installed", "install no operator, because the cluster has one")
    .option("--json", "print JSON")
    .action(action(async () => (await import("./env.ts")).up));
  withTarget(environment.command("status"))
    .description("say whether it is up; exits with 3 if not")
    .option("--json", "print JSON")
    .action(action(async () => (await import("./env.ts")).status));
  withTarget(environment.command("down"))
    .description("remove it")
    .option("--json", "print JSON")
    .action(action(async () => (await import("./env.ts")).down));

  addSecretCommands(program, env);

  program
    .command("mutants")
    .description("check that scenarios catch each planted defect, and each subject that does nothing")
    .option("--mutant <name>", "only this mutant or null subject; may be repeated", collect)
    .option("--suite <name>", "run the null subjects only against this suite; may be repeated", collect)
    .option("--scenario <id>", "run the null subjects only against this scenario; may be repeated", collect)
    .option("--shard <i/n>", "only the i-th of n even parts", parseShard)
    .option("--jobs <n>", "how many environments to use side by side", parseCount, 3)
    .option("--no-control", "do not first check that the scenarios pass without a defect")
    .option("--report-dir <dir>", "where mutants.json goes", "results")
    .action(actionApart("mutants"));

  addReportCommands(program, env);

  program
    .command("doctor")
    .description("say what this machine lacks, and how to get it")
    .addOption(kindOption())
    .action(action(async () => (await import("./doctor.ts")).doctor));
  return program;
}

const kindOption = (): Option =>
  new Option("--env <kind>", "the kind of environment; embedded by default").choices(environmentKinds);

function withTarget(command: Command): Command {
  return command
    .addOption(kindOption())
    .option("--name <name>", "the name of an environment that is kept up", parseName);
}

function withCluster(command: Command): Command {
  return command
    .option("--context <name>", "existing: the kubeconfig context to use")
    .option("--kubeconfig <file>", "existing: the kubeconfig that holds it")
    .option("--registry <prefix>", "existing: where images may be pushed");
}

function withRunSettings(command: Command): Command {
  return command
    .option("--config <file>", "declare what cannot be detected about the subjects")
    .option("--mutant <name>", "change the reference pair: a shipped mutant, or the path of a file like one")
    .option("--require <feature>", "fail if the subjects lack this feature; may be repeated", collect)
    .option("--baseline <file>", "known failures, which do not fail the run")
    .option("--report-dir <dir>", "where reports go", "results")
    .option("--shard <i/n>", "run the i-th of n even parts", parseShard)
    .option("--repeat <n>", "run each scenario n times, and report those that are flaky", parseCount, 1)
    .option("--keep", "leave the environment up");
}

function withSelection(command: Command): Command {
  return command
    .option("--suite <name>", "only this suite; may be repeated", collect)
    .option("--scenario <id>", "only this scenario; may be repeated", collect)
    .addOption(
      new Option("--profile <profile>", "with contract, only what upstream documents or anyone expects")
        .choices(profiles)
        .default("all"),
    )
    .addOption(
      new Option("--level <level>", "with must, only the scenarios of that level").choices(["must", "should"]),
    );
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function parseName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Use up to 30 lower-case letters, digits and inner hyphens.");
}

function parseCount(text: string): number {
  if (/^[1-9]\d{0,2}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number from 1 to 999.");
}

function parseShard(text: string): { index: number; count: number } {
  const [index = 0, count = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("Use I/N with I from 1 to N, such as 2/4.");
}
