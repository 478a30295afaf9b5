// What a scenario's record is made of. Every entry has its `time` in milliseconds since the epoch.

import type { CheckStatus } from "../contract/requirement.ts";
import type { ApiRequest, Observation } from "../environments/services.ts";
import type { Change } from "../kube/informer.ts";
import type { KubeObject } from "../kube/objects.ts";

/** Something that the scenario itself did. */
export interface Step {
  source: "step";
  time: number;
  summary: string;
  /** The same for a shell. */
  command?: string | undefined;
}

/** A version of an object of a kind that is followed. */
export interface ObjectChange<T = KubeObject> extends Change<T> {
  source: "object";
  time: number;
}

/** A request that the scenario sent to a function, or that one of its servers answered. */
export interface FunctionCall {
  source: "http";
  time: number;
  /** The same for a shell. */
  command?: string | undefined;
  method: string;
  url: string;
  status: number;
  body: string;
}

export interface FileFacts {
  /** In octal, such as `644`. */
  mode: string;
  /** The start of the SHA-256 of a file's content. */
  digest?: string | undefined;
  /** Where a link leads. */
  target?: string | undefined;
  /** The whole content of func.yaml, and of a small text that holds no key. */
  text?: string | undefined;
  /** The names of the scenario's credentials that it holds. */
  credentials?: string[] | undefined;
}

/** By path. A directory's ends in a slash. */
export type FileList = Record<string, FileFacts>;

/** An image that a subject pushed, with the files of the layers that the subject added. */
export interface PushedImage {
  source: "image";
  time: number;
  name: string;
  config: unknown;
  annotations?: Record<string, string> | undefined;
  files: FileList;
  /** The names of the scenario's credentials that its layers hold. */
  credentials: string[];
  /** Why a layer cannot be decompressed. */
  corrupt?: string | undefined;
}

/** What a directory held when the scenario ended. */
export interface LeftFiles {
  source: "files";
  time: number;
  owner: "cli" | "operator";
  place: "project" | "HOME" | "TMPDIR" | "clone directory";
  dir: string;
  files: FileList;
}

/** The moment at which a check got its result. */
export interface CheckMark {
  source: "check";
  time: number;
  name: string;
  status: CheckStatus;
}

/** Stands for entries of one source that were too many to keep. */
export interface Gap {
  source: "gap";
  time: number;
  of: Entry["source"];
  count: number;
}

/** How an entry reads. */
export interface Line {
  time: number;
  source: "step" | "cli" | "api" | "condition" | "event" | "git" | "registry" | "http" | "log";
  summary: string;
  /** Longer text, such as a command's output. */
  detail?: string | undefined;
  /** A refusal, an error or a warning, expected or not. */
  problem?: boolean | undefined;
}

/** A line of a timeline from a report of version 1, which kept only prose. */
export interface Prose {
  source: "prose";
  time: number;
  line: Line;
}

export type Entry =
  Observation | Step | ObjectChange | FunctionCall | PushedImage | LeftFiles | CheckMark | Gap | Prose;

export type EntryOf<Source extends Entry["source"]> = Extract<Entry, { source: Source }>;

export const isWrite = ({ verb, resource }: ApiRequest): boolean =>
  // A review is a question, although it is posted.
  !["get", "list", "watch"].includes(verb) && !resource.endsWith("reviews");
