import { mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { pathOf } from "../../../kube/client.ts";
import { namespaces, type Pod, pods, volumeClaims } from "../../../kube/core.ts";
import { type KubeObject, type ObjectRef, resource } from "../../../kube/objects.ts";
import type { Env } from "../../../process/group.ts";
import type { Cluster, Controller } from "../controllers/cluster.ts";
import { conditionsOf, met } from "../controllers/conditions.ts";
import { awaitedKinds } from "../controllers/retry.ts";
import { serviceNamesPreload } from "../network/preload.ts";
import { ImageStore } from "./images.ts";
import { loopbackPreload } from "./loopback.ts";
import { pathForContainers } from "./machine-programs.ts";
import { type NodeContext, type PodProgram, runContainers, Sandbox } from "./sandbox.ts";

export const NODE_NAME = "embedded";

/** The grace period of a Pod that is forced out, or that goes with its namespace or the node. */
const HURRIED_SECONDS = 2;

const nodes = resource<KubeObject & { status: object }>("v1", "Node", "nodes");

/** Chooses how a Pod's containers run, where that is not the usual way. */
export type ProgramChooser = (pod: Pod) => PodProgram | undefined;

export interface KubeletOptions {
  dir: string;
  env: Env;
  /** Where the names of Services lead. */
  servicesPort: number;
  choose: ProgramChooser;
}

/** The cluster's only node, and its scheduler. It runs every Pod's containers as plain processes. */
export class Kubelet implements AsyncDisposable {
  readonly #node: NodeContext;
  readonly #chooseProgram: ProgramChooser;
  readonly #controller: Controller;
  readonly #sandboxes = new Map<string, Sandbox>();
  #stopped = false;

  static async start(cluster: Cluster, options: KubeletOptions): Promise<Kubelet> {
    await mkdir(options.dir, { recursive: true, mode: 0o700 });
    // Programs see real paths, and macOS reaches its temporary directories through a link.
    const dir = await realpath(options.dir);
    const preload = join(dir, "loopback.cjs");
    await writeFile(preload, loopbackPreload + serviceNamesPreload(options.servicesPort));
    // Otherwise a package.json further up would decide how Node reads an image's files.
    await writeFile(join(dir, "package.json"), "{}\n");
    const path = [dirname(process.execPath), options.env.PATH ?? "/usr/bin:/bin"].join(delimiter);
    const node = {
      cluster,
      images: new ImageStore(cluster.kube, join(dir, "layers")),
      podsDir: join(dir, "pods"),
      claimsDir: join(dir, "claims"),
      machinePath: await pathForContainers(join(dir, "withheld"), path),
      preload,
    };
    return new Kubelet(node, options.choose);
  }

  private constructor(node: NodeContext, chooseProgram: ProgramChooser) {
    const { cluster } = node;
    this.#node = node;
    this.#chooseProgram = chooseProgram;
    this.#controller = cluster.control(pods, { reconcile: (pod) => this.#reconcile(pod), whileDeleting: true });
    for (const kind of awaitedKinds) cluster.cache(kind);

    cluster.on(pods, ({ type, object }) => {
      if (type === "deleted") this.#end(object).catch((error) => cluster.report("Pod", object.metadata, error));
    });
    cluster.on(volumeClaims, ({ type, object: { metadata } }) => {
      if (type !== "deleted") return;
      rm(join(node.claimsDir, metadata.uid), { recursive: true, force: true }).catch((error) => {
        cluster.report("PersistentVolumeClaim", metadata, error);
      });
    });
    // The namespace controller takes seconds to begin, and the next scenario needs the processor now.
    cluster.on(namespaces, ({ object: { metadata } }) => {
      if (!metadata.deletionTimestamp) return;
      for (const pod of cluster.cache(pods).list()) {
        if (pod.metadata.namespace !== metadata.name) continue;
        this.#end(pod).catch((error) => cluster.report("Pod", pod.metadata, error));
        this.#controller.enqueue(pod.metadata);
      }
    });
  }

  get images(): ImageStore {
    return this.#node.images;
  }

  /** Tells the API server where to ask for logs. */
  async register(port: number): Promise<void> {
    await this.#node.cluster.kube.create(nodes, {
      metadata: { name: NODE_NAME, labels: { "kubernetes.io/hostname": NODE_NAME } },
      status: {
        addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
        daemonEndpoints: { kubeletEndpoint: { Port: port } },
        conditions: conditionsOf([], { Ready: met }),
      },
    });
  }

  sandbox(ref: ObjectRef): Sandbox | undefined {
    return this.#sandboxes.get(this.#node.cluster.cache(pods).get(ref)?.metadata.uid ?? "");
  }

  /** Passes on what has been refused inside containers that still run. */
  flush(): void {
    for (const { initContainers, containers } of this.#sandboxes.values()) {
      for (const container of [...initContainers, ...containers]) container.flush();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#sandboxes.values()].map(({ pod }) => this.#end(pod)));
  }

  async #reconcile(pod: Pod): Promise<void> {
    const { cluster } = this.#node;
    const { metadata, spec } = pod;
    if (this.#stopped || (spec.nodeName && spec.nodeName !== NODE_NAME)) return;
    if (cluster.isDeleting(pod)) {
      await this.#end(pod, metadata.deletionGracePeriodSeconds);
      await cluster.kube.delete(pods, metadata, { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } });
    } else if (!spec.nodeName) {
      const body = {
        apiVersion: "v1",
        kind: "Binding",
        metadata: { name: metadata.name },
        target: { name: NODE_NAME },
      };
      await cluster.kube.request({ method: "POST", path: pathOf(pods, metadata, "binding"), body });
    } else {
      const sandbox = this.#sandboxes.get(metadata.uid) ?? this.#begin(pod);
      await cluster.writeStatus(pods, pod, sandbox.status(pod.status));
    }
  }

  #begin(pod: Pod): Sandbox {
    const program = this.#chooseProgram(pod) ?? runContainers;
    const sandbox = new Sandbox(pod, this.#node, program, () => this.#controller.enqueue(pod.metadata));
    this.#sandboxes.set(pod.metadata.uid, sandbox);
    return sandbox;
  }

  async #end({ metadata }: Pod, graceSeconds = HURRIED_SECONDS): Promise<void> {
    await this.#sandboxes.get(metadata.uid)?.end(graceSeconds);
    this.#sandboxes.delete(metadata.uid);
  }
}
