import type { Credentials } from "../../../credentials/credentials.ts";
import type { Secret } from "../../../kube/core.ts";
import type { Placed } from "../../api/deployers.ts";
import type { FunctionObject } from "../../api/function.ts";
import type { FunctionStatus, Inspection } from "../../api/status.ts";
import type { BuildState } from "../builds.ts";
import type { Problem } from "../problem.ts";

/** What func.yaml said at the commit that the Function's ref pointed at. */
export interface Source extends Inspection {
  name: string;
  runtime: string;
  commit: string;
  ref: string;
  checked: string;
}

export interface Workload {
  image: string;
  url: string | undefined;
  ready: "true" | "false" | "unknown";
  /** Why it is not ready. */
  message: string | undefined;
  /** Its Knative Service or its Deployment. Absent for a deployer that only the CLI knows. */
  service: Placed | undefined;
}

export interface ImageLabels {
  middleware: string | undefined;
  revision: string | undefined;
  baseImage?: string | undefined;
  /** Absent for a tag, which may move. */
  key: string | undefined;
}

export interface RegistryAccess {
  /** The Function's own Secret, or else the global one. */
  secret: Secret | undefined;
  /** For the image that a build would push. */
  credentials: Credentials;
  /** A docker config that holds those credentials and no others. */
  document: string;
  /** The Secret that pulls should use. It is derived when the kubelet could not use the original. */
  pullSecret: { name: string; derived: boolean } | undefined;
  warnings: string[];
}

export interface Policy {
  enabled: boolean;
  source: "function" | "operator";
}

/** All that a plan is made from. */
export interface Observed {
  fn: FunctionObject;
  now: Date;
  /** The Function carries an annotation that asks for a fresh look. */
  requested: boolean;
  /** From this pass or, even when it cannot be read now, from an earlier one. */
  source: Source | undefined;
  sourceProblem: Problem | undefined;
  sourceWarning: string | undefined;
  hostKeys: FunctionStatus["hostKeys"];
  workload: Workload | Problem | undefined;
  /** The image that a build would push, with a tag. */
  target: string | Problem | undefined;
  registry: RegistryAccess | Problem;
  /** The registry's own objection to credentials that look right. */
  refusal: Problem | undefined;
  labels: ImageLabels | Problem | undefined;
  /** Revisions with another image, which go on serving because the Service's traffic names them. */
  pinned: { revision: string; labels: ImageLabels | Problem }[];
  policy: Policy | Problem;
  /** Undefined when the CLI ships no middleware for the runtime. */
  latest: string | Problem | undefined;
  /** This process's build for the Function. */
  build: BuildState | undefined;
  /** Stands for the versions of the Secrets that a build would use. */
  secretVersions: string;
  /** Another Function that names the same workload, and has the better claim to it. */
  rival: string | undefined;
}
