import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { gitProxyVariables } from "../../net/proxy.ts";
import { type Env, runProcess } from "../../process/group.ts";
import { temporaryDirectory } from "../temporary.ts";
import { extraCertificates } from "../trust.ts";
import type { GitCredentials } from "./credentials.ts";
import { transportOf } from "./url.ts";

/** The one host key that an SSH server may show, as a line of known_hosts. The first connection fills in an empty pin. */
export interface HostPin {
  key?: string | undefined;
}

export interface Remote {
  url: string;
  credentials?: GitCredentials | undefined;
  /** It counts where the credentials have no known_hosts. */
  pin?: HostPin | undefined;
  /** The process's environment. Only PATH and the proxy and CA settings are taken from it. */
  env: Env;
  signal?: AbortSignal | undefined;
  /** For the whole operation. Five minutes by default. */
  timeoutMs?: number | undefined;
}

export type GitFault =
  "authentication" | "host-key" | "host-key-changed" | "no-such-ref" | "redirect" | "timeout" | "other";

export class GitError extends Error {
  override name = "GitError";
  readonly fault: GitFault;

  constructor(fault: GitFault, message: string) {
    super(message);
    this.fault = fault;
  }
}

/** Runs git and returns its stdout. */
export type Git = (args: string[], cwd?: string) => Promise<string>;

const DEFAULT_TIMEOUT_MS = 300_000;
const PASSED_ON = /^(PATH|TMPDIR|ALL_PROXY|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR))$/i;

/** Gives `use` a git that reaches one remote with these credentials, reads nobody's configuration and never prompts. */
export async function withGit<T>(remote: Remote, use: (git: Git) => Promise<T>): Promise<T> {
  const transport = transportOf(remote.url);
  const timeoutMs = remote.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const deadline = AbortSignal.timeout(timeoutMs);
  const signal = remote.signal ? AbortSignal.any([remote.signal, deadline]) : deadline;
  await using scratch = await temporaryDirectory("func-git-");
  const home = scratch.path;
  try {
    const env: Env = {
      ...(await trustSettings(home, remote.env)),
      ...Object.fromEntries(Object.entries(remote.env).filter(([name]) => PASSED_ON.test(name))),
      ...gitProxyVariables(remote.env),
      HOME: home,
      LC_ALL: "C",
      GIT_CEILING_DIRECTORIES: tmpdir(),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_TERMINAL_PROMPT: "0",
      GIT_ALLOW_PROTOCOL: transport === "ssh" ? "ssh" : "http:https",
      ...(transport === "ssh" ? await sshSettings(home, remote) : httpSettings(remote.credentials)),
    };
    return await use(async (args, cwd = home) => {
      const { code, stdout, stderr } = await runProcess("git", args, { env, cwd, signal });
      if (transport === "ssh" && remote.pin && !knownHostsOf(remote)) {
        remote.pin.key = (await readFile(join(home, "known_hosts"), "utf8")).trim() || undefined;
      }
      if (code !== 0) throw explain(remote, code === 127 ? "git is not installed" : stderr);
      return stdout;
    });
  } catch (error) {
    if (error !== deadline.reason || !deadline.aborted) throw error;
    throw new GitError("timeout", `${remote.url} did not finish answering within ${timeoutMs / 1000}s`);
  }
}

/** Git takes one file, in place of its own. */
async function trustSettings(home: string, env: Env): Promise<Env> {
  const extra = extraCertificates(env);
  if (!extra) return {};
  const bundle = join(home, "ca-bundle.crt");
  await writeFile(bundle, [...rootCertificates, extra, ""].join("\n"));
  return { GIT_SSL_CAINFO: bundle };
}

function httpSettings(credentials: GitCredentials | undefined): Env {
  if (credentials?.kind !== "http") return {};
  // After a redirect git sends the same headers to the new host, so with credentials it follows none.
  return {
    GIT_CONFIG_COUNT: "2",
    GIT_CONFIG_KEY_0: "http.extraHeader",
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${basic(credentials)}`,
    GIT_CONFIG_KEY_1: "http.followRedirects",
    GIT_CONFIG_VALUE_1: "false",
  };
}

function knownHostsOf({ credentials, pin }: Remote): string | undefined {
  return (credentials?.kind === "ssh" && credentials.knownHosts) || (pin?.key && `${pin.key}\n`);
}

async function sshSettings(home: string, remote: Remote): Promise<Env> {
  const ssh = remote.credentials?.kind === "ssh" ? remote.credentials : undefined;
  const knownHosts = knownHostsOf(remote);
  const config = [
    "User git",
    `IdentityFile "${home}/key"`,
    "IdentitiesOnly yes",
    "IdentityAgent none",
    "PreferredAuthentications publickey",
    "NumberOfPasswordPrompts 1",
    `UserKnownHostsFile "${home}/known_hosts"`,
    `StrictHostKeyChecking ${knownHosts ? "yes" : "accept-new"}`,
    "CheckHostIP no",
    `BatchMode ${ssh?.passphrase ? "no" : "yes"}`,
    "ConnectTimeout 30",
    "LogLevel ERROR",
  ];
  await writeFile(join(home, "config"), `${config.join("\n")}\n`);
  await writeFile(join(home, "known_hosts"), knownHosts ?? "");
  await writeFile(join(home, "askpass"), '#!/bin/sh\nprintf "%s\\n" "$KEY_PASSPHRASE"\n', { mode: 0o700 });
  if (ssh) await writeFile(join(home, "key"), ssh.privateKey, { mode: 0o600 });
  return {
    GIT_SSH_COMMAND: 'ssh -F "$HOME/config"',
    SSH_ASKPASS: join(home, "askpass"),
    SSH_ASKPASS_REQUIRE: "force",
    KEY_PASSPHRASE: ssh?.passphrase,
  };
}

function explain({ url, credentials }: Remote, stderr: string): GitError {
  if (/Host key verification failed/.test(stderr)) {
    if (credentials?.kind !== "ssh" || !credentials.knownHosts) {
      const cure = "if the server has a new one, put that in the git Secret's known_hosts";
      return new GitError("host-key-changed", `the host key of ${url} is not the one that it first showed; ${cure}`);
    }
    return new GitError("host-key", `the host key of ${url} does not match known_hosts`);
  }
  if (/could not read Username|Authentication failed|Permission denied \(|error: 40[13]/.test(stderr)) {
    const unreadable = /^Load key .*: (.*?)\r?$/m.exec(stderr)?.[1];
    // ssh says nothing of a key that it could not unlock.
    const refused =
      credentials?.kind === "ssh"
        ? "the private key was refused, or its passphrase is wrong or missing"
        : "the credentials were refused";
    const given = unreadable ? `the private key cannot be loaded (${unreadable})` : refused;
    const cause = credentials ? given : "it needs credentials and none were given";
    return new GitError("authentication", `authentication failed for ${url}: ${cause}`);
  }
  if (/error: 30\d/.test(stderr)) {
    return new GitError("redirect", `${url} redirects, and credentials are not sent on; use the URL that it leads to`);
  }
  // The server chooses part of this text, and may echo what it was sent.
  const secrets = credentials?.kind === "http" ? [basic(credentials), credentials.password] : [];
  const detail = secrets.reduce((text, secret) => text.replaceAll(secret, "***"), stderr.trim());
  const fault = /not our ref|couldn't find remote ref|unadvertised object/.test(stderr) ? "no-such-ref" : "other";
  return new GitError(fault, `cannot fetch ${url}: ${detail.replace(/\s*\n\s*/g, "; ").slice(-1000)}`);
}

function basic({ username, password }: { username: string; password: string }): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}
