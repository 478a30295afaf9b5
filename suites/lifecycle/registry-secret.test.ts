import { knativeServices, secrets, suite } from "func-conformance";
import { pushers } from "../shared/images.ts";
import { complainsOf, concluded, HEALS, rebuilt, runsLatest, warnsOf } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", {
  harm: "outage",
  needs: ["operator:builds", "env:registry-gateway"],
  judges: ["operator"],
});

scenario(
  "registry-secret-appears",
  {
    title: "A missing registry Secret is reported by name, and the rebuild starts when it appears",
    level: "should",
    basis: "expected",
    source:
      "Kubernetes convention: objects may be applied in any order, and a controller retries until what it needs is there",
    judges: ["operator", "operatorCli"],
    covers: ["spec.registry.authSecretRef"],
  },
  async ({ check, functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: "late-login" });
    await check("the missing Secret is named", { harm: "wrong-result" }, () => complainsOf(resource, "late-login"));
    await check.equal("no build starts without it", 0, async () => (await hello.workload.builds()).length, {
      harm: "wrong-result",
    });

    await hello.project.secret({ name: "late-login" });

    await rebuilt(hello, resource, HEALS);
  },
);

scenario(
  "registry-secret-recreated",
  {
    title: "A deleted registry Secret is reported before any rebuild needs it, until it is recreated",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A lost Secret is better noticed at once than when an urgent rebuild needs it",
  },
  async (fixtures) => {
    const { check, functions, cluster } = fixtures;
    const hello = await functions.deployed();
    const registrySecret = await hello.project.secret();
    const resource = await functions.manage(hello, { registrySecret });
    await resource.reaches("Ready");

    await cluster.delete(secrets, registrySecret);
    await check("a condition names it", () => complainsOf(resource, registrySecret));
    await check("an Event names it", { harm: "cosmetic" }, () => warnsOf(fixtures, registrySecret));
    await hello.project.secret();

    await check("it recovers", { after: "a condition names it", harm: "outage" }, () =>
      resource.reaches("Ready", HEALS),
    );
  },
);

scenario(
  "registry-secret-rotated",
  {
    title: "After a rotation the next rebuild uses the new credentials, and the function keeps serving",
    level: "must",
    basis: "expected",
    source:
      "Kubernetes convention: a reference to a Secret means its present content, so that credentials can be rotated",
    judges: ["operator", "operatorCli"],
    covers: ["spec.registry.authSecretRef", "registry Secret: .dockerconfigjson"],
  },
  async (fixtures) => {
    const { functions, cluster, middleware, timeline, check } = fixtures;
    const hello = await functions.deployed();
    const { project, workload } = hello;
    const resource = await functions.manage(hello, { registrySecret: await project.secret() });
    await concluded(resource);

    const account = await project.addAccount();
    await project.secret({ account });
    await timeline.settled(1.5);
    await project.revoke(project.account);
    await check.equal("the function keeps serving", "v1", async () => (await workload.invoke()).reply);
    const { pinned: image } = await project.pushFunction({
      middleware: middleware.previous,
      commit: hello.repository.head,
    });
    const outdated = await cluster.patch(knativeServices, "hello", {
      spec: { template: { spec: { containers: [{ image }] } } },
    });
    // Until the new Revision is ready, an operator finds the old one, which is up to date.
    await workload.ready();
    // An operator that does not watch the Service needs an edit. This one names the same Secret and the same branch.
    await resource.patch({ spec: functions.spec({ url: hello.repository.url, branch: "main" }) });

    await workload.replaced(outdated);
    await check.equal("the new login pushes", [account.username], () => pushers(project));
    await check.equal(
      "the revoked login is not presented",
      [],
      async () => [...new Set((await project.requests({ auth: "refused" })).map(({ username }) => username))],
      { harm: "wrong-result" },
    );
    await check("the latest middleware runs", () => runsLatest(fixtures, hello));
  },
);
