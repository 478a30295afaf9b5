import { createHmac, randomBytes } from "node:crypto";
import {
  currentCondition,
  events,
  expect,
  type Fixtures,
  type FunctionResource,
  type Published,
  suite,
} from "func-conformance";
import { HEALS } from "../shared/operator-steps.ts";

const scenario = suite("git", { harm: "outage", needs: ["operator:ssh", "env:git-ssh"], judges: ["operator"] });
const PRIVATE = { git: { private: true, ssh: true } };
const LOGIN = { protocol: "ssh", username: "ssh-key", auth: "accepted" } as const;

/** Requires a refusal with no login, and then that the right Secret is all that was lacking. */
async function refusedUntilCorrected(
  { functions, check }: Fixtures,
  { repository }: Published,
  resource: FunctionResource,
): Promise<void> {
  await check("the server is refused, with no login", async () => {
    await resource.reaches("SourceReady", { status: "False" });
    expect((await repository.requests({ auth: "accepted" })).length, "the number of logins at that server").toBe(0);
  });

  const gitSecret = await repository.secret({ kind: "ssh" });
  await resource.patch({ spec: functions.spec({ url: repository.ssh.url, gitSecret }) });

  await check("a correct Secret is then enough", { harm: "outage" }, async () => {
    await resource.reaches("SourceReady", HEALS);
    await repository.sees("the key", LOGIN);
  });
}

for (const visibility of ["public", "private"]) {
  scenario(
    `git-ssh-${visibility}`,
    {
      title: `A ${visibility} repository is read over SSH with the key in the Function's Secret`,
      level: "must",
      upstreamTests: [`deploy / ${visibility} SSH`],
      basis: "documented",
      source: "func-operator v0.3.2, README.md: SSH Key Authentication",
    },
    async ({ functions }) => {
      const hello = await functions.published({ git: { private: visibility === "private", ssh: true } });
      const { repository } = hello;
      const gitSecret = await repository.secret({ kind: "ssh" });

      await functions.manageUntil(hello, "SourceReady", { url: repository.ssh.url, gitSecret });
      await repository.sees("the key", LOGIN);
    },
  );
}

