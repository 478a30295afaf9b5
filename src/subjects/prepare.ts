import { mkdir, mkdtemp, readFile, symlink } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import type { Env } from "../process/group.ts";
import { packagePath } from "../util/package-root.ts";
import { cloneDirectoryProblem, whyNoPrivateDirectory } from "./clone-directory.ts";
import { PROBES, surveyPrograms } from "./counting.ts";
import {
  type Descriptor,
  descriptorFor,
  emptyConfig,
  readSubjectConfig,
  type SubjectConfig,
  shippedDescriptor,
} from "./descriptor.ts";
import { bundleMutant, readMutant } from "./mutant.ts";
import { identifyOperator, type OperatorFacts } from "./operator-identity.ts";
import { type OperatorManifest, parseOperatorManifest, readOperatorManifest } from "./operator-manifest.ts";
import { patienceFactor } from "./patience.ts";
import { type PreparedCli, type ProbeContext, probe, probeCli } from "./probe.ts";
import { REFERENCE, referenceDir } from "./reference.ts";
import { wantedRuntimes } from "./runtime-support.ts";
import { type Counting, type FetchedChoice, namedRoles } from "./subjects.ts";
import { prepareToolchains, type Toolchains } from "./toolchains.ts";

export interface PreparedOperator extends OperatorFacts {
  /** Absent when it only runs as a pod. */
  command: string[] | undefined;
  descriptor: Descriptor<"operator">;
  /** Why it cannot be given a clone directory of its own. */
  whyNoPrivateDirectory?: string | undefined;
}

/** All that can be learnt about the subjects without an environment. */
export interface Prepared {
  choice: FetchedChoice;
  config: SubjectConfig;
  cli: PreparedCli;
  /** Absent for an operator in a pod, which brings a CLI that cannot be asked. */
  operatorCli: PreparedCli | undefined;
  deployHelp: string;
  toolchains: Toolchains;
  operator: PreparedOperator;
  manifest: OperatorManifest | undefined;
  /** Holds the reference pair, with the mutant if there is one. */
  referenceDir: string;
  /** Holds all that was made for these subjects. */
  dir: string;
  baseEnv: Record<string, string>;
  counting?: Counting | undefined;
  operatorPerScenario?: boolean | undefined;
}

interface Context extends ProbeContext {
  referenceDir: string;
}

const COUNTERS = "counters";

export async function prepareSubjects(
  choice: FetchedChoice,
  parent: string,
  env: Env,
  signal: AbortSignal,
): Promise<Prepared> {
  const dir = await mkdtemp(join(parent, "subjects-"));
  const reference = choice.mutant ? join(dir, "mutant") : referenceDir();
  if (choice.mutant) await bundleMutant(await readMutant(choice.mutant), reference);
  const config = await readSubjectConfig(choice.config);
  const baseEnv = await baseEnvOf(env, dir);
  const survey = choice.coverage ? await surveyPrograms(choice) : undefined;
  const patience = patienceFactor(env);
  const context: Context = { env: { ...baseEnv, HOME: dir }, cwd: dir, patience, signal, referenceDir: reference };

  const forCli = { ...context, env: { ...context.env, ...config.cli.env } };
  const preparingCli = prepareCli("cli", choice, config.cli, forCli);
  const prepareOperatorCli = async (): Promise<PreparedCli | undefined> => {
    if (choice.operatorImage || choice.operatorInstalled) return undefined;
    const isSame = choice.cli === choice.operatorCli;
    // The variables in the config file are a developer's, which an operator's CLI does not get.
    if (isSame && Object.keys(config.cli.env).length === 0) return preparingCli;
    const own = isSame ? { ...config.cli, env: {} } : emptyConfig().cli;
    return prepareCli("operatorCli", choice, own, context);
  };
  const [cli, operatorCli, deployHelp, manifest] = await Promise.all([
    preparingCli,
    prepareOperatorCli(),
    commandOf("cli", choice.cli, context).then((command) => probe("cli", command, ["deploy", "--help"], forCli)),
    manifestOf(choice, context),
  ]);
  const [operator, toolchains] = await Promise.all([
    prepareOperator(choice, config.operator, manifest, context),
    prepareToolchains(wantedRuntimes({ choice, cli, operatorCli }), env, join(dir, "bin")),
  ]);
  return {
    choice,
    config,
    cli,
    operatorCli,
    deployHelp,
    toolchains,
    operator,
    manifest,
    referenceDir: reference,
    dir,
    baseEnv,
    counting: survey && { dir: join(dir, COUNTERS), uncovered: survey.uncovered },
    // An operator writes its counters only when it exits, and its calls of func do not say whom they are for.
    operatorPerScenario:
      choice.operatorPerScenario || survey?.covered.some((role) => role === "operator" || role === "operatorCli"),
  };
}

