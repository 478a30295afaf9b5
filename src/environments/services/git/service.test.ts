import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { runOrThrow, runProcess } from "../../../process/group.ts";
import type { Account, GitRequest, RepositoryOptions } from "../../services.ts";
import { findOnPath } from "../../tools/index.ts";
import { type RunningGitService, startGitService } from "./service.ts";

const log: GitRequest[] = [];
const hasSsh = findOnPath("ssh", process.env) !== undefined;
let dir: string;
let source: string;
let commits: string[];
let service: RunningGitService;

const env = () => ({ PATH: process.env.PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" });
const git = (cwd: string, ...args: string[]) =>
  runOrThrow("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, env: env() });

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "git-service-"));
  source = await mkdtemp(join(dir, "source-"));
  await git(source, "init", "--initial-branch=main");
  await writeFile(join(source, "large"), randomBytes(300_000));
  for (const text of ["first", "second"]) {
    await writeFile(join(source, "file"), text);
    await git(source, "add", ".");
    await git(source, "commit", "-m", text);
  }
  commits = (await git(source, "rev-list", "--reverse", "HEAD")).trim().split("\n");

  // Settings that would hide every branch, if the server read them.
  const home = await mkdtemp(join(dir, "home-"));
  await writeFile(join(home, ".gitconfig"), "[transfer]\nhideRefs = refs\nhideRefs = HEAD\n");
  const users = { ...process.env, HOME: home, GIT_CONFIG_GLOBAL: join(home, ".gitconfig") };
  service = await startGitService({ dir: join(dir, "served"), env: users, observe: (request) => log.push(request) });
});

