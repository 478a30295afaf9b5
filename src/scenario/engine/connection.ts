import { setImmediate } from "node:timers/promises";
import type { KubeConfig } from "@kubernetes/client-node";
import type { DaemonClient } from "../../daemon/client.ts";
import type { EnvironmentInfo } from "../../environments/environment.ts";
import { KubeClient } from "../../kube/client.ts";
import { readKubeconfig } from "../../kube/kubeconfig-file.ts";
import { libraryConfig } from "../../kube/library-config.ts";
import type { Subjects } from "../../subjects/subjects.ts";
import type { Gate } from "../../verdict/schema.ts";
import { Follower } from "./follow.ts";

/** What the process that starts a run hands to the scenarios. Plain JSON. */
export interface RunContext {
  daemon: DaemonClient["address"];
  environment: EnvironmentInfo;
  subjects: Subjects;
  /** Scenarios make their directories in here. */
  dir: string;
  /** How many times longer than usual a wait may take. */
  patience: number;
  /** The user's FUNC_CONFORMANCE_* variables, without that prefix. */
  settings: Record<string, string>;
  /** Set if a scenario is to wait for the user at a failure that this baseline does not list. */
  pause?: Pick<Gate, "baseline">;
}

/** What all scenarios of a process share. */
export interface Connection {
  run: RunContext;
  daemon: DaemonClient;
  kube: KubeClient<KubeConfig>;
  follower: Follower;
}

export function connect(run: RunContext, daemon: DaemonClient): Connection & AsyncDisposable {
  const kube = new KubeClient(libraryConfig(readKubeconfig(run.environment.kubeconfig)));
  const follower = new Follower(kube, run.environment);
  const close = async (): Promise<void> => {
    follower[Symbol.dispose]();
    kube[Symbol.dispose]();
    // Node 20 aborts the whole process if vitest ends a worker while its cut watches are still emitting their errors.
    await setImmediate();
    await setImmediate();
  };
  return { run, daemon, kube, follower, [Symbol.asyncDispose]: close };
}
