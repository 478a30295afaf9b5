import { expect, type Fixtures, type FunctionResource, type Published, suite } from "func-conformance";
import { HEALS } from "../operator-steps.ts";

const scenario = suite("git", { needs: ["operator:ssh", "env:git-ssh"], judges: ["operator"] });
const PRIVATE = { git: { private: true, ssh: true } };
const LOGIN = { protocol: "ssh", username: "ssh-key", auth: "accepted" } as const;

/** Requires a refusal with no login, and then that the right Secret is all that was lacking. */
async function refusedUntilCorrected(
  { functions }: Fixtures,
  { repository }: Published,
  resource: FunctionResource,
): Promise<void> {
  await resource.reaches("SourceReady", { status: "False" });
  expect((await repository.requests({ auth: "accepted" })).length, "the number of logins at that server").toBe(0);

  const gitSecret = await repository.secret({ kind: "ssh" });
  await resource.patch({ spec: functions.spec({ url: repository.ssh.url, gitSecret }) });

  await resource.reaches("SourceReady", HEALS);
  await repository.sees("the key", LOGIN);
}

for (const visibility of ["public", "private"]) {
  scenario(
    `git-ssh-${visibility}`,
    {
      title: `A ${visibility} repository is read over SSH with the key in the Function's Secret`,
      level: "must",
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
    basis: "documented",
    source: "func-operator v0.3.2, README.md: known_hosts is for host key verification",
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
    basis: "expected",
    source: "func-operator fixed it after v0.3.2, in commit a76ad47",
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
