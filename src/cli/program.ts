import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import type { Env } from "../process/group.ts";
import { addSecretCommands } from "../secret/commands.ts";
import { packagePath } from "../util/package-root.ts";
import type { Job } from "./apart.ts";
import {
  collect,
  kindOption,
  parseCount,
  parseShard,
  parseWhole,
  withBase,
  withCluster,
  withRunSettings,
  withSelection,
  withSetup,
  withSubjects,
  withTarget,
} from "./options.ts";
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

  const run = withSubjects(program.command("run"))
    .description("run scenarios and write reports")
    .option("--coverage", "collect Go's coverage for each scenario, from subjects that were built with -cover")
    .option("--operator-per-scenario", "share no operator between scenarios; --coverage does this by itself")
    .option("--pause", "stop at each failure, with its objects alive, until Enter is pressed")
    .option("--debug <subject>", "run operator, cli, operator-cli or one command (cli:deploy) under Delve")
    .option("--write-baseline <file>", "record this run's failures as known");
  withRunSettings(withSelection(withCluster(withTarget(run)))).action(actionApart("run"));

  const review = withBase(withSubjects(program.command("review")))
    .description("run the same scenarios on a base and on a change, and say what behaves differently")
    .option("--base-report <dir>", "an earlier run of the base, whose records are used again")
    .option("--diff <file>", "with a base that ran with --coverage: only what reaches this diff; - is standard input")
    .option("--bail", "stop at the first regression that holds up, and leave the other scenarios")
    .option("--fail-on-change", "exit with 1 for any change, not only for a regression")
    .option("--write-baseline <file>", "record the change's failures as known");
  withRunSettings(withSelection(withCluster(withTarget(review)))).action(actionApart("review"));

  withTarget(withBase(withSubjects(program.command("upgrade"))))
    .description("say whether it is safe to go from the base, which you run today, to the subjects, and in which order")
    .option("--config <file>", "declare what cannot be detected about the subjects")
    .option("--mutant <name>", "change the reference pair that you go to")
    .option("--context <name>", "also read the Functions of this kubeconfig context; nothing is written there")
    .option("--kubeconfig <file>", "the kubeconfig that holds it")
    .option("--report-dir <dir>", "where reports go", "results")
    .action(action(async () => (await import("./upgrade.ts")).upgrade));

  const explore = withSubjects(program.command("explore"))
    .description("play generated histories of settings and commands, and shrink those that go wrong")
    .option("--seed <n>", "the same seed gives the same cases; a new one by default", parseWhole(0))
    .option("--cases <n>", "how many to play", parseWhole(1), 50);
  withSetup(withCluster(withTarget(explore))).action(actionApart("explore"));

  const matrix = program
    .command("matrix")
    .description("run every pairing of some CLIs and operators, and write the table of which work together")
    .option("--cli <subject...>", "CLIs: paths, releases such as func@1.22.2, or func-ref, the default")
    .option("--operator <subject...>", "operators: paths, releases, or func-ref-operator, the default")
    .option("--operator-image <ref...>", "further operators, as images")
    .option("--operator-installed", "the only operator is the one that the cluster already runs")
    .option("--operator-manifest <file...>", "one for all operators that are paths or images, or one for each in order")
    .option("--func-util <path...>", "one for all CLIs that are paths, or one for each in order")
    .option("--operator-cli <subject...>", "the func that all operators drive, or one for each in order")
    // It is refused with a reason.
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
  environment
    .command("images")
    .description("list the images that a run pulls, for filling a mirror")
    .addOption(kindOption())
    .option("--operator <release>", "also that of this release, such as func-operator@0.3.2")
    .action(action(async () => (await import("./images.ts")).images));

  addSecretCommands(program, env);

  program
    .command("mutants")
    .description("check that scenarios catch each planted defect, and each subject that does nothing")
    .option("--mutant <name>", "only this mutant or null subject; may be repeated", collect)
    .option("--suite <name>", "run the null subjects only against this suite; may be repeated", collect)
    .option("--scenario <id>", "run the null subjects only against these ids or patterns; may be repeated", collect)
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
