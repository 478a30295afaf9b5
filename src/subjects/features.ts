import { pickBy } from "es-toolkit";
import { allSubjectFeatures, type SubjectFeature, subjectFeatures } from "../contract/features.ts";
import { type RuntimeName, USUAL_RUNTIME } from "../contract/runtimes.ts";
import { type EnvironmentFeature, type EnvironmentInfo, environmentFeatures } from "../environments/environment.ts";
import { findOnPath } from "../environments/tools/executables.ts";
import { ownLocalRuntime, whyNoLocalBuild } from "./local-build.ts";
import type { Prepared } from "./prepare.ts";
import type { PreparedCli } from "./probe.ts";
import { runtimeObstacles } from "./runtime-support.ts";
import type { FeatureRecord, RuntimeFacts, Subjects } from "./subjects.ts";

export type Feature = SubjectFeature | EnvironmentFeature;

export const featureDescriptions: Record<Feature, string> = { ...subjectFeatures, ...environmentFeatures };

/** Why a scenario cannot run, or nothing if it can. */
export function skipReason(needs: Feature[], subjects: Subjects, environment: EnvironmentInfo): string | undefined {
  const present = new Set<Feature>([...subjects.features.present, ...environment.features]);
  const missing = needs.find((feature) => !present.has(feature));
  if (!missing) return undefined;
  const ofRuntime: Partial<Record<Feature, string>> = { ...subjects.runtimeObstacles };
  if (ofRuntime[missing]) return ofRuntime[missing];
  const reasons: Partial<Record<Feature, string>> = { ...subjects.whyUnavailable, ...environment.whyMissing };
  return `needs ${featureDescriptions[missing]} (${missing})${reasons[missing] ? `: ${reasons[missing]}` : ""}`;
}

type ByFeature<T> = Partial<Record<SubjectFeature, T>>;

const GET_FUNC_UTIL =
  "its pipeline runs upstream's func-utils image. Name the program of that image with --func-util: " +
  "it is /func-util in ghcr.io/knative/func-utils, and cmd/func-util in func's source";

/** Decides which features the subjects have here. `fields` are those of the installed Function CRD. */
export function decideFeatures(
  prepared: Prepared,
  fields: string[],
  environment: EnvironmentInfo,
  runtime: RuntimeName | undefined,
): Pick<Subjects, "features" | "whyUnavailable" | "runtimeObstacles"> {
  const { cli, operator, config } = prepared;
  const declared = (list: "has" | "lacks" | "denies"): SubjectFeature[] => [
    ...cli.descriptor[list],
    ...operator.descriptor[list],
  ];
  const [seen, guessed] = [observe(prepared, fields), guess(prepared, fields)];
  const ofRuntime = pickBy(runtimeObstacles(prepared, runtime ?? USUAL_RUNTIME), Boolean);
  const whyUnavailable = { ...obstacles(prepared, environment, runtime), ...ofRuntime };
  const has = (feature: SubjectFeature): boolean => {
    if (declared("denies").includes(feature) || whyUnavailable[feature]) return false;
    const described = declared("has").includes(feature) || (declared("lacks").includes(feature) ? false : undefined);
    return seen[feature] ?? described ?? guessed[feature] ?? false;
  };
  const those = (test: (feature: SubjectFeature) => unknown): SubjectFeature[] => allSubjectFeatures.filter(test);
  const present = those((feature) => !ofRuntime[feature] && (config.features[feature] ?? has(feature)));
  const absent = (feature: SubjectFeature): boolean => !present.includes(feature);
  const features: FeatureRecord = {
    present,
    promised: those((feature) => config.features[feature] ?? declared("has").includes(feature)),
    disclaimed: those((f) => absent(f) && (config.features[f] === false || declared("lacks").includes(f))),
    unavailable: those((feature) => absent(feature) && whyUnavailable[feature]),
  };
  return { features, whyUnavailable, runtimeObstacles: ofRuntime };
}

/** The subjects, once an operator whose CLI cannot be asked has told its latest middleware itself. */
export function withLatestMiddleware<T extends RuntimeFacts>(subjects: T, latest: string): T {
  const feature = "operator:latest-middleware";
  const { [feature]: _why, ...whyUnavailable } = subjects.whyUnavailable;
  const { present, unavailable } = subjects.features;
  return {
    ...subjects,
    latestMiddleware: { ...subjects.latestMiddleware, operator: latest },
    features: {
      ...subjects.features,
      present: [...present, feature],
      unavailable: unavailable.filter((other) => other !== feature),
    },
    whyUnavailable,
  };
}