/** The file that the user named, or else the reference's program. */
async function commandOf(kind: "cli" | "operator", file: string | undefined, context: Context): Promise<string[]> {
  if (file) return [file];
  const { program = "" } = await shippedDescriptor(kind, REFERENCE[kind]);
  return [process.execPath, join(context.referenceDir, program)];
}

async function prepareCli(
  role: "cli" | "operatorCli",
  choice: FetchedChoice,
  own: SubjectConfig["cli"],
  context: Context,
): Promise<PreparedCli> {
  const file = choice[role];
  const command = await commandOf("cli", file, context);
  const probed = await probeCli(role, command, context);
  const facts = { name: file ? basename(file) : REFERENCE.cli, ...probed, ...choice.origins?.[role] };
  const descriptor = await descriptorFor("cli", file ? own : { ...own, descriptor: REFERENCE.cli }, facts.identity);
  return { ...facts, version: descriptor.version ?? facts.version, command, descriptor };
}

async function prepareOperator(
  choice: FetchedChoice,
  own: SubjectConfig["operator"],
  manifest: OperatorManifest | undefined,
  context: Context,
): Promise<PreparedOperator> {
  const isReference = !namedRoles(choice).includes("operator");
  const facts = isReference ? await referenceFacts() : await identifyOperator(choice, manifest);
  const declared = isReference ? { ...own, descriptor: REFERENCE.operator } : own;
  const descriptor = await descriptorFor("operator", declared, facts.identity);
  const program = isReference || choice.operator ? await commandOf("operator", choice.operator, context) : undefined;
  const { cloneDirectory } = descriptor;
  const problem = program && cloneDirectory && (await cloneDirectoryProblem(cloneDirectory, context.env));
  if (problem) throw new Error(problem);
  const command = program && [...program, ...descriptor.args];
  const why = program && cloneDirectory && (await whyNoPrivateDirectory(cloneDirectory, context.env));
  return { ...facts, version: descriptor.version ?? facts.version, command, descriptor, whyNoPrivateDirectory: why };
}

async function referenceFacts(): Promise<OperatorFacts> {
  const { version } = JSON.parse(await readFile(packagePath("package.json"), "utf8"));
  return { name: REFERENCE.operator, version: `v${version}`, identity: "", electsOnlyInPod: false };
}

async function manifestOf(choice: FetchedChoice, context: Context): Promise<OperatorManifest | undefined> {
  if (choice.operatorInstalled) return undefined;
  if (choice.operatorManifest) return readOperatorManifest(choice.operatorManifest);
  const { args = [], forAnotherCli = [] } =
    (await shippedDescriptor("operator", REFERENCE.operator)).printsManifest ?? {};
  const command = await commandOf("operator", undefined, context);
  const text = await probe("operator", command, [...args, ...(choice.operatorCli ? forAnotherCli : [])], context);
  return parseOperatorManifest(text, "the reference operator's manifest");
}

/** Subjects get the user's PATH, and none of their settings or logins. */
async function baseEnvOf(env: Env, dir: string): Promise<Record<string, string>> {
  const [bin, runtime] = [join(dir, "bin"), join(dir, "run")];
  const counters = join(dir, COUNTERS, PROBES);
  await Promise.all([mkdir(bin), mkdir(runtime, { mode: 0o700 }), mkdir(counters, { recursive: true })]);
  // A version manager's `node` may be a shim that needs the user's HOME.
  await symlink(process.execPath, join(bin, "node"));
  return {
    PATH: [bin, env.PATH ?? "/usr/bin:/bin"].join(delimiter),
    // Without it, upstream's func looks for logins in /run/containers, and looks no further if it may not enter.
    XDG_RUNTIME_DIR: runtime,
    // Without it, a program that was built with -cover adds a warning to all that it prints.
    GOCOVERDIR: counters,
    LC_ALL: "C",
    NO_COLOR: "1",
    GIT_CONFIG_NOSYSTEM: "1",
  };
}
