import { randomUUID } from "node:crypto";
import { createServer } from "node:net";
import ssh2, { type AuthContext, type Connection, type ServerChannel } from "ssh2";
import type { GitRequest, Repository } from "../../services.ts";
import { type Addresses, serve } from "../addresses.ts";
import { type RepositoryState, type Shared, spawnGit } from "./repositories.ts";

export interface SshServer extends AsyncDisposable {
  /** Makes a deploy key, which may read this repository and no other. */
  admit(repository: RepositoryState): NonNullable<Repository["ssh"]>;
  revoke(repository: RepositoryState): void;
}

interface DeployKey {
  owner: RepositoryState;
  revoked: boolean;
}

type Seen = Omit<GitRequest, "time" | "status" | "action">;

const COMMAND = /^git[- ]upload-pack '\/?([a-z0-9-]+)(?:\.git)?\/?'$/;

/** An SSH server that runs `git upload-pack` and nothing else. Statuses are recorded as HTTP would have them. */
export async function startSshServer(shared: Shared, addresses: Addresses): Promise<SshServer> {
  const hostKey = generateKey();
  const keys = new Map<string, DeployKey>();

  const authenticate = (context: AuthContext): DeployKey | undefined => {
    if (context.method !== "publickey") return void context.reject(["publickey"]);
    const text = `${context.key.algo} ${context.key.data.toString("base64")}`;
    const key = keys.get(text);
    // A client first asks whether a key would do, and only then signs with it.
    if (key && !key.revoked && (!context.signature || isSigned(text, context))) {
      context.accept();
      return key;
    }
    const { scope = "", name = "" } = key?.owner ?? {};
    const seen = seenAs(scope, name, key ? "ssh-key" : "unknown", "refused");
    shared.observe({ ...seen, action: "refs", time: Date.now(), status: 401 });
    return void context.reject(["publickey"]);
  };

  const server = new ssh2.Server({ hostKeys: [hostKey.private] }, (connection) => {
    let key: DeployKey | undefined;
    connection.on("error", () => {}); // A client that distrusts the host key just hangs up.
    connection.on("authentication", (context) => {
      key = authenticate(context);
    });
    connection.on("session", (accept) => {
      const session = accept();
      let protocol: string | undefined;
      session.on("env", (agree, _, { key: name, val }) => {
        if (name === "GIT_PROTOCOL") protocol = val;
        agree?.();
      });
      session.on("exec", (agree, _, { command }) => {
        const call = { connection, channel: agree(), command, protocol, owner: key?.owner };
        uploadPack(shared, call).catch(() => connection.end());
      });
    });
  });
  const endpoint = await serve(addresses, () =>
    createServer({ noDelay: true }, (socket) => server.injectSocket(socket)),
  );

  return {
    admit(owner: RepositoryState): NonNullable<Repository["ssh"]> {
      const passphrase = randomUUID();
      const [pair, locked] = [generateKey(), generateKey(passphrase)];
      for (const key of [pair, locked]) keys.set(key.public, { owner, revoked: false });
      return {
        url: `ssh://git@${endpoint.host}/${owner.name}.git`,
        privateKey: pair.private,
        locked: { privateKey: locked.private, passphrase },
        knownHosts: `[${addresses.hostname ?? "localhost"}]:${endpoint.port} ${hostKey.public}\n`,
      };
    },
    revoke(owner: RepositoryState): void {
      for (const key of keys.values()) key.revoked ||= key.owner === owner;
    },
    [Symbol.asyncDispose]: () => endpoint[Symbol.asyncDispose](),
  };
}

interface Call {
  connection: Connection;
  channel: ServerChannel;
  command: string;
  protocol: string | undefined;
  /** The repository whose key the client holds. */
  owner: RepositoryState | undefined;
}

async function uploadPack(shared: Shared, { connection, channel, command, protocol, owner }: Call): Promise<void> {
  const name = COMMAND.exec(command)?.[1] ?? "";
  const repository = shared.repositories.get(name);
  const entitled = repository !== undefined && repository === owner;
  const seen = seenAs((repository ?? owner)?.scope ?? "", name, "ssh-key", entitled ? "accepted" : "refused");
  const record = (action: GitRequest["action"], status: number, fault?: string): void =>
    shared.observe({ ...seen, action, time: Date.now(), status, ...(fault ? { fault } : {}) });
  const finish = (code: number, message?: string): void => {
    if (message) channel.stderr.write(`ERROR: ${message}\n`);
    channel.exit(code);
    channel.end();
  };
  if (!entitled || repository.removed) {
    record("refs", 404);
    return finish(1, name ? "Repository not found." : "This key may only fetch.");
  }

  const survives = async (action: GitRequest["action"]): Promise<boolean> => {
    const effect = repository.faults.take({ ...seen, action });
    const waited = effect && repository.faults.wait(effect);
    if (effect?.kind === "hold") record(action, 0, "hold");
    await waited;
    record(action, effect?.kind === "status" ? effect.status : effect?.kind === "redirect" ? 307 : 200, effect?.kind);
    if (effect?.kind === "cut") connection.end();
    else if (effect?.kind === "status") finish(1, effect.message ?? `The server failed with ${effect.status}.`);
    else if (effect?.kind === "redirect") finish(1, `The repository has moved to ${effect.origin}.`);
    else return true;
    return false;
  };
  if (!(await survives("refs"))) return;

  const git = spawnGit(["upload-pack", "--strict", repository.path], { ...shared.env, GIT_PROTOCOL: protocol });
  git.stderr.resume();
  git.stdout.on("error", () => connection.end()).pipe(channel, { end: false });
  git.once("close", (code) => finish(code ?? 1));
  channel.once("close", () => git.stdout.destroy());
  let fetching = false;
  try {
    for await (const chunk of channel.iterator({ destroyOnReturn: false })) {
      if (!fetching && chunk.includes("want ")) {
        fetching = true;
        if (!(await survives("fetch"))) return void git.stdout.destroy();
      }
      git.stdin.write(chunk);
    }
  } finally {
    git.stdin.end();
  }
}

function seenAs(scope: string, repository: string, username: string, auth: GitRequest["auth"]): Seen {
  return { source: "git", protocol: "ssh", scope, repository, username, auth };
}

function isSigned(publicKey: string, { blob, signature, hashAlgo }: ssh2.PublicKeyAuthContext): boolean {
  const key = ssh2.utils.parseKey(publicKey);
  return !(key instanceof Error) && !!blob && !!signature && key.verify(blob, signature, hashAlgo) === true;
}

/** Ed25519 in OpenSSH's format. ssh2 mangles one such key in 256, whose first byte is zero, and cannot read it back. */
export function generateKey(passphrase?: string): { private: string; public: string } {
  const lock = passphrase === undefined ? undefined : { passphrase, cipher: "aes256-ctr", rounds: 1 };
  const pair = ssh2.utils.generateKeyPairSync("ed25519", lock);
  if (ssh2.utils.parseKey(pair.private, passphrase) instanceof Error) return generateKey(passphrase);
  return { private: pair.private, public: pair.public.trim() };
}
