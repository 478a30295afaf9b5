import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { KubeClient } from "../../kube/client.ts";
import type { Env } from "../../process/group.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { followAuditLog } from "../audit-log.ts";
import { copyBaseImages } from "../base-images.ts";
import { nodes as clusterNodes, kubernetesVersion, platformVersions } from "../cluster-facts.ts";
import { workDirFor } from "../directories.ts";
import type { Environment, EnvironmentInfo, Finding, StartOptions } from "../environment.ts";
import { preflight } from "../preflight/preflight.ts";
import { inMirror } from "../settings.ts";
import { sideBySide } from "../steps.ts";
import { gatewayFeatures } from "../system-project.ts";
import { diagnoseTool, ensureTools } from "../tools/tools.ts";
import { mirrorBundles } from "./bundle-mirror.ts";
import { createCluster } from "./cluster.ts";
import { type Engine, engineHas, engineImage, findEngine, shareEngine, watchContainers, whyNoPush } from "./engine.ts";
import { connectGateways, type KindContext, startGateways } from "./gateways.ts";
import {
  chooseIngressPort,
  diagnoseInotify,
  diagnosePorts,
  diagnoseProxy,
  diagnoseSharing,
  sharedDirectory,
} from "./host.ts";
import { provideImage } from "./images.ts";
import { announceRegistry, prepareReleases, startReleases } from "./install.ts";
import { startJanitor } from "./janitor.ts";
import { configureReleases, hasEventing, knativeVersions, loadReleases } from "./releases.ts";
import { type KindSettings, readSettings } from "./settings.ts";
import { whyTooOld } from "./versions.ts";

const TOOLS = ["kind", "kubectl", "crane"] as const;

/** A kind cluster with real Tekton, Knative and Kourier, a local registry and a git server. */
export async function start(options: StartOptions): Promise<Environment> {
  const { env, dir, cacheDir, progress, signal } = options;
  const settings = readSettings(env);
  const engine = await findEngine(env, settings.engine, signal);
  const [tools, releases, host, image] = await sideBySide(signal, [
    (signal) => ensureTools(TOOLS, { ...options, signal }),
    async (signal) => configureReleases(await loadReleases(settings, { env, cacheDir, signal }), settings.domain),
    (signal) => shareEngine(engine, signal),
    (signal) =>
      progress("Getting the node image", () => engineImage(engine, settings.nodeImage, settings.mirror, signal)),
  ]);

  await using owned = new AsyncDisposableStack();
  // The random part means that no cluster of the user's can ever be taken for ours.
  const cluster = `func-${options.name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 24)}-${randomBytes(4).toString("hex")}`;
  const context: KindContext = { ...options, settings, engine, cluster, owned };
  const trial = { engine, image, signal };
  const auditDir = owned.use(await sharedDirectory(trial, dir, cacheDir)).path;
  const audit = owned.use(await followAuditLog(auditDir, options.observe));
  owned.use(startJanitor(engine, cluster));

  const gateways = await progress("Starting the registry and the git server", () => startGateways(context, signal));
  const { registry, system, git } = gateways;
  const ingressPort = settings.ingressPort ?? (await chooseIngressPort(trial));
  const [kubeconfig, images, relayImage] = await sideBySide(signal, [
    (signal) =>
      progress(`Creating the kind cluster ${cluster}`, async () => {
        const { workers } = settings;
        return createCluster({
          kind: tools.kind,
          engine,
          name: cluster,
          image,
          workers,
          ingressPort,
          auditDir,
          dir,
          signal,
        });
      }),
    (signal) =>
      progress("Copying the base images", () =>
        copyBaseImages({ crane: tools.crane, architecture: engine.architecture, system, cacheDir, env, signal }),
      ),
    (signal) => engineImage(engine, settings.baseImages.node, undefined, signal),
  ]);

  const kube = owned.use(KubeClient.fromFile(kubeconfig));
  const kubernetes = await kubernetesVersion(kube, signal);
  const tooOld = whyTooOld(kubernetes, knativeVersions(releases));
  if (tooOld) throw new UsageError(`FUNC_CONFORMANCE_NODE_IMAGE: ${tooOld}`);
  const nodes = (await kube.list(clusterNodes)).map(({ metadata }) => metadata.name);
  const containers = owned.use(watchContainers(engine, [...nodes, `${cluster}-registry`]));
  const tunnel = await progress("Installing Tekton Pipelines, Knative and Kourier", async () => {
    const [tunnel] = await sideBySide(signal, [
      (signal) => connectGateways(context, gateways, { relayImage, nodes }, signal),
      (signal) => prepareReleases(kube, releases, signal),
      () => announceRegistry(kube, registry.host),
    ]);
    await startReleases(kube, releases, signal);
    return tunnel;
  });

  if (settings.mirror) {
    owned.use(await mirrorBundles({ kube, mirror: settings.mirror, system, listen: gateways.pool.listen, env }));
  }

  const whyNoEngine = whyNoPush(engine, host);
  const unchecked: EnvironmentInfo = {
    kind: "kind",
    name: options.name,
    features: [
      "env:garbage-collection",
      "env:audit-log",
      "env:cluster-admin",
      "env:any-image",
      "env:builders",
      "env:deployments",
      ...(hasEventing(releases) ? (["env:eventing"] as const) : []),
      ...(whyNoEngine ? [] : (["env:engine"] as const)),
      ...gatewayFeatures,
    ],
    whyMissing: {
      ...(hasEventing(releases) ? {} : { "env:eventing": "FUNC_CONFORMANCE_MANIFESTS_DIR lacks its manifests" }),
      ...(whyNoEngine ? { "env:engine": whyNoEngine } : {}),
      "env:api-restart": "on kind a restart would disturb Tekton and Knative too; use --env embedded",
      "env:keda": "it is not installed on kind; use --env embedded",
    },
    versions: { kubernetes, ...(await platformVersions(kube)), [engine.name]: engine.version },
    standIns: [],
    kubeconfig,
    toolDirs: [...new Set(TOOLS.map((name) => dirname(tools[name])))],
    images,
    architecture: engine.architecture,
    ingress: `127.0.0.1:${ingressPort}`,
    ownHosts: [settings.domain],
    ...(whyNoEngine ? {} : { engine: { file: engine.file, host } }),
    patience: 4,
    capacity: Math.min(Math.max(engine.cpus, 2), 8),
    // This machine's idle time says nothing of a virtual machine's share of it.
    ...(engine.sharesKernel ? { idleCapacity: Math.min(2 * engine.cpus, 16) } : {}),
  };
  const info = await progress("Checking the registry from this machine, every node, a build pod and Knative", () =>
    preflight({
      environment: { info: unchecked, registry, system },
      kube,
      gitUrl: `http://${git.host}/`,
      nodes,
      signal,
    }),
  );

  const running = owned.move();
  return {
    info,
    registry,
    system,
    git,
    failure: Promise.race([containers.failure, tunnel.failure]),
    flush: async () => audit.flush(),
    provideImage: (image, signal) => provideImage(engine, nodes, image, signal),
    [Symbol.asyncDispose]: async () => running.disposeAsync(),
  };
}

