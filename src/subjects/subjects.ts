import type { CliSpellings } from "../contract/cli-spellings.ts";
import type { SubjectFeature } from "../contract/features.ts";
import { type SubjectRole, subjectRoles } from "../contract/requirement.ts";
import type { LocalBuild } from "./local-build.ts";
import type { OperatorManifest } from "./operator-manifest.ts";

export interface SubjectInfo {
  /** Such as `func-ref`, or the file or image that the user named. */
  name: string;
  version: string;
}

/** What the subjects of a run can do, and what their descriptors say of that. */
export interface FeatureRecord {
  present: SubjectFeature[];
  promised: SubjectFeature[];
  /** Those that a descriptor records as lacking. */
  disclaimed: SubjectFeature[];
  /** Those that the subject may well have, but that this environment or command line cannot exercise. */
  unavailable: SubjectFeature[];
}

/** What the user asked to test. Whatever is absent is the reference. A program is a path or a release. */
export interface SubjectChoice {
  cli?: string | undefined;
  operator?: string | undefined;
  operatorImage?: string | undefined;
  operatorInstalled?: boolean | undefined;
  operatorManifest?: string | undefined;
  operatorCli?: string | undefined;
  /** Upstream's `cmd/func-util`, for the Pods that ask for its image. */
  funcUtil?: string | undefined;
  /** A file with the subjects' descriptors. */
  config?: string | undefined;
  mutant?: string | undefined;
}

/** What a subject that came from a release or an image is, which its file does not tell. */
export interface Origin extends SubjectInfo {
  /** What a descriptor recognizes it by. */
  identity: string;
  /** Such as func@1.23.1, also where the user named `latest`. */
  release?: string | undefined;
}

/** A choice in which every program is the absolute path of a file. */
export interface FetchedChoice extends SubjectChoice {
  origins?: Partial<Record<SubjectRole, Origin>> | undefined;
  /** Why a release has come without its func-util. */
  whyNoFuncUtil?: string | undefined;
}

export function namedRoles({
  cli,
  operator,
  operatorImage,
  operatorInstalled,
  operatorCli,
}: SubjectChoice): SubjectRole[] {
  const named = { cli, operator: operator ?? operatorImage ?? operatorInstalled, operatorCli };
  return subjectRoles.filter((role) => named[role]);
}

export interface Program extends SubjectInfo {
  /** The file to run, and any arguments that always come first. */
  command: string[];
  env: Record<string, string>;
}

export interface OperatorSubject extends SubjectInfo {
  /** Absent when the operator only runs as a pod. */
  command?: string[] | undefined;
  env: Record<string, string>;
  /** The directory below / that it clones into, if it insists on one. */
  cloneDirectory?: string | undefined;
  cloneVariable?: string | undefined;
  releaseArgs?: string[] | undefined;
  /** Set when the run's shared operator is a pod. */
  image?: string | undefined;
  /** Absent when the operator was already installed. */
  manifest?: OperatorManifest | undefined;
}

/** The subjects of a run, ready to use. Plain JSON. */
export interface Subjects {
  cli: Program;
  operator: OperatorSubject;
  operatorCli: Program;
  mutant?: string | undefined;
  features: FeatureRecord;
  whyUnavailable: Partial<Record<SubjectFeature, string>>;
  /** The fields that the installed Function CRD keeps. */
  fields: string[];
  /** The version of faas-js-runtime that each CLI calls the latest. */
  latestMiddleware: { cli: string; operator: string };
  /** Sets a CLI whose descriptor says how to the older middleware. */
  olderMiddlewareEnv: Record<string, string>;
  cliSpellings: CliSpellings;
  localBuild: Pick<LocalBuild, "runtime" | "flags">;
  /** What every subject process starts from: a PATH and a locale, and none of the user's settings. */
  baseEnv: Record<string, string>;
  /** The values of the variables in the user's config file. No record or report may show them. */
  userSecrets: string[];
}
