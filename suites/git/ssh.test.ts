import { expect, suite } from "func-conformance";

const scenario = suite("git", { needs: ["operator:ssh", "env:git-ssh"] });
const PRIVATE = { git: { private: true, ssh: true } };

for (const visibility of ["public", "private"]) {
  scenario(
    `git-ssh-${visibility}`,
    { title: `A ${visibility} repository is read over SSH with the key in the Function's Secret`, level: "must" },
    async ({ functions }) => {
      const hello = await functions.published({ git: { private: visibility === "private", ssh: true } });
      const { repository } = hello;
      const gitSecret = await repository.secret({ kind: "ssh" });

      await functions.manageUntil(hello, "SourceReady", { url: repository.ssh.url, gitSecret });
      await repository.sees("the key", { protocol: "ssh", username: "ssh-key", auth: "accepted" });
    },
  );
}

scenario(
  "git-ssh-without-secret",
  { title: "A private SSH repository without a Secret is reported", level: "must" },
  async ({ functions }) => {
    const hello = await functions.published(PRIVATE);
    const resource = await functions.manage(hello, { url: hello.repository.ssh.url, gitSecret: undefined });

    await resource.reaches("SourceReady", { status: "False", reason: "GitCloneFailed" });
  },
);

scenario(
  "git-ssh-host-key",
  { title: "A server whose host key differs from known_hosts is refused", level: "must" },
  async ({ functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { url, privateKey, knownHosts } = hello.repository.ssh;
    const [host, type, key = ""] = knownHosts.trim().split(/\s+/);
    const otherKey = Buffer.from(key, "base64");
    otherKey.fill(7, otherKey.length - 8);
    const known_hosts = `${host} ${type} ${otherKey.toString("base64")}\n`;
    const gitSecret = await cluster.putSecret({ sshPrivateKey: privateKey, known_hosts });

    const resource = await functions.manage(hello, { url, gitSecret });

    await resource.reaches("SourceReady", { status: "False", message: /host ?key|known_?hosts/i });
    expect(await hello.repository.requests({ auth: "accepted" }), "logins at that server").toEqual([]);
  },
);

scenario(
  "git-ssh-key-line-ends",
  { title: "An SSH key with CRLF line ends and no final newline still works", level: "should" },
  async ({ functions, cluster }) => {
    const hello = await functions.published(PRIVATE);
    const { url, privateKey, knownHosts } = hello.repository.ssh;
    const sshPrivateKey = privateKey.trim().replaceAll("\n", "\r\n");
    const gitSecret = await cluster.putSecret({ sshPrivateKey, known_hosts: knownHosts });

    await functions.manageUntil(hello, "SourceReady", { url, gitSecret });
  },
);
