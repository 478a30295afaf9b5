import { basicAuth } from "../../environments/services/docker-config.ts";
import type { Account, Fault, GitRequest, Repository } from "../../environments/services.ts";
import { runOrThrow } from "../../process/group.ts";
import { shellCommand } from "../../process/shell.ts";
import { pushCommands } from "../engine/commands.ts";
import type { Session } from "../engine/session.ts";
import type { Cluster, SecretOptions } from "./cluster.ts";
import { GatewayView } from "./gateway.ts";
import { type Files, writeFiles } from "./sources.ts";

export interface RepositoryOptions {
  /** Whether reading needs credentials. */
  private?: boolean | undefined;
  /** Also serves it over SSH. Needs `env:git-ssh`. */
  ssh?: boolean | undefined;
  defaultBranch?: string | undefined;
}

export class Git {
  readonly repositories: GitRepository[] = [];
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(session: Session, cluster: Cluster) {
    this.#session = session;
    this.#cluster = cluster;
  }

  /** A repository with these files in its first commit. */
  async repository(files: Files, options: RepositoryOptions = {}): Promise<GitRepository> {
    const { daemon, namespace, owned } = this.#session;
    const { ssh, defaultBranch = "main" } = options;
    const name = this.#session.names.next(`${namespace}-source`);
    const settings = { name, scope: namespace, public: !options.private, ssh, defaultBranch };
    const [created, work] = await Promise.all([
      daemon.call("git.createRepository", settings),
      this.#session.newDirectory("git"),
    ]);
    const repository = new GitRepository(this.#session, this.#cluster, {
      ...created,
      private: options.private,
      name,
      work,
      defaultBranch,
    });
    owned.defer(() => repository.remove());
    this.repositories.push(repository);
    await repository.git("init", "--quiet", "--template=", "--initial-branch", defaultBranch);
    await repository.commit(files);
    return repository;
  }
}

type Details = Repository & { name: string; work: string; defaultBranch: string; private?: boolean | undefined };

export class GitRepository extends GatewayView<GitRequest> {
  readonly name: string;
  readonly url: string;
  readonly account: Account;
  readonly token: string;
  readonly private: boolean;
  /** The newest text of each file that was committed, on whichever branch. */
  files: Files = {};
  readonly #session: Session;
  readonly #cluster: Cluster;
  readonly #details: Details;
  readonly #heads = new Map<string, string>();
  #current: string;
  #removed = false;

  constructor(session: Session, cluster: Cluster, details: Details) {
    super(session, "git server", () =>
      session.record.from("git").filter(({ repository }) => repository === details.name),
    );
    this.name = details.name;
    this.url = details.url;
    this.account = details.account;
    this.token = details.token;
    this.private = details.private ?? false;
    this.#session = session;
    this.#cluster = cluster;
    this.#details = details;
    this.#current = details.defaultBranch;
    const { names } = session;
    names.standIn(details.url, names.next("GIT_URL"));
    names.name(new URL(details.url).host, "git");
    names.credential(details.token, "git-token");
    this.#name(details.account);
    if (!details.ssh) return;
    names.name(URL.parse(details.ssh.url)?.host, "git-ssh");
    names.credential(details.ssh.privateKey, "ssh-key");
    names.credential(details.ssh.locked.privateKey, "locked-ssh-key");
    names.credential(details.ssh.locked.passphrase, "ssh-passphrase");
  }