scenario(
  "git-ssh-without-secret",
  {
    title: "A private SSH repository without a Secret is reported",
    level: "must",
    upstreamTests: ["deploy / private SSH, without a Secret"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: a private SSH repository without authSecretRef makes SourceReady false",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published(PRIVATE);

    const resource = await fixtures.functions.manage(hello, { url: hello.repository.ssh.url, gitSecret: undefined });

    await refusedUntilCorrected(fixtures, hello, resource);
  },
);

scenario(
  "git-ssh-host-key",
  {
    title: "A server whose host key differs from known_hosts is refused",
    level: "must",
    harm: "security",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: known_hosts is for host key verification",
    covers: ["git Secret: known_hosts", "URL: ssh://"],
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.published(PRIVATE);
    const { url, privateKey, knownHosts } = hello.repository.ssh;
    const [host, type, key = ""] = knownHosts.trim().split(/\s+/);
    const otherKey = Buffer.from(key, "base64");
    otherKey.fill(7, otherKey.length - 8);
    const known_hosts = `${host} ${type} ${otherKey.toString("base64")}\n`;
    const gitSecret = await cluster.putSecret({ sshPrivateKey: privateKey, known_hosts });

    const resource = await functions.manage(hello, { url, gitSecret });

    await refusedUntilCorrected(fixtures, hello, resource);
  },
);

scenario(
  "git-ssh-known-hosts-unreadable",
  {
    title: "A known_hosts that cannot be parsed does not turn host key checking off",
    level: "must",
    harm: "security",
    basis: "expected",
    source: "func-operator fixed it after v0.3.2, in commit a76ad47",
    covers: ["git Secret: known_hosts"],
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.published(PRIVATE);
    const { url, privateKey } = hello.repository.ssh;
    const gitSecret = await cluster.putSecret({ sshPrivateKey: privateKey, known_hosts: "a-line-without-any-key\n" });

    const resource = await functions.manage(hello, { url, gitSecret });

    await refusedUntilCorrected(fixtures, hello, resource);
  },
);

scenario(
  "git-ssh-key-line-ends",
  {
    title: "An SSH key with CRLF line ends and no final newline still works",
    level: "should",
    basis: "advice",
    source: "Keys are saved on Windows and pasted into forms, and their line ends carry no meaning",
  },
  async ({ functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { url, privateKey, knownHosts } = hello.repository.ssh;
    const sshPrivateKey = privateKey.trim().replaceAll("\n", "\r\n");
    const gitSecret = await cluster.putSecret({ sshPrivateKey, known_hosts: knownHosts });

    await functions.manageUntil(hello, "SourceReady", { url, gitSecret });
    await hello.repository.sees("the key", LOGIN);
  },
);

/** A line of known_hosts as OpenSSH writes it with HashKnownHosts. */
function hashed(line: string): string {
  const salt = randomBytes(20);
  const hash = (host: string): string => createHmac("sha1", salt).update(host).digest("base64");
  return line.replace(/^\S+/, (host) => `|1|${salt.toString("base64")}|${hash(host)}`);
}

scenario(
  "git-ssh-secret-forms",
  {
    title: "An SSH key may have a passphrase, and known_hosts may be absent, hashed or hold other servers too",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: SSH Key Authentication, the optional fields",
    covers: ["git Secret: sshPrivateKey", "git Secret: sshPrivateKeyPassword", "git Secret: known_hosts"],
  },
  async ({ check, functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { url, privateKey: sshPrivateKey, knownHosts, locked } = hello.repository.ssh;
    const another = knownHosts.replace(/^\S+/, "git.example.invalid");
    const forms = {
      passphrase: {
        sshPrivateKey: locked.privateKey,
        sshPrivateKeyPassword: locked.passphrase,
        known_hosts: knownHosts,
      },
      "no-known-hosts": { sshPrivateKey },
      "hashed-host": { sshPrivateKey, known_hosts: hashed(knownHosts) },
      "several-hosts": { sshPrivateKey, known_hosts: `# From ssh-keyscan\n${another}\n${knownHosts}` },
    };

    for (const [name, data] of Object.entries(forms)) {
      await check(name, async () => {
        const before = (await hello.repository.requests({ ...LOGIN, action: "fetch" })).length;
        const resource = await functions.create({ name, url, gitSecret: await cluster.putSecret(data) });
        await resource.reaches("SourceReady");
        await hello.repository.sees("the key", { ...LOGIN, action: "fetch" }, { times: before + 1 });
      });
    }
  },
);

scenario(
  "git-ssh-key-unusable",
  {
    title: "An SSH key that cannot be loaded is named as the cause",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "func-operator fixed it after v0.3.2, in commit 2afa6b0",
    covers: ["git Secret: sshPrivateKey", "git Secret: sshPrivateKeyPassword"],
  },
  async ({ check, functions, cluster, plant }) => {
    const hello = await functions.published(PRIVATE);
    const { url, privateKey, knownHosts, locked } = hello.repository.ssh;
    const faults = {
      "not-a-key": { sshPrivateKey: "/home/me/.ssh/id_ed25519" },
      "line-lost": { sshPrivateKey: privateKey.split("\n").toSpliced(2, 1).join("\n") },
      "no-passphrase": { sshPrivateKey: locked.privateKey },
      "wrong-passphrase": { sshPrivateKey: locked.privateKey, sshPrivateKeyPassword: plant("not-the-passphrase") },
    };

    for (const [name, data] of Object.entries(faults)) {
      await check.equal(name, "the key or its Secret", async () => {
        const gitSecret = await cluster.putSecret({ ...data, known_hosts: knownHosts });
        const resource = await functions.create({ name, url, gitSecret });
        const refused = await resource.reaches("SourceReady", { status: "False" });
        const { message = "" } = currentCondition(refused, "SourceReady") ?? {};
        const isNamed = /(private|ssh) ?key|passphrase/i.test(message) || message.includes(gitSecret);
        return isNamed ? "the key or its Secret" : message;
      });
    }
  },
);

scenario(
  "git-ssh-unchecked-warning",
  {
    title: "An operator that clones without checking the host key says so, in its log, an Event or the status",
    level: "should",
    harm: "security",
    basis: "expected",
    source: "func-operator fixed it after v0.3.2, in commit 3db118e",
    operator: "own",
    covers: ["git Secret: known_hosts"],
  },
  async ({ functions, cluster, operators, timeline }) => {
    const operator = await operators.start();
    const hello = await functions.published(PRIVATE);
    const { url, privateKey } = hello.repository.ssh;
    const gitSecret = await cluster.putSecret({ sshPrivateKey: privateKey });

    const resource = await functions.manage(hello, { url, gitSecret });
    await resource.reaches("SourceReady");
    await hello.repository.sees("the key", LOGIN);

    await timeline.settled(1.5);
    const told = [...((await resource.read()).status?.conditions ?? []), ...(await cluster.list(events))];
    const texts = [...operator.log(), ...told.map(({ message = "" }) => message)];
    const isTold = texts.some((text) => /host.?key|known.hosts/i.test(text));
    expect(isTold ? "a warning" : "nothing", "what the operator says of the host key").toBe("a warning");
  },
);
