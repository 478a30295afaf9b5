import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { KubeClient } from "../../../kube/client.ts";
import type { Manifest } from "../../../kube/manifests.ts";
import type { Env } from "../../../process/group.ts";
import { messageOf } from "../../../util/errors.ts";
import { followAuditLog } from "../../audit-log.ts";
import type { Progress } from "../../environment.ts";
import type { ApiRequest } from "../../services.ts";
import type { ToolName } from "../../tools/catalogue.ts";
import { isPublished, isSupplied, obtainTools, requireTools, type ToolOptions } from "../../tools/tools.ts";
import { type ApiServerOptions, startApiServer } from "./api-server.ts";
import { reportDeath } from "./component.ts";
import { startControllerManager } from "./controller-manager.ts";
import { serveAtOnce } from "./crds.ts";
import { type Credentials, writeCredentials } from "./credentials.ts";
import { startEtcd } from "./etcd.ts";
import { startWorkloadControllers } from "./workload-controllers.ts";

export interface ControlPlaneOptions {
  /** Says where tools are found and cached. */
  env: Env;
  cacheDir?: string;
  tools?: ControlPlaneTools;
  /** Made if absent, and left for the caller to remove. By default, a temporary one that is removed. */
  dir?: string;
  /** Applied before the controller manager starts. Each later batch of CRDs costs a restart of it. */
  crds?: Manifest[] | Promise<Manifest[]>;
  /** False leaves out garbage collection, namespace deletion and default ServiceAccounts, and starts faster. */
  controllerManager?: boolean;
  observe?: (request: ApiRequest) => void;
  progress?: Progress;
  signal?: AbortSignal;
  pickPort?: ApiServerOptions["pickPort"];
}

export interface ControlPlane extends AsyncDisposable {
  /** With every right. */
  readonly kube: KubeClient;
  readonly kubeconfig: string;
  readonly kubectl: string;
  readonly version: string;
  readonly tls: Credentials["tls"];
  /** Why no controller manager runs, if none does. */
  readonly withoutControllerManager: string | undefined;
  /** Resolves with the cause if a component dies. Never rejects. */
  readonly failure: Promise<Error>;
  /** Resolves once all requests so far have been passed to `observe`. */
  flush(): Promise<void>;
  restartApiServer(): Promise<void>;
  /** From the first call on, Deployments get their Pods and Services their endpoints, except those with this label. */
  runWorkloads(hidden: string): void;
}

export const controlPlaneTools = ["etcd", "kube-apiserver", "kubectl", "kube-controller-manager"] as const;

/** Starts etcd, kube-apiserver and kube-controller-manager as processes, fetching them first if need be. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { progress = (_title, step) => step(), observe = () => {}, pickPort } = options;
  const tools = options.tools ?? (await findControlPlaneTools(options, []));

  return progress("Starting the Kubernetes control plane", async () => {
    await using owned = new AsyncDisposableStack();
    const dir = resolve(options.dir ?? (await mkdtemp(join(tmpdir(), "func-conformance-control-plane-"))));
    if (options.dir === undefined) owned.defer(() => rm(dir, { recursive: true, force: true }));
    await mkdir(dir, { recursive: true, mode: 0o700 });

    const failed = new AbortController();
    const failure = new Promise<Error>((done) =>
      failed.signal.addEventListener("abort", () => done(failed.signal.reason)),
    );
    const signal = AbortSignal.any([failed.signal, ...(options.signal ? [options.signal] : [])]);

    const audit = owned.use(await followAuditLog(dir, observe));
    // The API server takes far longer to start than etcd, so it need not wait for it.
    const etcd = owned.use(startEtcd(tools.etcd, dir));
    reportDeath(etcd, failed);
    const credentials = await writeCredentials(dir);
    const { manager } = tools;
    const garbageCollection = typeof manager === "string";
    const server = owned.use(
      await startApiServer({
        file: tools["kube-apiserver"],
        dir,
        credentials,
        garbageCollection,
        failed,
        signal,
        pickPort,
      }),
    );
    // Without etcd it would hold every request, and so the clean-up, for a minute.
    etcd.died.addEventListener("abort", () => void server[Symbol.asyncDispose]());
    const { kubeconfig } = server;
    const kube = owned.use(KubeClient.fromFile(kubeconfig));

    const { gitVersion } = await kube.request<{ gitVersion: string }>({ path: "/version", signal });
    await serveAtOnce(kube, (await options.crds) ?? [], signal);
    if (garbageCollection) {
      owned.use(await startControllerManager({ file: manager, dir, kubeconfig, kube, failed, signal }));
    }

    let workloads: Promise<AsyncDisposable | undefined> | undefined;
    owned.defer(async () => (await workloads)?.[Symbol.asyncDispose]());
    const runWorkloads = (hidden: string): void => {
      if (!garbageCollection) return;
      const server = kube.current.cluster?.server ?? "";
      workloads ??= startWorkloadControllers({ file: manager, dir, server, credentials, hidden, failed }).catch(
        (error) => void failed.abort(error),
      );
    };

    const running = owned.move();
    return {
      kube,
      kubeconfig,
      kubectl: tools.kubectl,
      version: gitVersion,
      tls: credentials.tls,
      withoutControllerManager: garbageCollection ? undefined : messageOf(manager),
      failure,
      flush: async () => audit.flush(),
      restartApiServer: server.restart,
      runWorkloads,
      [Symbol.asyncDispose]: () => running.disposeAsync(),
    };
  });
}

/** `manager` is an error where the control plane has to do without one. */
export type ControlPlaneTools = Record<"etcd" | "kube-apiserver" | "kubectl", string> & { manager: string | Error };

/** Finds the control plane's tools, and fetches any others in the same step. */
export async function findControlPlaneTools<Other extends ToolName>(
  options: ToolOptions & { controllerManager?: boolean },
  others: Other[],
): Promise<ControlPlaneTools & Record<Other, string>> {
  const needed = ["etcd", "kube-apiserver", "kubectl", ...others] as const;
  if (options.controllerManager === false) {
    return { ...requireTools(needed, await obtainTools(needed, options)), manager: new Error("it was not asked for") };
  }
  const all = [...controlPlaneTools, ...others];
  const obtained = await obtainTools(all, options);
  // A failed download must not quietly shrink a run. Users who bring envtest's files may be offline by choice.
  const optional = !isPublished("kube-controller-manager", options) || isSupplied("kube-apiserver", options.env);
  return { ...requireTools(optional ? needed : all, obtained), manager: obtained["kube-controller-manager"] };
}