  #name(account: Account): Account {
    this.#session.names.name(account.username, "git-user");
    this.#session.names.credential(account.password, "git-password");
    return account;
  }

  get ssh(): NonNullable<Repository["ssh"]> {
    if (!this.#details.ssh) throw new Error("this repository was made without { ssh: true }");
    return this.#details.ssh;
  }

  /** The newest commit of the default branch. */
  get head(): string {
    return this.#heads.get(this.#details.defaultBranch) ?? "";
  }

  /** Commits and pushes, and resolves with the commit. A new branch starts from the default one. */
  async commit(files: Files, options: { branch?: string; tag?: string } = {}): Promise<string> {
    const { branch = this.#details.defaultBranch, tag } = options;
    if (branch !== this.#current)
      await this.git("checkout", "--quiet", "-B", branch, this.#heads.get(branch) ?? this.head);
    this.#current = branch;
    await writeFiles(this.#details.work, files);
    const message = this.#session.names.next("commit");
    await this.git("add", "--all", "--force");
    await this.git("commit", "--quiet", "--allow-empty", "--message", message);
    if (tag) await this.git("tag", "--annotate", "--message", tag, tag);
    await this.git("push", "--quiet", "--tags", this.#details.push.url, `refs/heads/${branch}`);
    const commit = await this.git("rev-parse", "HEAD");
    this.#session.names.name(commit, message);
    this.#session.names.name(commit.slice(0, 7), `short-${message}`);
    const isFirst = this.#heads.size === 0;
    this.#heads.set(branch, commit);
    this.files = { ...this.files, ...files };
    const commands = pushCommands(this.#details.work, this.url, files, { branch, tag, isFirst });
    this.#session.record.step(`Push ${commit.slice(0, 7)} to ${branch}${tag ? `, tagged ${tag}` : ""}`, commands);
    return commit;
  }

  /** A developer's clone, with this repository as `origin`. `ref` may be a branch, a tag or a commit. */
  async checkout(ref = this.#details.defaultBranch): Promise<string> {
    const dir = await this.#session.newDirectory("checkout");
    this.#session.workplaces.add({ owner: "cli", place: "project", dir });
    await this.git("clone", "--quiet", "--no-checkout", ".", dir);
    await this.git("-C", dir, "checkout", "--quiet", ref, "--");
    await this.git("-C", dir, "remote", "set-url", "origin", this.url);
    this.#session.record.step(
      `Check out ${ref}`,
      `${shellCommand(["git", "clone", this.url, dir])}\n${shellCommand(["git", "-C", dir, "checkout", ref])}`,
    );
    return dir;
  }

  /** Puts credentials in a Secret with upstream's keys, and resolves with its name. */
  secret(options: SecretOptions & { kind?: "token" | "password" | "ssh"; account?: Account } = {}): Promise<string> {
    const { kind = "password", account = this.account, name = "git-login", namespace } = options;
    const data = {
      token: () => ({ token: this.token }),
      password: () => ({ ...account }),
      ssh: () => ({ sshPrivateKey: this.ssh.privateKey, known_hosts: this.ssh.knownHosts }),
    };
    return this.#cluster.putSecret(data[kind](), { name, namespace });
  }

  async addAccount(): Promise<Account> {
    return this.#name(await this.#session.daemon.call("git.addAccount", this.name));
  }

  revoke({ username }: Account): Promise<void> {
    this.#session.record.step(`Revoke git account ${username}`);
    return this.#session.daemon.call("git.revokeAccount", this.name, username);
  }

  /** Replaces the faults. An empty list ends them, and lets held requests go on. */
  setFaults(faults: Fault<GitRequest>[]): Promise<void> {
    this.#session.record.step(`Git faults: ${faults.map(({ effect }) => effect.kind).join(", ") || "none"}`);
    return this.#session.daemon.call("git.setFaults", this.name, faults);
  }

  async remove(): Promise<void> {
    if (this.#removed) return;
    this.#removed = true;
    if (!this.#session.signal.aborted) this.#session.record.step("Remove the repository");
    await this.#session.daemon.call("git.removeRepository", this.name);
  }

  /** Runs git in the harness's own work tree, and resolves with its trimmed output. */
  async git(...args: string[]): Promise<string> {
    const { work, push } = this.#details;
    const config = Object.entries({
      "maintenance.auto": "false",
      "user.name": "func-conformance",
      "user.email": "func-conformance@example.invalid",
      ...(push.account && { "http.extraHeader": `Authorization: Basic ${basicAuth(push.account)}` }),
    });
    const env = {
      ...this.#session.run.subjects.baseEnv,
      HOME: this.#session.dir,
      GIT_TERMINAL_PROMPT: "0",
      GIT_CONFIG_COUNT: String(config.length),
      ...Object.fromEntries(
        config.flatMap(([key, value], n) => [
          [`GIT_CONFIG_KEY_${n}`, key],
          [`GIT_CONFIG_VALUE_${n}`, value],
        ]),
      ),
    };
    return (await runOrThrow("git", args, { cwd: work, env, signal: this.#session.signal })).trim();
  }
}
