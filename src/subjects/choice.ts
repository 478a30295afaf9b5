import { access, constants, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { type EnvironmentKind, environmentTraits } from "../environments/environment.ts";
import { findOnPath } from "../environments/tools/index.ts";
import { parseImageReference } from "../oci/reference.ts";
import type { Env } from "../process/group.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { refuseEmpty } from "../util/flags.ts";
import { readSubjectConfig } from "./descriptor.ts";
import { checkMutant } from "./mutant.ts";
import { readOperatorManifest } from "./operator-manifest.ts";
import {
  FROM_IMAGE,
  formatRelease,
  isFuncUtilsImage,
  isRelease,
  parseRelease,
  type ReleaseName,
} from "./releases/names.ts";
import { namedRoles, type SubjectChoice } from "./subjects.ts";

/** Makes the user's paths absolute, and refuses a choice that cannot work before anything is fetched or started. */
export async function checkChoice(given: SubjectChoice, kind: EnvironmentKind, env: Env): Promise<SubjectChoice> {
  const { operator, operatorImage, operatorInstalled, operatorCli, mutant } = given;
  const { runsImages } = environmentTraits[kind];
  // An unset shell variable must not quietly test the reference instead.
  refuseEmpty(Object.entries(given));
  if ([operator, operatorImage, operatorInstalled].filter(Boolean).length > 1) {
    throw new UsageError("give only one of --operator, --operator-image and --operator-installed");
  }
  if (operatorInstalled && !runsImages) {
    throw new UsageError(
      "--operator-installed needs --env kind or --env existing. On embedded, name one with --operator",
    );
  }
  const pod = operatorInstalled ? "--operator-installed" : (operatorImage ?? (isRelease(operator) && operator));
  if (pod && operatorCli && runsImages)
    throw new UsageError(`--operator-cli cannot be used with ${pod} on ${kind}: a pod brings its own CLI`);
  if (operatorCli === FROM_IMAGE && !pod)
    throw new UsageError(`--operator-cli ${FROM_IMAGE} needs an operator that is a release or an image`);
  if (isRelease(operator) && given.operatorManifest) {
    throw new UsageError(`${operator} brings its own manifest. For another, name the image with --operator-image`);
  }
  if (operatorImage && !runsImages) parseImageReference(operatorImage);
  if (operatorInstalled && given.operatorManifest) {
    throw new UsageError("--operator-manifest cannot be used with --operator-installed, which installs nothing");
  }
  if (operatorImage && !given.operatorManifest) {
    throw new UsageError("--operator-image needs --operator-manifest, whose Deployment says how that image is run");
  }
  if (given.funcUtil && runsImages) {
    throw new UsageError(
      `--func-util is for embedded. On ${kind}, the cluster pulls the image that the pipeline names. ` +
        "To test your own, serve it as knative/func-utils:v2 from the mirror that the nodes use",
    );
  }

  const choice: SubjectChoice = {
    cli: await subject("--cli", "func", given.cli, env),
    operator: await subject("--operator", "func-operator", operator, env),
    operatorCli: operatorCli === FROM_IMAGE ? FROM_IMAGE : await subject("--operator-cli", "func", operatorCli, env),
    funcUtil: await funcUtilOf(given.funcUtil, env),
    operatorManifest: given.operatorManifest && resolve(given.operatorManifest),
    config: given.config && resolve(given.config),
    operatorImage,
    operatorInstalled,
    runtime: given.runtime,
    mutant: mutant && (await checkMutant(mutant)),
  };
  const config = await readSubjectConfig(choice.config);
  for (const role of ["cli", "operator"] as const) {
    if (config[role].descriptor === undefined || namedRoles(choice).includes(role)) continue;
    throw new UsageError(`${given.config} names a descriptor for the ${role}, but no --${role} is given to hold to it`);
  }
  if (choice.operatorManifest) await readOperatorManifest(choice.operatorManifest);
  return choice;
}

/** A path, or the name of a release in its one spelling. */
async function subject(
  flag: string,
  project: ReleaseName["project"],
  given: string | undefined,
  env: Env,
): Promise<string | undefined> {
  return isRelease(given) ? formatRelease(parseRelease(flag, project, given)) : await executable(flag, given, env);
}

async function funcUtilOf(given: string | undefined, env: Env): Promise<string | undefined> {
  if (!isFuncUtilsImage(given)) return await executable("--func-util", given, env);
  try {
    parseImageReference(given);
  } catch (error) {
    throw new UsageError(`--func-util: ${messageOf(error)}`);
  }
  return given;
}

async function executable(flag: string, given: string | undefined, env: Env): Promise<string | undefined> {
  if (given === undefined) return undefined;
  const isFile = (path: string): Promise<boolean> =>
    stat(path).then(
      (stats) => stats.isFile(),
      () => false,
    );
  const path = (await isFile(given)) ? resolve(given) : !given.includes("/") && findOnPath(given, env);
  if (!path) throw new UsageError(`${flag}: there is no file "${given}"`);
  await access(path, constants.X_OK).catch(() => {
    throw new UsageError(`${flag}: ${given} is not executable; run chmod +x on it`);
  });
  return path;
}
