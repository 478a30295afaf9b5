import { mkdir, mkdtemp, readFile, symlink } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { layerFromDirectory } from "../../oci/layers.ts";
import type { Layer } from "../../oci/model.ts";
import type { Env } from "../../process/group.ts";
import { packagePath } from "../../process/package-root.ts";
import { patienceFactor } from "../patience.ts";
import { readSubjectConfig, type SubjectConfig } from "./config.ts";
import { bundleMutant, readMutant } from "./mutant.ts";
import { type OperatorManifest, parseOperatorManifest, readOperatorManifest } from "./operator-manifest.ts";
import { type CliFacts, inspectOperator, type ProbeContext, probe, probeCli } from "./probe.ts";
import { referenceDir } from "./reference.ts";
import type { SubjectChoice } from "./subjects.ts";

export interface PreparedCli extends CliFacts {
  name: string;
  command: string[];
}

/** All that can be learnt about the subjects without an environment. */
export interface Prepared {
  choice: SubjectChoice;
  config: SubjectConfig;
  cli: PreparedCli;
  operatorCli: PreparedCli;
  deployHelp: string;
  operator: { name: string; version: string; command?: string[] | undefined };
  electsOnlyInPod: boolean;
  manifest: OperatorManifest | undefined;
  /** The reference pair's files, for its image. */
  referenceLayer: Layer;
  baseEnv: Record<string, string>;
}

/** The manifest is printed before the image is pushed. The real name is set when the pod starts. */
const IMAGE_TO_COME = "image.invalid/to-come:0";

export async function prepareSubjects(
  choice: SubjectChoice,
  parent: string,
  env: Env,
  signal: AbortSignal,
): Promise<Prepared> {
  const dir = await mkdtemp(join(parent, "subjects-"));
  const reference = choice.mutant ? join(dir, "mutant") : referenceDir();
  if (choice.mutant) await bundleMutant(await readMutant(choice.mutant), reference);
  const ours = (name: string): string[] => [process.execPath, join(reference, `${name}.js`)];

  const isOurOperator = !choice.operator && !choice.operatorImage && !choice.operatorInstalled;
  const config = await readSubjectConfig(choice.config);
  if (isOurOperator) {
    const declared = await readSubjectConfig(packagePath("fixtures", "subjects", "reference.yaml"));
    config.features = { ...declared.features, ...config.features };
  }

  const baseEnv = await baseEnvOf(env, dir);
  const context: ProbeContext = { env: { ...baseEnv, HOME: dir }, cwd: dir, patience: patienceFactor(env), signal };
  const cliContext = { ...context, env: { ...context.env, ...config.cli.env } };
  const prepareCli = async (who: string, path: string | undefined, at: ProbeContext): Promise<PreparedCli> => {
    const command = path ? [path] : ours("func-ref");
    return { name: path ? basename(path) : "func-ref", command, ...(await probeCli(who, command, at)) };
  };
  const readManifest = async (): Promise<OperatorManifest | undefined> => {
    if (choice.operatorInstalled) return undefined;
    if (choice.operatorManifest) return readOperatorManifest(choice.operatorManifest);
    // Another CLI's pipeline may write the Service itself, and the operator then has to grant it that right.
    const args = ["manifests", "--image", IMAGE_TO_COME, ...(choice.operatorCli ? ["--upstream-cli"] : [])];
    const text = await probe("The operator", ours("func-ref-operator"), args, context);
    return parseOperatorManifest(text, "the reference operator's manifest");
  };

  const cliProbe = prepareCli("The CLI", choice.cli, cliContext);
  const sameCli = choice.cli === choice.operatorCli && Object.keys(config.cli.env).length === 0;
  const [cli, operatorCli, help, manifest, referenceLayer, binary] = await Promise.all([
    cliProbe,
    sameCli ? cliProbe : prepareCli("The operator's CLI", choice.operatorCli, context),
    probe("The CLI", choice.cli ? [choice.cli] : ours("func-ref"), ["deploy", "--help"], cliContext),
    readManifest(),
    layerFromDirectory(reference, { at: "/opt/func-ref", compress: false, include: (path) => !path.endsWith(".v8") }),
    choice.operator ? inspectOperator(choice.operator) : undefined,
  ]);
  const command = choice.operator ? [choice.operator] : isOurOperator ? ours("func-ref-operator") : undefined;
  const name = isOurOperator ? "func-ref-operator" : choice.operator ? basename(choice.operator) : choice.operatorImage;
  return {
    choice,
    config,
    cli: { ...cli, version: config.cli.version ?? cli.version },
    operatorCli,
    deployHelp: help,
    operator: {
      name: name ?? "the installed operator",
      version: config.operator.version ?? binary?.version ?? (await operatorVersion(choice)),
      command: command && [...command, ...config.operator.args],
    },
    electsOnlyInPod: binary?.electsOnlyInPod ?? false,
    manifest,
    referenceLayer,
    baseEnv,
  };
}

async function operatorVersion({ operatorImage, operatorInstalled }: SubjectChoice): Promise<string> {
  if (operatorImage) return /(?:@|:)([^/:@]+|sha256:\w+)$/.exec(operatorImage)?.[1] ?? "latest";
  return operatorInstalled ? "unknown" : `v${JSON.parse(await readFile(packagePath("package.json"), "utf8")).version}`;
}

/** Subjects get the user's PATH, and none of their settings or logins. */
async function baseEnvOf(env: Env, dir: string): Promise<Record<string, string>> {
  // A version manager's `node` may be a shim that needs the user's HOME.
  await mkdir(join(dir, "bin"));
  await symlink(process.execPath, join(dir, "bin", "node"));
  return {
    PATH: [join(dir, "bin"), env.PATH ?? "/usr/bin:/bin"].join(delimiter),
    LC_ALL: "C",
    NO_COLOR: "1",
    GIT_CONFIG_NOSYSTEM: "1",
  };
}