export async function diagnose(env: Env, cacheDir: string): Promise<Finding[]> {
  const settings = readSettings(env);
  if (settings.manifestsDir) await loadReleases(settings, { env, cacheDir });
  const { signal } = new AbortController();
  const subject = "container engine";
  const engine = findEngine(env, settings.engine, signal).then(
    async (found) => [
      { subject, ok: true, detail: `${found.name} ${found.version}` },
      ...(await diagnoseHost(found, settings, cacheDir, signal)),
    ],
    (error) => [{ subject, ok: false, detail: messageOf(error) }],
  );
  return (await Promise.all([engine, ...TOOLS.map((name) => diagnoseTool(name, { env, cacheDir }))])).flat();
}

async function diagnoseHost(
  engine: Engine,
  settings: KindSettings,
  cacheDir: string,
  signal: AbortSignal,
): Promise<Finding[]> {
  const names = [settings.nodeImage, inMirror(settings.nodeImage, settings.mirror)];
  const pulled = await Promise.all(names.map((name) => engineHas(engine, name, signal)));
  const image = names.find((_name, at) => pulled[at]);
  const trial = image ? { engine, image, signal } : undefined;
  // A TMPDIR that cannot be written to has a finding of its own.
  const dir = await workDirFor(tmpdir())
    .then((parent) => mkdtemp(join(parent, "probe-")))
    .catch(() => undefined);
  try {
    return [
      ...(await diagnoseInotify(engine, settings.workers)),
      ...(dir ? [await diagnoseSharing(trial, dir, cacheDir)] : []),
      ...(await diagnosePorts(settings, engine, trial)),
      ...diagnoseProxy(settings, engine),
    ];
  } finally {
    if (dir) await rm(dir, { recursive: true, force: true });
  }
}
