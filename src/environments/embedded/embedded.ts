import { availableParallelism, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { pushImage } from "../../oci/images.ts";
import { machinePlatform } from "../../oci/model.ts";
import type { Env } from "../../process/group.ts";
import type { Environment, EnvironmentInfo, Finding, StartOptions } from "../environment.ts";
import { Store, startGitService, startRegistryGateway } from "../services/index.ts";
import type { Project, RegistryService } from "../services.ts";
import { sideBySide } from "../steps.ts";
import { createSystemProject, gatewayFeatures, projectClient } from "../system-project.ts";
import { diagnoseTool } from "../tools/tools.ts";
import {
  type ControlPlane,
  controlPlaneTools,
  findControlPlaneTools,
  startControlPlane,
} from "./control-plane/control-plane.ts";
import { standInCrds, standInNames, startStandIns } from "./stand-ins.ts";

/** A real control plane and git server as processes, with a registry and stand-ins for Tekton and Knative. */
export async function start(options: StartOptions): Promise<Environment> {
  const { dir, env, observe } = options;
  const tools = await findControlPlaneTools(options, ["crane"]);
  await using owned = new AsyncDisposableStack();

  const crds = Promise.resolve(options.crds ?? []).then((callers) => [...standInCrds, ...callers]);
  const [plane, registry, git] = await sideBySide(options.signal, [
    async (signal) =>
      owned.use(await startControlPlane({ ...options, tools, crds, dir: join(dir, "control-plane"), signal })),
    (signal) => startRegistry(owned, { ...options, signal }),
    async () => owned.use(await startGitService({ dir: join(dir, "git"), env, observe })),
  ]);
  const { kube, tls } = plane;
  const standIns = owned.use(
    await startStandIns({
      kube,
      tls,
      runWorkloads: plane.runWorkloads,
      toolsImage: registry.images.tools,
      dir: join(dir, "node"),
      env,
      observe,
      signal: options.signal,
    }),
  );

  const running = owned.move();
  return {
    info: describe(options.name, plane, registry.images, tools.crane),
    registry: registry.gateway,
    system: registry.system,
    git,
    failure: Promise.race([plane.failure, standIns.failure]),
    provideProgram: standIns.provideProgram,
    provideToolchains: standIns.provideToolchains,
    flush: () => plane.flush().then(standIns.flush),
    restartApiServer: plane.restartApiServer,
    [Symbol.asyncDispose]: async () => running.disposeAsync(),
  };
}

export async function diagnose(env: Env, cacheDir: string): Promise<Finding[]> {
  const findings = await Promise.all(
    [...controlPlaneTools, "crane" as const].map((name) => diagnoseTool(name, { env, cacheDir })),
  );
  return findings.map((finding) =>
    finding.subject === "kube-controller-manager" && !finding.ok
      ? { ...finding, ok: true, detail: `scenarios that need it are skipped: ${finding.detail}` }
      : finding,
  );
}

interface Registry {
  gateway: RegistryService;
  system: Project;
  images: EnvironmentInfo["images"];
}

async function startRegistry(owned: AsyncDisposableStack, options: StartOptions): Promise<Registry> {
  const { dir, observe, signal } = options;
  const backend = await Store.open(join(dir, "registry"), observe);
  const gateway = owned.use(await startRegistryGateway({ backend, observe }));
  const system = await createSystemProject(gateway);

  // Containers are plain processes here, so empty images stand for the machine's own node, git and npm.
  const images = { node: `${system.prefix}/node:host`, tools: `${system.prefix}/tools:host` };
  using client = projectClient(system, signal);
  await Promise.all(Object.values(images).map((image) => pushImage(client, image, {})));
  return { gateway, system, images };
}

function describe(
  name: string,
  plane: ControlPlane,
  images: EnvironmentInfo["images"],
  crane: string,
): EnvironmentInfo {
  const missing = plane.withoutControllerManager;
  const managed = ["env:garbage-collection", "env:deployments", "env:keda"] as const;
  return {
    kind: "embedded",
    name,
    features: [
      ...(missing ? [] : managed),
      "env:builders",
      "env:eventing",
      "env:audit-log",
      "env:api-restart",
      "env:direct-url",
      "env:cluster-admin",
      ...gatewayFeatures,
    ],
    whyMissing: {
      "env:any-image": "embedded runs containers as plain processes; use --env kind",
      ...(missing ? Object.fromEntries(managed.map((feature) => [feature, missing])) : {}),
    },
    versions: { kubernetes: plane.version, node: process.version },
    standIns: standInNames,
    kubeconfig: plane.kubeconfig,
    toolDirs: [...new Set([dirname(plane.kubectl), dirname(crane)])],
    images,
    architecture: machinePlatform.architecture,
    patience: 1,
    capacity: scenariosFor(3),
    idleCapacity: scenariosFor(9),
  };
}

// Scenarios spend much of their time waiting, and each function process takes about 80 MB.
function scenariosFor(eachCore: number): number {
  return Math.min(eachCore * availableParallelism(), Math.ceil(totalmem() / 2 ** 29));
}
