// The flags that several commands share.

import { type Command, InvalidArgumentError, Option } from "commander";
import { profiles } from "../contract/requirement.ts";
import { runtimeNames } from "../contract/runtimes.ts";
import { environmentKinds } from "../environments/environment.ts";

export function withSubjects(command: Command): Command {
  return command
    .option("--cli <subject>", "the func to test instead of func-ref: a path, func@VERSION or func@latest")
    .option("--operator <subject>", "the operator to test: a path, func-operator@VERSION or func-operator@latest")
    .option("--operator-image <ref>", "an operator image to test; embedded runs the program in it")
    .option("--operator-installed", "test the operator that the cluster already runs")
    .option("--operator-manifest <file>", "the operator's install manifest, with its CRD and RBAC")
    .option("--operator-cli <subject>", "the func that the operator drives instead of func-ref: a path or a release")
    .option("--func-util <path>", "upstream's func-util, or its image by digest; a release brings the latest");
}

/** `sidesOf` says what a flag that is left out means. */
export function withBase(command: Command): Command {
  return command
    .option("--base-cli <subject>", "the base's func: a path, a release or func-ref")
    .option("--base-operator <subject>", "the base's operator: a path, a release or func-ref-operator")
    .option("--base-operator-image <ref>", "the base's operator, as an image")
    .option("--base-operator-manifest <file>", "the install manifest of the base's operator")
    .option("--base-operator-cli <subject>", "the func that the base's operator drives")
    .option("--base-func-util <path>", "the base's func-util")
    .option("--base-config <file>", "the config file for the base's subjects")
    .option("--base-mutant <name>", "change the reference pair of the base; --mutant changes only the other side");
}

export const kindOption = (): Option =>
  new Option("--env <kind>", "the kind of environment; embedded by default").choices(environmentKinds);

export function withTarget(command: Command): Command {
  return command
    .addOption(kindOption())
    .option("--name <name>", "the name of an environment that is kept up", parseName);
}

export function withCluster(command: Command): Command {
  return command
    .option("--context <name>", "existing: the kubeconfig context to use")
    .option("--kubeconfig <file>", "existing: the kubeconfig that holds it")
    .option("--registry <prefix>", "existing: where images may be pushed");
}

/** For any command that installs subjects and writes a report. */
export function withSetup(command: Command): Command {
  return command
    .option("--config <file>", "declare what cannot be detected about the subjects")
    .option("--mutant <name>", "change the reference pair: a shipped mutant, or the path of a file like one")
    .option("--report-dir <dir>", "where reports go", "results")
    .option("--keep", "leave the environment up");
}

export function withRunSettings(command: Command): Command {
  return withSetup(command)
    .option("--require <feature>", "fail if the subjects lack this feature; may be repeated", collect)
    .option("--baseline <file>", "known failures, which do not fail the run")
    .option("--shard <i/n>", "run the i-th of n even parts", parseShard)
    .option("--repeat <n>", "run each scenario n times, and report those that are flaky", parseCount, 1);
}

export function withSelection(command: Command): Command {
  return command
    .option("--suite <name>", "only this suite; may be repeated", collect)
    .option(
      "--scenario <id>",
      "only these: an id, a pattern such as 'secret-*', or a list with commas; may be repeated",
      collect,
    )
    .addOption(
      new Option("--runtime <name>", "only the scenarios that can use this runtime, and with it").choices(runtimeNames),
    )
    .addOption(
      new Option("--profile <profile>", "with contract, only what upstream documents or anyone expects")
        .choices(profiles)
        .default("all"),
    )
    .addOption(
      new Option("--level <level>", "with must, only the scenarios of that level").choices(["must", "should"]),
    );
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function parseName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Use up to 30 lower-case letters, digits and inner hyphens.");
}

export function parseCount(text: string): number {
  if (/^[1-9]\d{0,2}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number from 1 to 999.");
}

export function parseWhole(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from ${least} to 999999999.`);
  };
}

export function parseShard(text: string): { index: number; count: number } {
  const [index = 0, count = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("Use I/N with I from 1 to N, such as 2/4.");
}
