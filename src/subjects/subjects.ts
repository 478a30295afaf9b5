import type { CliSpellings } from "../contract/cli-spellings.ts";
import type { SubjectFeature } from "../contract/features.ts";
import { type SubjectRole, subjectRoles } from "../contract/requirement.ts";
import type { RuntimeName } from "../contract/runtimes.ts";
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
  /** Upstream's `cmd/func-util`, or an image that holds it, for the Pods that ask for its image. */
  funcUtil?: string | undefined;
  /** A file with the subjects' descriptors. */
  config?: string | undefined;
  mutant?: string | undefined;
  /** What every function that is built is written in. */
  runtime?: RuntimeName | undefined;
}

/** The options that name a subject, or a part of one. */
export const SUBJECT_FLAGS = [
  "cli",
  "operator",
  "operatorImage",
  "operatorManifest",
  "operatorCli",
  "funcUtil",
  "config",
  "mutant",
] as const satisfies (keyof SubjectChoice)[];

/** What a subject that came from a release or an image is, which its file does not tell. */
export interface Origin extends SubjectInfo {
  /** What a descriptor recognizes it by. */
  identity: string;
  /** Such as func@1.23.1, also where the user named `latest`. */
  release?: string | undefined;
}

/** A program of the user's that was built without -cover. */
export interface Uncovered {
  flag: string;
  /** Its Go module, if it has one. */
  module?: string | undefined;
}

/** Where coverage goes, as `counting.ts` lays it out. */
export interface Counting {
  dir: string;
  uncovered: Uncovered[];
}

export interface Debugging {
  role: SubjectRole;
  /** Only the calls of a CLI that have this first argument. */
  command?: string | undefined;
  dlv: string;
}

/** What `debuggee-main.ts` is told, in its first argument. */
export interface Debuggee extends Debugging {
  /** It adds a line of JSON to this file for each process that waits for a client. */
  notices: string;
}

/** How the subjects are run. */
export interface Handling {
  /** Collects Go's coverage. */
  coverage?: boolean | undefined;
  /** Scenarios that would share the operator each get one that watches only their namespaces. */
  operatorPerScenario?: boolean | undefined;
}

/** A choice in which every program is the absolute path of a file. */
export interface FetchedChoice extends SubjectChoice, Handling {
  origins?: Partial<Record<SubjectRole, Origin>> | undefined;
  /** The image that func-util was taken from, by its digest. */
  funcUtils?: string | undefined;
  /** Why a release has come without its func-util. */
  whyNoFuncUtil?: string | undefined;
  debugging?: Debugging | undefined;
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

/** What depends on the runtime of a scenario's functions. */
export interface RuntimeFacts {
  features: FeatureRecord;
  whyUnavailable: Partial<Record<SubjectFeature, string>>;
  /** Those of the reasons that lie in the runtime. Each is a whole reason for a skip. */
  runtimeObstacles: Partial<Record<SubjectFeature, string>>;
  /** The version of its middleware that each CLI calls the latest. */
  latestMiddleware: { cli: string; operator: string };
  localBuild: LocalBuild;
}

/** The subjects of a run, ready to use. Plain JSON. */
export interface Subjects extends RuntimeFacts {
  /** Without one, functions are Node's, but a build on this machine is of the CLI's own runtime. */
  runtime?: RuntimeName | undefined;
  byRuntime: Record<RuntimeName, RuntimeFacts>;
  cli: Program;
  operator: OperatorSubject;
  operatorCli: Program;
  mutant?: string | undefined;
  /** The fields that the installed Function CRD keeps. */
  fields: string[];
  /** Sets a CLI whose descriptor says how to the older middleware. */
  olderMiddlewareEnv: Record<string, string>;
  cliSpellings: CliSpellings;
  /** What every subject process starts from: a PATH and a locale, and none of the user's settings. */
  baseEnv: Record<string, string>;
  /** The values in the user's config file, and the logins of package indexes. No record or report may show them. */
  userSecrets: string[];
  /** Set when coverage is collected. */
  counting?: Counting | undefined;
  /** Set when a subject runs under Delve. */
  debuggee?: Debuggee | undefined;
  operatorPerScenario?: boolean | undefined;
}
