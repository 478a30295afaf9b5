import type { Mode } from "../../daemon/scheduler.ts";
import { clusterRoleBindings, roleBindings } from "../../kube/core.ts";
import { type Access, serviceAccountAccess } from "../../kube/kubeconfig.ts";
import { applyManifests, type Manifest } from "../../kube/manifests.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import type { Exit } from "../../process/group.ts";
import { shellCommand } from "../../process/shell.ts";
import type { CloneDirectoryState } from "../../subjects/clone-directory.ts";
import type { HomeState } from "../../subjects/home.ts";
import { type Binding, bindingsOf, type OperatorManifest, rulesOf } from "../../subjects/operator-manifest.ts";
import { type CliChange, type OperatorProcess, startOperatorProcess } from "../../subjects/operator-process.ts";
import { ownerLabels } from "../../subjects/ownership.ts";
import { isDebugged } from "../../subjects/patience.ts";
import { awaitRight } from "../../subjects/rights.ts";
import { startCommand } from "../engine/commands.ts";
import type { Session } from "../engine/session.ts";
import { ReleaseMirror } from "./release-mirror.ts";

/** How the `func` that an operator finds differs from the plain one. */
export interface OperatorCli extends CliChange {
  /** The middleware that its `version` calls the latest, as another release would. Its builds stay as they are. */
  latestMiddleware?: string | undefined;
}

export interface OperatorOptions {
  /** The scenario's namespace by default. `all` needs `operator: "alone"`. */
  watch?: string[] | "all" | undefined;
  /** `namespaced` binds the manifest's ClusterRoles only in the watched namespaces and its own. */
  rights?: "cluster" | "namespaced" | undefined;
  args?: string[] | undefined;
  env?: Record<string, string> | undefined;
  cli?: OperatorCli | undefined;
  /** Its HOME, which is empty and writable by default. */
  home?: HomeState | undefined;
  /** Needs `operator:clone-directory`. */
  cloneDirectory?: CloneDirectoryState | undefined;
  /** Answers all that it asks of the internet. It then starts with no `func`, unless `disableCliUpdate` is set. */
  mirror?: ReleaseMirror | undefined;
  disableCliUpdate?: boolean | undefined;
  /** Changes how it reaches the API server, for instance through a proxy. */
  access?: ((access: Access) => Access | Promise<Access>) | undefined;
  /** Unless this is set, an exit that the scenario did not ask for fails it. */
  mayExit?: boolean | undefined;
}

export interface OwnOperator
  extends Pick<OperatorProcess, "healthUrl" | "metricsUrl" | "tempDir" | "cloneDir" | "exited" | "pid"> {
  /** Replaces the `func` that it runs, as an upgrade would. */
  changeCli(change: OperatorCli): Promise<void>;
  /** Sends SIGTERM to the operator, as a kubelet does, and waits for it to end. */
  stop(): Promise<Exit>;
  /** Sends SIGKILL to it and to the CLIs that it runs. */
  kill(): Promise<Exit>;
  /** What it has logged, a line each. */
  log(): string[];
  /** The arguments of each CLI call that it has made. */
  cliCalls(): string[];
}

const GRACE_MS = 10_000;

/** Operators that a scenario starts for itself, with the manifest's rights under an account of their own. */
export class Operators {
  readonly #session: Session;
  readonly #mode: Mode;
  readonly #bindings = new Map<string, Promise<void>>();
  #systemNamespace: Promise<string> | undefined;

  constructor(session: Session, mode: Mode) {
    this.#session = session;
    this.#mode = mode;
  }

