import { randomBytes } from "node:crypto";
import { BlockList, isIPv4 } from "node:net";
import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import type { Account, GitService, RegistryService, Repository, RepositoryOptions } from "../services.ts";

/** The user's registry. Projects are paths in it, and all share the one account. Images are never deleted. */
export function userRegistry(path: string, given: Account | undefined): RegistryService {
  // An open registry ignores credentials, but scenarios still need some to put in Secrets.
  const account = given ?? { username: "anonymous", password: randomBytes(16).toString("hex") };
  const refuse = unsupported("env:registry-gateway");
  return {
    createProject: async ({ name, ownHost }) =>
      ownHost
        ? refuse()
        : { host: path.split("/")[0] ?? path, prefix: `${path}/${name}`, root: path, account, unrecorded: account },
    addAccount: refuse,
    revokeAccount: refuse,
    setFaults: refuse,
    removeProject: async () => {},
  };
}

/** The user's git server, which must create a repository when it is first pushed to. None is ever deleted. */
export function userGit({ url: base, account }: { url: URL; account: Account }): GitService {
  const refuse = unsupported("env:git-gateway");
  // Repositories outlive the run, so a later one must not meet their names.
  const run = randomBytes(4).toString("hex");
  return {
    async createRepository({ name, ssh }: RepositoryOptions): Promise<Repository> {
      if (ssh) return refuse();
      const url = `${base.href.replace(/\/$/, "")}/${name}-${run}.git`;
      return { url, account, token: account.password, push: { url, account } };
    },
    addAccount: refuse,
    revokeAccount: refuse,
    setFaults: refuse,
    removeRepository: async () => {},
  };
}

/** This machine's address on a network that it shares with one of the nodes, as with kind or minikube on Linux. */
export function addressBeside(nodeAddresses: string[], interfaces = networkInterfaces()): string | undefined {
  const shares = ({ address, cidr }: NetworkInterfaceInfo): boolean => {
    if (!cidr || !isIPv4(address)) return false;
    const network = new BlockList();
    network.addSubnet(address, Number(cidr.split("/")[1]));
    return nodeAddresses.some((node) => isIPv4(node) && network.check(node));
  };
  return Object.values(interfaces)
    .flatMap((addresses) => addresses ?? [])
    .find(shares)?.address;
}

function unsupported(feature: string): () => Promise<never> {
  return () => Promise.reject(new Error(`this needs ${feature}, which the scenario does not ask for`));
}
