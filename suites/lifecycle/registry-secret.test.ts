import { expect, knativeServices, secrets, suite } from "func-conformance";
import { pushers } from "../shared/images.ts";
import { complainsOf, HEALS, rebuilt, warnsOf } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { needs: ["operator:builds", "env:registry-gateway"], judges: ["operator"] });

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
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: "late-login" });
    await complainsOf(resource, "late-login");
    expect((await hello.workload.builds()).length, "the number of builds").toBe(0);

    await hello.project.secret({ name: "late-login" });

    await rebuilt(hello, resource, HEALS);
  },
);

scenario(
  "registry-secret-recreated",
  {
    title: "A deleted registry Secret is reported before any rebuild needs it, until it is recreated",
    level: "should",
    basis: "advice",
    source: "A lost Secret is better noticed at once than when an urgent rebuild needs it",
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.deployed();
    const registrySecret = await hello.project.secret();
    const resource = await functions.manage(hello, { registrySecret });
    await resource.reaches("Ready");

    await cluster.delete(secrets, registrySecret);
    await complainsOf(resource, registrySecret);
    await warnsOf(fixtures, registrySecret);
    await hello.project.secret();

    await resource.reaches("Ready", HEALS);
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
  async ({ functions, cluster, middleware, timeline }) => {
    const hello = await functions.deployed();
    const { project, workload } = hello;
    const resource = await functions.manage(hello, { registrySecret: await project.secret() });
    await resource.reaches("Ready");

    const account = await project.addAccount();
    await project.secret({ account });
    await timeline.settled();
    await project.revoke(project.account);
    expect(await workload.invoke()).toMatchObject({ reply: "v1" });
    const { pinned: image } = await project.pushFunction({
      middleware: middleware.previous,
      commit: hello.repository.head,
    });
    const outdated = await cluster.patch(knativeServices, "hello", {
      spec: { template: { spec: { containers: [{ image }] } } },
    });
    // An operator that does not watch the Service needs an edit. This one names the same Secret and the same branch.
    await resource.patch({ spec: functions.spec({ url: hello.repository.url, branch: "main" }) });

    await workload.replaced(outdated);
    expect(await pushers(hello.project), "the accounts that pushed").toEqual([account.username]);
    expect((await project.requests({ auth: "refused" })).length > 0, "the revoked password was presented").toBe(false);
    expect(await workload.invoke()).toMatchObject({ middleware: expect.toBeOneOf(middleware.rebuilt) });
  },
);