/** What the subjects show beyond doubt. A descriptor that promises more than this has broken its promise. */
function observe({ cli, operator, operatorCli, deployHelp }: Prepared, fields: string[]): ByFeature<boolean> {
  const keeps = (...paths: string[]): boolean => paths.some((path) => fields.includes(path));
  const isSettable = (one: PreparedCli | undefined): boolean =>
    Object.keys(one?.descriptor.olderMiddlewareEnv ?? {}).length > 0;
  return {
    "cli:git-secret": deployHelp.includes("--git-secret"),
    "cli:pull-secret": deployHelp.includes("--image-pull-secret"),
    "cli:raw": /--deployer\b.*\braw\b/.test(deployHelp),
    "cli:keda": /--deployer\b.*\bkeda\b/.test(deployHelp),
    "cli:sync": deployHelp.includes("--management-disabled"),
    "cli:older-middleware": isSettable(cli),
    "operator:older-middleware": isSettable(operatorCli),
    "operator:clone-directory": Boolean(operator.descriptor.cloneDirectory ?? operator.descriptor.cloneVariable),
    "operator:source": keeps("spec.source"),
    ...(keeps("spec.source") ? {} : { "operator:first-deploy": false }),
    "operator:repository": keeps("spec.repository"),
    "operator:subdirectory": keeps("spec.repository.path", "spec.repository.dir"),
    "operator:revision": keeps("spec.repository.revision"),
    "operator:auto-update": keeps("spec.autoUpdateMiddleware"),
    "operator:status-details": keeps("status.middleware"),
    "operator:service-status": keeps("status.service"),
    "operator:history": keeps("status.history"),
  };
}

/** What is proposed where no descriptor says. */
function guess({ operator }: Prepared, fields: string[]): ByFeature<boolean> {
  return {
    "cli:build": true,
    "cli:remote-build": true,
    "operator:builds": true,
    "operator:first-deploy": true,
    "operator:latest-middleware": true,
    "operator:manifest": true,
    "operator:process": true,
    "operator:stoppable": true,
    "operator:leader-election": !operator.electsOnlyInPod,
    // Upstream added each of these in the same release as the field.
    "operator:annotations": fields.includes("status.history"),
    "operator:ssh": fields.includes("status.history"),
    "operator:raw": fields.includes("spec.repository"),
    "operator:keda": fields.includes("spec.repository"),
    "operator:watch-namespace": fields.includes("spec.repository"),
  };
}

/** Why this run cannot exercise a feature, whether or not the subject has it. */
function obstacles(
  prepared: Prepared,
  { features }: EnvironmentInfo,
  runtime: RuntimeName | undefined,
): ByFeature<string> {
  const { choice, cli, operatorCli, operator, manifest } = prepared;
  const isUsual = (runtime ?? USUAL_RUNTIME) === USUAL_RUNTIME;
  const hasTerminal = process.platform === "linux" && findOnPath("script", prepared.baseEnv);
  const pipeline = (one: PreparedCli | undefined): string | undefined => {
    const runs = one?.descriptor.needsFuncUtil === false || choice.funcUtil || features.includes("env:any-image");
    return runs ? undefined : (choice.whyNoFuncUtil ?? GET_FUNC_UTIL);
  };
  const all: ByFeature<string | false | undefined> = {
    "cli:build": whyNoLocalBuild(prepared, runtime ?? ownLocalRuntime(cli), features),
    "cli:prompts": !hasTerminal && "this machine lacks util-linux's script, which gives it a terminal",
    "cli:remote-build": pipeline(cli),
    "operator:builds": pipeline(operatorCli),
    "operator:manifest": choice.operator && !choice.operatorManifest && "it was given those of the reference",
    "operator:clone-directory": operator.whyNoPrivateDirectory,
    "operator:latest-middleware":
      !(operatorCli ?? (isUsual && operator.descriptor.latestMiddleware)) &&
      `its CLI cannot be asked, and it did not report status.middleware.available${isUsual ? ". Set operator.latestMiddleware in --config" : ""}`,
    "operator:process": !operator.command && "it runs as a pod",
    "operator:stoppable": !manifest && "it was installed by someone else",
  };
  return Object.fromEntries(Object.entries(all).filter(([, why]) => why));
}
