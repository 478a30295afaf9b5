import { currentCondition, expect, type FunctionObject, startSshRelay, suite } from "func-conformance";
import { HEALS } from "../shared/operator-steps.ts";

const scenario = suite("git", {
  needs: ["operator:ssh", "env:git-ssh"],
  judges: ["operator"],
  operator: "own",
  harm: "security",
  basis: "advice",
  source: "Upstream lets known_hosts be left out. Trusting the first key keeps that easy, and stops a later impostor",
});
const PRIVATE = { git: { private: true, ssh: true } };

scenario(
  "git-ssh-first-key-pinned",
  { title: "Without known_hosts, a host key other than the first is refused, after a restart too", level: "should" },
  async ({ functions, cluster, operators, own, check }) => {
    const first = await operators.start();
    const hello = await functions.published(PRIVATE);
    const relay = own(await startSshRelay(hello.repository.ssh.url));
    const login = { sshPrivateKey: hello.repository.ssh.privateKey };
    const resource = await functions.manage(hello, { url: relay.url, gitSecret: await cluster.putSecret(login) });
    await resource.reaches("SourceReady");
    await first.stop();
    relay.exchange(() => true);
    await operators.start();
    const cloneWith = async (name: string): Promise<void> => {
      const gitSecret = await cluster.putSecret(login, { name });
      await resource.patch({ spec: functions.spec({ url: relay.url, gitSecret }) });
    };

    await cloneWith("second-login");

    const refused = await resource.reaches("SourceReady", { status: "False" });
    // How many there are depends on how often the operator has tried by now.
    await check.equal("no login at the other server", "none", () => (relay.other.logins > 0 ? "some" : "none"));
    await check("the condition names the host key", { harm: "cosmetic" }, () => {
      expect(currentCondition(refused, "SourceReady")?.message, "the message").toMatch(/host.?key|known.hosts/i);
    });
    await check("the first key is still accepted", { harm: "outage" }, async () => {
      relay.exchange(() => false);
      await cloneWith("third-login");
      await resource.reaches("SourceReady", HEALS);
    });
  },
);

scenario(
  "git-ssh-pin-reaches-build",
  {
    title: "Without known_hosts, a build clones from no other server than the one that the operator saw",
    level: "should",
    // The relay is on loopback, so the Pods have to run on this machine.
    needs: ["operator:builds", "env:direct-url"],
    judges: ["operator", "operatorCli"],
  },
  async ({ functions, cluster, operators, middleware, own }) => {
    await operators.start();
    const hello = await functions.deployed({ ...PRIVATE, middleware: middleware.previous });
    const relay = own(await startSshRelay(hello.repository.ssh.url));
    relay.exchange(async () => (await hello.workload.builds()).length > 0);
    const gitSecret = await cluster.putSecret({ sshPrivateKey: hello.repository.ssh.privateKey });

    const resource = await functions.manage(hello, { url: relay.url, gitSecret });

    // A build that is handed the operator's own checkout clones nothing, and succeeds.
    const hasEnded = (now: FunctionObject): boolean =>
      currentCondition(now, "Ready")?.status === "True" || currentCondition(now, "Deployed")?.status === "False";
    await resource.until("report how its build ended", hasEnded, HEALS);
    expect((await hello.workload.builds()).length, "the number of builds").toBeGreaterThan(0);
    expect(relay.other.logins, "the logins at the other server").toBe(0);
  },
);