afterAll(async () => {
  await service?.[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
});

async function repository(options: Partial<RepositoryOptions> = {}) {
  const name = `r${randomBytes(4).toString("hex")}`;
  const made = await service.createRepository({ name, scope: `scope-${name}`, ...options });
  await git(source, "push", made.push.url, `main:${options.defaultBranch ?? "main"}`);
  return { ...made, name, seen: () => log.filter(({ scope }) => scope === `scope-${name}`) };
}

const signedIn = (url: string, { username, password }: Account) => url.replace("//", `//${username}:${password}@`);

async function clone(url: string, flags: string[] = [], more: Record<string, string> = {}) {
  const into = await mkdtemp(join(dir, "clone-"));
  const result = await runProcess("git", ["clone", ...flags, url, into], { env: { ...env(), ...more } });
  return { ...result, into, file: await readFile(join(into, "file"), "utf8").catch(() => undefined) };
}

const protocol = (version: string) => ["-c", `protocol.version=${version}`];

describe("over HTTP", () => {
  test.each([["2"], ["2", "--depth=1"], ["0"], ["0", "--depth=1"]])(
    "a clone in protocol %s %s is recorded as one fetch",
    async (version, ...flags) => {
      const { url, account, seen } = await repository({ defaultBranch: "trunk" });
      expect(await clone(signedIn(url, account), [...protocol(version), ...flags])).toMatchObject({ file: "second" });
      expect(seen().filter(({ action }) => action === "fetch")).toMatchObject([
        { username: account.username, auth: "accepted", status: 200, protocol: "http" },
      ]);
    },
  );

  test.each(["0", "2"])("a commit that no branch names can be fetched in protocol %s", async (version) => {
    const { url, token, seen } = await repository();
    const into = await mkdtemp(join(dir, "fetch-"));
    await git(into, "init");
    const remote = signedIn(url, { username: "anyone", password: token });
    await git(into, ...protocol(version), "fetch", "--depth=1", remote, `${commits[0]}`);
    expect(await git(into, "show", "FETCH_HEAD:file")).toBe("first");
    expect(seen().at(-1)).toMatchObject({ username: "token", auth: "accepted" });
  });

  test("only the repository's own valid accounts get in", async () => {
    const [{ name, url, account, seen }, other] = [await repository(), await repository()];
    expect((await clone(url)).stderr).toContain("could not read Username");
    expect((await clone(signedIn(url, { ...account, password: "no" }))).stderr).toContain("Authentication failed");
    expect((await clone(signedIn(url, other.account))).stderr).toContain("not found");
    expect(seen().at(-1)).toMatchObject({ username: other.account.username, auth: "refused", status: 404 });

    const added = await service.addAccount(name);
    await service.revokeAccount(name, account.username);
    expect((await clone(signedIn(url, account))).stderr).toContain("Authentication failed");
    expect(await clone(signedIn(url, added))).toMatchObject({ file: "second" });

    await service.removeRepository(name);
    expect((await clone(signedIn(url, added))).stderr).toContain("Repository not found");
  });

  test("a public repository is cloned by anyone, and pushed to only with an account", async () => {
    const { url, account, seen } = await repository({ public: true });
    const { into } = await clone(url);
    await git(into, "commit", "--allow-empty", "-m", "third");
    await expect(git(into, "push")).rejects.toThrow("could not read Username");
    await git(into, "push", signedIn(url, account));
    expect(seen().at(-1)).toMatchObject({ action: "push", status: 200 });
    expect(await git(into, "ls-remote", url, "main")).toContain((await git(into, "rev-parse", "HEAD")).trim());

    const headers = { authorization: `Basic ${btoa("someone:wrong")}` };
    expect(await fetch(`${url}/info/refs?service=git-upload-pack`, { headers })).toMatchObject({ status: 401 });
  });

  test("a redirect leads git to another server", async () => {
    const { name, url } = await repository({ public: true });
    const seen: GitRequest[] = [];
    await using other = await startGitService({ dir, env: env(), observe: (request) => seen.push(request) });
    await service.setFaults(name, [{ effect: { kind: "redirect", origin: `http://${other.host}` } }]);
    expect((await clone(url)).code).not.toBe(0);
    expect(seen).toMatchObject([{ repository: name, status: 401 }]);
  });
});

async function sshSettings({ privateKey, knownHosts }: { privateKey: string; knownHosts: string }) {
  const home = await mkdtemp(join(dir, "ssh-"));
  await writeFile(join(home, "key"), privateKey, { mode: 0o600 });
  await writeFile(join(home, "hosts"), knownHosts);
  const options = [
    "IdentitiesOnly=yes",
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    `UserKnownHostsFile=${home}/hosts`,
  ];
  return { GIT_SSH_COMMAND: `ssh -F /dev/null -i ${home}/key ${options.map((option) => `-o ${option}`).join(" ")}` };
}

async function sshRepository() {
  const { ssh, ...rest } = await repository({ ssh: true });
  if (!ssh) throw new Error("no SSH address");
  return { ...rest, ...ssh, settings: await sshSettings(ssh) };
}

describe.runIf(hasSsh)("over SSH, with OpenSSH's client", () => {
  test.each(["0", "2"])("a clone in protocol %s is recorded as one fetch", async (version) => {
    const { url, settings, seen } = await sshRepository();
    expect(await clone(url, [...protocol(version), "--depth=1"], settings)).toMatchObject({ code: 0, file: "second" });
    expect(seen()).toMatchObject([
      { action: "refs", protocol: "ssh", username: "ssh-key", auth: "accepted" },
      { action: "fetch", status: 200 },
    ]);
  });

  test("a key opens one repository until it is revoked, on a host that the client knows", async () => {
    const [own, other] = [await sshRepository(), await sshRepository()];
    expect((await clone(own.url, [], other.settings)).stderr).toContain("Repository not found");
    const stranger = await sshSettings({ ...own, knownHosts: "" });
    expect((await clone(own.url, [], stranger)).stderr).toContain("Host key verification failed");
    await service.revokeAccount(own.name, "ssh-key");
    expect((await clone(own.url, [], own.settings)).stderr).toContain("Permission denied");
    expect(own.seen().at(-1)).toMatchObject({ username: "ssh-key", auth: "refused", status: 401 });
  });
});

describe.each(hasSsh ? ["http", "ssh"] : ["http"])("faults over %s", (transport) => {
  const served = async () =>
    transport === "ssh" ? sshRepository() : { ...(await repository({ public: true })), settings: {} };

  test("a status and a cut each fail one clone", async () => {
    const { name, url, settings } = await served();
    await service.setFaults(name, [
      { times: 1, effect: { kind: "status", status: 503, message: "down for repairs" } },
      { times: 1, match: { action: "fetch" }, effect: { kind: "cut" } },
      { effect: { kind: "delay", ms: 5 } },
    ]);
    expect((await clone(url, [], settings)).stderr).toContain("down for repairs");
    expect(await clone(url, [], settings)).toMatchObject({ code: 128, file: undefined });
    expect(await clone(url, [], settings)).toMatchObject({ code: 0, file: "second" });
  });

  test("a held fetch goes on when the faults are replaced", async () => {
    const { name, url, settings, seen } = await served();
    await service.setFaults(name, [{ match: { action: "fetch" }, effect: { kind: "hold" } }]);
    const cloned = clone(url, [], settings);
    await vi.waitUntil(() => seen().some(({ status }) => status === 0), 30_000);
    await service.setFaults(name, []);
    expect(await cloned).toMatchObject({ file: "second" });
    expect(seen().filter(({ fault }) => fault === "hold")).toMatchObject([{ status: 0 }, { status: 200 }]);
  });
});

test.each([
  [{ name: "../up" }, "cannot name a repository"],
  [{ name: "bad-branch", defaultBranch: "a..b" }, "invalid initial branch name"],
])("%j is refused", async (options, message) => {
  await expect(service.createRepository({ scope: "s", ...options })).rejects.toThrow(message);
});
