import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import PQueue from "p-queue";
import { functions } from "../../src/contract/function-api.ts";
import { shippedMiddleware } from "../../src/contract/runtimes.ts";
import {
  findControlPlaneTools,
  startControlPlane,
} from "../../src/environments/embedded/control-plane/control-plane.ts";
import { standInCrds } from "../../src/environments/embedded/stand-ins.ts";
import { Store, startGitService, startRegistryGateway } from "../../src/environments/services/index.ts";
import type { Observation } from "../../src/environments/services.ts";
import { createSystemProject, projectClient } from "../../src/environments/system-project.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { knativeServices } from "../../src/kube/knative.ts";
import { serviceAccountAccess, writeKubeconfig } from "../../src/kube/kubeconfig.ts";
import { applyManifests } from "../../src/kube/manifests.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { pushImage } from "../../src/oci/images.ts";
import { runOrThrow } from "../../src/process/group.ts";
import { nodeFunction } from "../../src/scenario/api/sources.ts";
import { parseOperatorManifest } from "../../src/subjects/operator-manifest.ts";
import { type Bench, command } from "./bench.ts";

export interface Fleet extends AsyncDisposable {
  kube: KubeClient;
  /** With the operator's rights. */
  kubeconfig: string;
  flush(): Promise<void>;
}

/**
 * A cluster with many Functions in one namespace, each with a repository and an up-to-date Service, and no operator.
 * The Services are Ready by their status alone: a process for each would measure this machine, not the operator.
 */
export async function startFleet(bench: Bench, size: number, observe: (seen: Observation) => void): Promise<Fleet> {
  const { env } = bench;
  const { signal } = new AbortController();
  const dir = await mkdtemp(join(bench.dir, "fleet-"));
  await using owned = new AsyncDisposableStack();
  const tools = await findControlPlaneTools({ env, controllerManager: false }, []);
  const { kube, flush } = owned.use(await startControlPlane({ env, tools, crds: standInCrds, observe }));
  const backend = await Store.open(join(dir, "registry"));
  const project = await createSystemProject(owned.use(await startRegistryGateway({ backend, observe })));
  const git = owned.use(await startGitService({ dir: join(dir, "git"), env, observe }));

  const yaml = await command(bench, "func-ref-operator", "manifests", "--image", "image.invalid/unused");
  const { objects, namespace, serviceAccount } = parseOperatorManifest(yaml, "the operator's manifest");
  await applyManifests(kube, objects, signal);
  const kubeconfig = join(dir, "kubeconfig");
  await writeKubeconfig(kubeconfig, await serviceAccountAccess(kube, { namespace, name: serviceAccount }));

  using client = projectClient(project, signal);
  const config = { Labels: { "middleware-version": shippedMiddleware.latest } };
  const { pinned } = await pushImage(client, `${project.prefix}/hello:latest`, { config });
  const add = async (name: string): Promise<void> => {
    const { url, push } = await git.createRepository({ name, scope: "default", public: true });
    const input = commitOf(nodeFunction({ name, registry: project.prefix }));
    await runOrThrow("git", ["fast-import"], { cwd: push.url, env: { PATH: env.PATH }, input });
    await addReadyService(kube, name, pinned);
    await kube.create(functions, { metadata: { namespace: "default", name }, spec: { repository: { url } } });
  };
  await new PQueue({ concurrency: 4 }).addAll(Array.from({ length: size }, (_, n) => () => add(`hello-${n}`)));

  const running = owned.move();
  return { kube, kubeconfig, flush, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

async function addReadyService(kube: KubeClient, name: string, image: string): Promise<void> {
  const spec = { template: { spec: { containers: [{ name: "user-container", image }] } } };
  const service = await kube.create(knativeServices, { metadata: { namespace: "default", name }, spec });
  const conditions = [{ type: "Ready", status: "True" as const, lastTransitionTime: timestamp() }];
  await kube.replace(knativeServices, { ...service, status: { observedGeneration: 1, conditions } }, "status");
}

function commitOf(files: Record<string, string>): string {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const contents = Object.entries(files).map(([path, text]) => `M 100644 inline ${path}\n${data(text)}`);
  return `commit refs/heads/main\ncommitter bench <bench@example.invalid> 0 +0000\n${data("first")}${contents.join("")}`;
}