  /** The namespace that they take for their own. It holds a copy of the manifest's ConfigMaps, Roles and account. */
  systemNamespace(): Promise<string> {
    this.#systemNamespace ??= this.#session.newNamespace("system").then(async (namespace) => {
      const copies = this.#manifest.objects
        .filter(
          ({ kind, metadata }) =>
            metadata.namespace === this.#manifest.namespace && !["Service", "RoleBinding"].includes(kind),
        )
        .map((object): Manifest => ({ ...object, metadata: { name: object.metadata.name, namespace } }));
      await applyManifests(this.#session.kube, copies, this.#session.signal);
      return namespace;
    });
    return this.#systemNamespace;
  }

  /** A stand-in for the releases of func on GitHub, with none yet. Needs `operator:cli-download`. */
  mirror(): Promise<ReleaseMirror> {
    return ReleaseMirror.start(this.#session, (cli) => this.#cliChange(cli));
  }

  async start(options: OperatorOptions = {}): Promise<OwnOperator> {
    const session = this.#session;
    const { watch = [session.namespace], rights = "cluster", access = (same): Access => same } = options;
    if (this.#mode !== "alone" && (this.#mode !== "own" || watch === "all")) {
      throw new Error(`to start this operator, the scenario needs operator: "${watch === "all" ? "alone" : "own"}"`);
    }
    const account = { namespace: await this.systemNamespace(), name: this.#manifest.serviceAccount };
    const scopes = rights === "cluster" || watch === "all" ? [undefined] : [...new Set([...watch, account.namespace])];
    await Promise.all(
      bindingsOf(this.#manifest).flatMap((binding) =>
        (binding.kind === "RoleBinding" ? [account.namespace] : scopes).map((scope) =>
          this.#bind(binding, account, scope),
        ),
      ),
    );

    const output = { log: [] as string[], cli: [] as string[] };
    session.record.step("Start an operator", startCommand(options, watch));
    const running = await startOperatorProcess({
      subjects: session.run.subjects,
      dir: await session.newDirectory("operator"),
      access: await access(await serviceAccountAccess(session.kube, account)),
      env: {
        SYSTEM_NAMESPACE: account.namespace,
        WATCH_NAMESPACE: watch === "all" ? "" : watch.join(","),
        ...options.env,
        ...options.mirror?.env,
      },
      args: [...(options.mirror?.args ?? []), ...(options.args ?? [])],
      home: options.home,
      cloneDirectory: options.cloneDirectory,
      downloadsCli: options.mirror && !options.disableCliUpdate,
      cli: this.#cliChange(options.cli ?? {}),
      patience: session.run.patience,
      onOutput: (line) => {
        if (line.source === "operator") output.log.push(line.text);
        if (line.source === "call") output.cli.push(line.args.join(" "));
        session.record.add(line);
      },
      signal: session.signal,
    });
    return this.#adopt(running, output, options.mayExit ?? false);
  }

  #cliChange({ latestMiddleware, env, before }: OperatorCli): CliChange {
    if (latestMiddleware === undefined) return { env, before };
    const { operatorCli, latestMiddleware: real } = this.#session.run.subjects;
    const edit = `s/"${real.operator.replaceAll(".", "\\.")}"/"${latestMiddleware}"/g`;
    const claim = `if [ "$1" = version ]; then ${shellCommand(operatorCli.command)} "$@" | ${shellCommand(["sed", edit])}; exit; fi`;
    return { env, before: [before, claim].filter(Boolean).join("\n") };
  }

  #adopt(running: OperatorProcess, output: { log: string[]; cli: string[] }, mayExit: boolean): OwnOperator {
    const session = this.#session;
    let expected = mayExit;
    session.owned.defer(
      async () => void (await (session.run.subjects.counting ? running.windDown() : running.stop(0))),
    );
    session.onFlush(running.flush);
    session.names.name(new URL(running.healthUrl).host, "health-address");
    session.names.name(new URL(running.metricsUrl).host, "metrics-address");
    const workplaces = session.addOperatorDirs(running, { isShared: false });
    void running.exited.then((exit) => {
      // One that was ended may have been in the middle of anything.
      for (const workplace of workplaces) session.workplaces.delete(workplace);
      if (session.signal.aborted) return;
      session.record.step(`The operator exited with ${exit.code}`);
      if (!expected) session.abort(running.portClash() ?? running.downfall(exit));
    });
    return {
      ...running,
      changeCli: (change) => {
        session.record.step("Replace the operator's CLI");
        return running.changeCli(this.#cliChange(change));
      },
      stop: () => {
        expected = true;
        running.killLeader("SIGTERM");
        if (isDebugged(session.run.subjects)) return running.exited;
        const timer = setTimeout(() => running.kill("SIGKILL"), GRACE_MS * session.run.patience);
        return running.exited.finally(() => clearTimeout(timer));
      },
      kill: () => {
        expected = true;
        return running.stop(0);
      },
      log: () => [...output.log],
      cliCalls: () => {
        running.flush();
        return [...output.cli];
      },
    };
  }

  /** Gives the account one of the manifest's roles, in a namespace or everywhere. */
  #bind(binding: Binding, account: ObjectRef, namespace: string | undefined): Promise<void> {
    const { kube, owned, signal, run } = this.#session;
    const metadata = {
      name: `${account.namespace}-${binding.metadata.name}`,
      namespace,
      labels: ownerLabels(run.environment),
    };
    const key = `${namespace}/${metadata.name}`;
    const create = async (): Promise<void> => {
      const resource = namespace ? roleBindings : clusterRoleBindings;
      await kube.create(resource, {
        metadata,
        roleRef: binding.roleRef,
        subjects: [{ kind: "ServiceAccount", ...account }],
      });
      if (!namespace) owned.defer(async () => void (await kube.delete(resource, metadata)));
      await awaitRight(kube, account, rulesOf(this.#manifest, binding), namespace, signal);
    };
    const bound = this.#bindings.get(key) ?? create();
    this.#bindings.set(key, bound);
    return bound;
  }

  get #manifest(): OperatorManifest {
    const { manifest } = this.#session.run.subjects.operator;
    if (!manifest) throw new Error("an operator that was already installed cannot be started");
    return manifest;
  }
}
