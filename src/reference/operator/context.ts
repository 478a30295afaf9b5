import type { Logger } from "pino";
import type { KubeClient } from "../../kube/client.ts";
import type { KubeObject, ObjectRef, Resource } from "../../kube/objects.ts";
import type { Env } from "../../process/group.ts";
import type { FunctionObject } from "../api/function.ts";
import type { Builds } from "./builds.ts";
import type { FuncCli } from "./func-cli.ts";
import type { Metrics } from "./manager/metrics.ts";

/** What other Functions' passes need to know of one. */
export interface Neighbour extends Pick<FunctionObject, "metadata"> {
  spec?: { repository?: object | undefined };
  status?: { name?: string | undefined; owned?: string[] | undefined; build?: object | undefined };
}

/** All that one pass over one Function may use. */
export interface Pass {
  kube: KubeClient;
  cli: FuncCli;
  builds: Builds;
  metrics: Metrics;
  env: Env;
  systemNamespace: string;
  /** The Function's namespace. */
  namespace: string;
  log: Logger;
  signal: AbortSignal;
  /** Reads an object from the API server, and has the Function looked at again when it appears, changes or goes. */
  follow<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined>;
  /** The other Functions in the namespace that are not being deleted. */
  neighbours(): Neighbour[];
}
