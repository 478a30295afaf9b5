import { appendFile, mkdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type Env, runOrThrow } from "../../../process/group.ts";
import type { GitRequest, GitService, Repository, RepositoryOptions } from "../../services.ts";
import { Accounts, checkName, TOKEN } from "../accounts.ts";
import { type Addresses, serve } from "../addresses.ts";
import { createGatewayServer } from "../exchange.ts";
import { Faults } from "../faults.ts";
import { handleHttp } from "./http.ts";
import type { RepositoryState, Shared } from "./repositories.ts";
import type { SshServer } from "./ssh.ts";

export interface GitServiceOptions extends Addresses {
  /** Where the repositories are kept. The caller removes it. */
  dir: string;
  /** Only PATH is used, to find git. */
  env: Env;
  observe: (request: GitRequest) => void;
}

export interface RunningGitService extends GitService, AsyncDisposable {
  /** `hostname:port` of its HTTP server. */
  host: string;
  port: number;
}

// As on hosted services: any commit can be fetched, and any branch replaced or deleted.
const CONFIG = `[uploadpack]
\tallowAnySHA1InWant = true
\tallowFilter = true
[receive]
\tautogc = false
\tdenyDeleteCurrent = ignore
`;

/** Real git behind accounts, a log and faults. `token` and `ssh-key` can be revoked like accounts. */
export async function startGitService(options: GitServiceOptions): Promise<RunningGitService> {
  const dir = resolve(options.dir);
  await mkdir(dir, { recursive: true });
  const env = { PATH: options.env.PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: "1" };
  const shared: Shared = { env, accounts: new Accounts(), repositories: new Map(), observe: options.observe };
  const { accounts, repositories } = shared;
  const endpoint = await serve(options, () => createGatewayServer((...exchange) => handleHttp(shared, ...exchange)));

  let sshServer: Promise<SshServer> | undefined;
  const ssh = (): Promise<SshServer> => {
    sshServer ??= import("./ssh.ts").then((ssh) => ssh.startSshServer(shared, { ...options, port: undefined }));
    return sshServer;
  };
  const find = (name: string): RepositoryState => {
    const repository = repositories.get(name);
    if (!repository || repository.removed) throw new Error(`the git server has no repository named ${name}`);
    return repository;
  };
  // The repository stays known, so that requests for it are still recorded in its scope.
  const removeRepository = async (name: string): Promise<void> => {
    const repository = repositories.get(name);
    if (!repository) return;
    repository.removed = true;
    repository.faults.replace([]);
    await rm(repository.path, { recursive: true, force: true, maxRetries: 3 });
  };

  return {
    host: endpoint.host,
    port: endpoint.port,
    async createRepository(wanted: RepositoryOptions): Promise<Repository> {
      const { name, defaultBranch = "main" } = wanted;
      checkName("repository", name);
      if (repositories.get(name)?.removed === false) throw new Error(`repository ${name} exists already`);
      const path = join(dir, `${name}.git`);
      const repository: RepositoryState = { ...wanted, path, faults: new Faults(), removed: false };
      repositories.set(name, repository);
      try {
        await runOrThrow("git", ["init", "--bare", "--template=", `--initial-branch=${defaultBranch}`, path], { env });
        await appendFile(join(path, "config"), CONFIG);
        return {
          url: `http://${endpoint.host}/${name}.git`,
          account: accounts.issue(repository),
          token: accounts.issue(repository, { username: TOKEN }).password,
          push: { url: path },
          ...(wanted.ssh ? { ssh: (await ssh()).admit(repository) } : {}),
        };
      } catch (error) {
        await removeRepository(name);
        throw error;
      }
    },
    addAccount: async (name) => accounts.issue(find(name)),
    async revokeAccount(name: string, username: string): Promise<void> {
      const repository = find(name);
      if (username === "ssh-key" && repository.ssh) (await ssh()).revoke(repository);
      else accounts.revoke(repository, username);
    },
    setFaults: async (name, faults) => find(name).faults.replace(faults),
    removeRepository,
    async [Symbol.asyncDispose](): Promise<void> {
      await endpoint[Symbol.asyncDispose]();
      await (await sshServer?.catch(() => undefined))?.[Symbol.asyncDispose]();
      for (const { faults } of repositories.values()) faults.replace([]);
    },
  };
}
