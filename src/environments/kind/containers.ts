import { GenericContainer, type StartedTestContainer, Wait } from "testcontainers";
import { createCertificateAuthority } from "../../net/certificates.ts";
import { RemoteBackend } from "../services/index.ts";
import { NETWORK } from "./cluster.ts";
import { CONTAINER_LABEL } from "./janitor.ts";
import { RELAY_PROGRAM, RELAY_READY } from "./tunnel.ts";

/** A container of the environment's own, with one port that is published on loopback only. */
class OwnContainer extends GenericContainer {
  constructor(image: string, cluster: string, role: string, port: number) {
    super(image);
    // The janitor removes it, and needs no image of its own as testcontainers' reaper would.
    this.withName(`${cluster}-${role}`)
      .withLabels({ [CONTAINER_LABEL]: cluster })
      .withAutoCleanup(false);
    this.withExposedPorts(port).withStartupTimeout(120_000);
    this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: "127.0.0.1", HostPort: "0" }] };
  }
}

const REGISTRY_PORT = 5000;
const TUNNEL_PORT = 900;

/** Starts `distribution`. Its port is open to every local user, so it admits only the gateway's certificate. */
export async function startRegistryContainer(image: string, cluster: string): Promise<RemoteBackend> {
  const authority = await createCertificateAuthority("func-conformance registry");
  const [server, client] = [await authority.issueServer(["127.0.0.1"]), await authority.issueClient("gateway")];
  const files = { "/ca.crt": authority.cert, "/server.crt": server.cert, "/server.key": server.key };
  const container = new OwnContainer(image, cluster, "registry", REGISTRY_PORT)
    .withCopyContentToContainer(Object.entries(files).map(([target, content]) => ({ target, content })))
    .withEnvironment({
      REGISTRY_LOG_LEVEL: "info",
      REGISTRY_LOG_ACCESSLOG_DISABLED: "true",
      REGISTRY_HTTP_TLS_CERTIFICATE: "/server.crt",
      REGISTRY_HTTP_TLS_KEY: "/server.key",
      REGISTRY_HTTP_TLS_CLIENTCAS: '["/ca.crt"]',
    })
    .withWaitStrategy(Wait.forLogMessage(/listening on/));
  const port = (await start(container, "registry")).getMappedPort(REGISTRY_PORT);
  return new RemoteBackend(new URL(`https://127.0.0.1:${port}`), { ...client, ca: authority.cert });
}

export interface Relay {
  /** On kind's network. */
  address: string;
  /** Where the tunnel connects, on this machine's loopback. */
  tunnelPort: number;
}

export async function startRelayContainer(
  image: string,
  cluster: string,
  ports: number[],
  token: string,
): Promise<Relay> {
  const container = new OwnContainer(image, cluster, "relay", TUNNEL_PORT)
    .withNetworkMode(NETWORK)
    .withUser("0")
    .withEntrypoint(["node", "-e", RELAY_PROGRAM])
    .withEnvironment({ RELAY: JSON.stringify({ host: "0.0.0.0", tunnelPort: TUNNEL_PORT, ports, token }) })
    .withWaitStrategy(Wait.forLogMessage(RELAY_READY));
  const started = await start(container, "relay");
  return { address: started.getIpAddress(NETWORK), tunnelPort: started.getMappedPort(TUNNEL_PORT) };
}

function start(container: GenericContainer, role: string): Promise<StartedTestContainer> {
  return container.start().catch((cause) => {
    const advice = "Podman's API socket must be enabled, and DOCKER_HOST can say where an engine's socket is";
    throw new Error(`testcontainers cannot start the ${role} (${advice})`, { cause });
  });
}
