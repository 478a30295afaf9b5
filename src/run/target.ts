import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { type Attachment, attachDaemon, launchDaemon } from "../daemon/launch.ts";
import { keptEnvironments } from "../daemon/records.ts";
import type { EnvironmentKind } from "../environments/environment.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";

export interface TargetOptions {
  env?: EnvironmentKind | undefined;
  name?: string | undefined;
  keep?: boolean | undefined;
  context?: string | undefined;
  kubeconfig?: string | undefined;
  registry?: string | undefined;
  operatorInstalled?: boolean | undefined;
}

/** The environment that a command is to use. */
export interface Target {
  kind: EnvironmentKind;
  name: string;
  /** Whether it is already up. */
  running: boolean;
  /** Starts it, or joins it. */
  attach(): Promise<Attachment>;
}

/** The same environment for several runs in turn. The first starts it, and it stays until this is disposed of. */
export function hold(target: Target): Target & AsyncDisposable {
  let held: Promise<Attachment> | undefined;
  return {
    ...target,
    attach: async () => {
      held ??= target.attach();
      return attachDaemon((await held).daemon.address);
    },
    [Symbol.asyncDispose]: async () => {
      // The run that could not start it has reported that.
      await using _attachment = await held?.catch(() => undefined);
    },
  };
}

export function howToRemove({ name }: Target): string {
  return `Remove it with: func-conformance env down --name ${name}`;
}

export async function findTarget(options: TargetOptions, env: Env): Promise<Target> {
  const { keep = false, context, kubeconfig, registry, operatorInstalled } = options;
  const namesCluster = (context ?? kubeconfig ?? registry) !== undefined;
  const kept = await keptEnvironments(defaultCacheDir(env));
  const wantedKind = options.env ?? "embedded";
  // A kind cluster takes minutes and holds a fixed port, so one that was left up is used without being named.
  const wantedName = options.name ?? (keep || wantedKind === "kind" ? wantedKind : undefined);
  const running = kept.find(({ name }) => name === wantedName);
  if (running) {
    if (options.env && options.env !== running.kind) {
      throw new UsageError(`the environment "${running.name}" is ${running.kind}, not ${options.env}`);
    }
    if (namesCluster) {
      throw new UsageError(
        `the environment "${running.name}" is already up, with its own cluster and registry. ` +
          "Leave out --context, --kubeconfig and --registry to use it, or give another --name",
      );
    }
    return { kind: running.kind, name: running.name, running: true, attach: () => attachDaemon(running) };
  }
  if (options.name !== undefined && !keep) {
    const others = kept.length > 0 ? ` These are up: ${kept.map(({ name }) => name).join(", ")}.` : "";
    throw new UsageError(
      `no environment named "${options.name}" is up.${others} Start it with \`env up\`, or add --keep`,
    );
  }
  if (namesCluster && wantedKind !== "existing") {
    throw new UsageError("--context, --kubeconfig and --registry are for --env existing");
  }

  if (operatorInstalled && wantedKind === "kind") {
    throw new UsageError(
      "a new kind cluster has no operator. Use --operator-installed after `env up`, or with --env existing",
    );
  }

  const name = keep && wantedName ? wantedName : `run-${randomBytes(4).toString("hex")}`;
  const daemonEnv = {
    ...env,
    ...(context && { FUNC_CONFORMANCE_CONTEXT: context }),
    ...(kubeconfig && { FUNC_CONFORMANCE_KUBECONFIG: resolve(kubeconfig) }),
    ...(registry && { FUNC_CONFORMANCE_REGISTRY: registry }),
  };
  return {
    kind: wantedKind,
    name,
    running: false,
    attach: () => launchDaemon({ kind: wantedKind, name, keep, operatorInstalled }, daemonEnv),
  };
}
