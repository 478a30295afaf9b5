import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { codeOf } from "../../util/errors.ts";
import type { StartOptions } from "../environment.ts";
import {
  type RegistryGateway,
  type RunningGitService,
  startGitService,
  startRegistryGateway,
} from "../services/index.ts";
import type { Project } from "../services.ts";
import { sideBySide, withDeadline } from "../steps.ts";
import { createSystemProject } from "../system-project.ts";
import { type Engine, engineImage } from "./engine.ts";
import { setUpNode } from "./node-setup.ts";
import { PortPool } from "./port-pool.ts";
import type { KindSettings } from "./settings.ts";
import { openTunnel, type Tunnel } from "./tunnel.ts";

/** What the steps of one start share. */
export interface KindContext extends Omit<StartOptions, "signal"> {
  settings: KindSettings;
  engine: Engine;
  cluster: string;
  owned: AsyncDisposableStack;
}

export interface Gateways {
  registry: RegistryGateway;
  system: Project;
  git: RunningGitService;
  pool: PortPool;
}

const CONNECT_SECONDS = 300;

// testcontainers takes half a second to load, which `doctor` and a start without an engine are spared.
const containers = (): Promise<typeof import("./containers.ts")> => import("./containers.ts");

export async function startGateways(context: KindContext, signal: AbortSignal): Promise<Gateways> {
  const { settings, engine, cluster, owned, dir, env, observe } = context;
  const pool = new PortPool();
  const common = { observe, listenOnFreePort: pool.listen };
  const { startRegistryContainer } = await containers();
  const backend = await startRegistryContainer(
    await engineImage(engine, settings.registryImage, settings.mirror, signal),
    cluster,
  );
  owned.use(backend);
  const registry = await startRegistryGateway({ ...common, backend, port: settings.registryPort }).catch((error) => {
    if (codeOf(error) !== "EADDRINUSE") throw error;
    throw new Error(`port ${settings.registryPort} is taken; stop what has it, or set FUNC_CONFORMANCE_REGISTRY_PORT`);
  });
  owned.use(registry);
  const git = owned.use(await startGitService({ ...common, dir: join(dir, "git"), env }));
  return { registry, system: await createSystemProject(registry), git, pool };
}

/** Lets the nodes and their pods reach the gateways on `localhost`, as this machine does. */
export async function connectGateways(
  { settings, engine, cluster, owned }: KindContext,
  { pool }: Gateways,
  { relayImage, nodes }: { relayImage: string; nodes: string[] },
  outer: AbortSignal,
): Promise<Tunnel> {
  const { registryPort, mirror } = settings;
  const token = randomBytes(16).toString("hex");
  const { startRelayContainer } = await containers();
  const relay = await startRelayContainer(relayImage, cluster, [...new Set([registryPort, ...pool.ports])], token);
  const route = (port: number): number | undefined => (port === registryPort || pool.serves(port) ? port : undefined);
  return withDeadline(
    CONNECT_SECONDS,
    () => "the nodes' pod network is not ready",
    outer,
    async (signal) => {
      const tunnel = owned.use(await openTunnel({ tunnelPort: relay.tunnelPort, token, route, signal }));
      const setup = { relay: relay.address, registryPort, pool, mirror };
      await sideBySide(
        signal,
        nodes.map((node) => (signal) => setUpNode(engine, node, setup, signal)),
      );
      return tunnel;
    },
  );
}
