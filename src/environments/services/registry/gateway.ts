import { isIP } from "node:net";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KeyPair } from "../../../net/certificates.ts";
import type { Project, ProjectOptions, RegistryRequest, RegistryService } from "../../services.ts";
import { Accounts, checkName } from "../accounts.ts";
import { type Addresses, serve } from "../addresses.ts";
import { createGatewayServer } from "../exchange.ts";
import { Faults } from "../faults.ts";
import type { Backend } from "./backend.ts";
import { RegistryListener, type Shared } from "./listener.ts";
import type { ProjectState } from "./projects.ts";

export interface RegistryGatewayOptions extends Addresses {
  backend: Backend;
  observe: (request: RegistryRequest) => void;
}

export interface RegistryGateway extends RegistryService, AsyncDisposable {
  /** `hostname:port` of the host that projects share. */
  host: string;
  port: number;
}

/** Puts accounts, a log and faults in front of a registry. A project's own host is another port of the same name. */
export async function startRegistryGateway(options: RegistryGatewayOptions): Promise<RegistryGateway> {
  const { backend } = options;
  const shared: Shared = { backend, accounts: new Accounts(), projects: new Map(), observe: options.observe };
  const { accounts, projects } = shared;
  const ownHosts = new Map<ProjectState, AsyncDisposable>();

  const main = new RegistryListener(shared);
  const endpoint = await serve(options, () => createGatewayServer(main.handle.bind(main)));
  main.host = endpoint.host;

  const find = (name: string): ProjectState => {
    const project = projects.get(name);
    if (!project || project.removed) throw new Error(`the registry has no project named ${name}`);
    return project;
  };
  // The project stays known, so that requests for it are still recorded in its scope.
  const remove = async (project: ProjectState): Promise<void> => {
    project.removed = true;
    project.contents.clear();
    project.faults.replace([]);
    await ownHosts.get(project)?.[Symbol.asyncDispose]();
    ownHosts.delete(project);
  };

  return {
    host: endpoint.host,
    port: endpoint.port,
    async createProject(wanted: ProjectOptions): Promise<Project> {
      checkName("project", wanted.name);
      if (projects.get(wanted.name)?.removed === false) throw new Error(`project ${wanted.name} exists already`);
      const project: ProjectState = { ...wanted, faults: new Faults(), contents: new Set(), removed: false };
      projects.set(project.name, project);
      try {
        const own = project.ownHost && (await startOwnHost(shared, project, { ...options, port: undefined }));
        if (own) ownHosts.set(project, own);
        const { host } = own ?? endpoint;
        return {
          host,
          prefix: `${host}/${project.name}`,
          account: accounts.issue(project),
          unrecorded: accounts.issue(project, { recorded: false }),
          ...(own?.ca ? { ca: own.ca } : {}),
        };
      } catch (error) {
        projects.delete(project.name);
        throw error;
      }
    },
    addAccount: async (name, access) => accounts.issue(find(name), { access }),
    revokeAccount: async (name, username) => accounts.revoke(find(name), username),
    setFaults: async (name, faults) => find(name).faults.replace(faults),
    async removeProject(name: string): Promise<void> {
      const project = projects.get(name);
      if (project) await remove(project);
    },
    async [Symbol.asyncDispose](): Promise<void> {
      await endpoint[Symbol.asyncDispose]();
      await Promise.all([...projects.values()].map(remove));
    },
  };
}

interface OwnHost extends AsyncDisposable {
  host: string;
  ca: string | undefined;
}

async function startOwnHost(shared: Shared, project: ProjectState, addresses: Addresses): Promise<OwnHost> {
  const { challenge, tls, redirectBlobs } = project.ownHost ?? {};
  const { hostname = "localhost" } = addresses;
  // go-containerregistry refuses a token service at a private IP address.
  const realmName = hostname === "127.0.0.1" ? "localhost" : hostname;
  if (challenge === "bearer" && isIP(realmName)) throw new Error(`a Bearer registry needs a name, not ${hostname}`);
  const { ca, pair } = tls ? await certify(project.name, [hostname, realmName]) : { ca: undefined, pair: undefined };
  const scheme = tls ? "https" : "http";

  await using owned = new AsyncDisposableStack();
  const registry = new RegistryListener(shared, project);
  const { host, port } = owned.use(
    await serve(addresses, () => createGatewayServer(registry.handle.bind(registry), pair)),
  );
  registry.host = host;
  if (challenge === "bearer") registry.realm = `${scheme}://${realmName}:${port}/token`;
  if (redirectBlobs) {
    const storage = await serve(addresses, () => createGatewayServer(registry.handleStorage.bind(registry), pair));
    registry.storage = `${scheme}://${owned.use(storage).host}`;
  }
  const servers = owned.move();
  return { host, ca, [Symbol.asyncDispose]: async () => servers.disposeAsync() };
}

async function certify(name: string, hosts: string[]): Promise<{ ca: string; pair: KeyPair }> {
  const { createCertificateAuthority } = await import("../../../net/certificates.ts");
  const authority = await createCertificateAuthority(`registry ${name}`.slice(0, 50));
  return { ca: authority.cert, pair: await authority.issueServer([...new Set(hosts)]) };
}
