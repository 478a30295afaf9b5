import { configMaps, currentCondition, expect, knativeServices, suite } from "func-conformance";
import { buildsEnded } from "../shared/builds.ts";
import { IMAGE_PUSH, pushers } from "../shared/images.ts";
import { holdBuilds, imageFate, rebuilt, redeploy, runsLatest } from "../shared/operator-steps.ts";

const scenario = suite("middleware", {
  harm: "outage",
  needs: ["operator:builds"],
  judges: ["operator", "operatorCli"],
});

scenario(
  "middleware-keeps-deployed-commit",
  {
    title: "A middleware update ships no commit that nobody deployed",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "An unattended update should not release code that nobody chose to deploy",
    needs: ["operator:repository"],
  },
  async ({ check, functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const funcYaml = { run: { envs: [{ name: "TEST_NEW", value: "1" }] } };
    await hello.repository.commit(hello.source({ reply: "not deployed, and with a new setting", funcYaml }));
    await hello.repository.commit(hello.source({ reply: "not deployed", funcYaml }));

    await rebuilt(hello, await functions.manage(hello));

    await check.equal("the deployed code runs", "v1", async () => (await hello.workload.invoke()).reply);
    await check("the latest middleware runs", { harm: "outage" }, () => runsLatest({ middleware }, hello));
  },
);

scenario(
  "middleware-spares-unpushed-code",
  {
    title: "A middleware update leaves alone a function whose deployed code is not in the repository",
    level: "should",
    harm: "data-loss",
    basis: "advice",
    source: "An unattended update should not replace what a developer deployed with older code",
    judges: ["operator"],
    needs: ["operator:repository"],
  },
  async ({ check, functions, middleware: { previous }, timeline }) => {
    const cases = {
      "uncommitted changes": await functions.deployed({ name: "dirty", middleware: previous, dirty: true }),
      "an unpushed commit": await functions.deployed({ name: "unpushed", middleware: previous, commit: "0123abc" }),
    };

    for (const hello of Object.values(cases)) await functions.manage(hello);
    await timeline.settled();

    for (const [name, hello] of Object.entries(cases)) {
      await check.equal(name, "kept", () => imageFate(hello));
      await check.equal(
        `it is not called up to date, with ${name}`,
        "False",
        async () => currentCondition(await functions.get(hello.name).read(), "MiddlewareUpToDate")?.status,
        { after: name, harm: "wrong-result" },
      );
    }
  },
);

scenario(
  "middleware-keeps-saved-settings",
  {
    title: "A rebuilt function has the variables that its committed func.yaml takes from a ConfigMap",
    level: "must",
    harm: "data-loss",
    basis: "expected",
    source: "No lost data: an update of the middleware must not drop the function's own settings",
  },
  async ({ functions, middleware, cluster }) => {
    await cluster.create(configMaps, { metadata: { name: "settings" }, data: { colour: "green" } });
    const envs = [{ name: "TEST_COLOUR", value: "{{ configMap:settings:colour }}" }];
    // The deployed commit is the branch's head, so an operator may rebuild either.
    const hello = await functions.deployed({ middleware: middleware.previous, funcYaml: { run: { envs } } });
    const env = [{ name: "TEST_COLOUR", valueFrom: { configMapKeyRef: { name: "settings", key: "colour" } } }];
    const containers = [{ image: hello.pinned, env }];
    await cluster.patch(knativeServices, "hello", { spec: { template: { spec: { containers } } } });
    await hello.workload.ready();

    await rebuilt(hello, await functions.manage(hello));

    expect((await hello.workload.invoke()).env, "the function's variables").toMatchObject({ TEST_COLOUR: "green" });
  },
);

scenario(
  "middleware-pull-secret",
  {
    title: "The rebuilt Service pulls with the Function's registry Secret",
    level: "must",
    upstreamTests: ["deploy / imagePullSecrets"],
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: a registry Secret becomes an imagePullSecret of the Knative Service",
    covers: ["spec.registry.authSecretRef"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous, registry: { private: true } });
    const registrySecret = await hello.project.secret();

    await rebuilt(hello, await functions.manage(hello, { registrySecret }));

    const { spec } = await hello.workload.service();
    const names = (spec.template.spec.imagePullSecrets ?? []).map(({ name }) => name);
    expect(names, "the Service's pull Secrets").toContain(registrySecret);
  },
);

const savedByLocalDeploy: Record<string, [string, (image: string) => Record<string, unknown>]> = {
  "middleware-host-builder": ["builder: host", () => ({ build: { builder: "host" } })],
  "middleware-digest-in-func-yaml": ["an image with a digest", (image) => ({ image })],
  "middleware-no-registry-in-func-yaml": ["no registry", () => ({ registry: undefined })],
};
for (const [id, [what, settings]] of Object.entries(savedByLocalDeploy)) {
  scenario(
    id,
    {
      title: `A function whose func.yaml has ${what} can be rebuilt`,
      level: "should",
      basis: "advice",
      source: "A func.yaml that served for a deploy from a workstation should not keep a function from its updates",
    },
    async (fixtures) => {
      const hello = await fixtures.functions.deployed({ middleware: fixtures.middleware.previous });
      await hello.repository.commit(hello.source({ funcYaml: settings(hello.pinned) }));

      await rebuilt(hello, await fixtures.functions.manage(hello));

      const repository = (await hello.workload.image()).replace(/(:[^/@]*)?(@.*)?$/, "");
      expect(repository, "the new image's repository").toBe(`${hello.project.prefix}/hello`);
    },
  );
}

scenario(
  "middleware-yields-to-newer-deploy",
  {
    title: "A rebuild that is under way does not overwrite what a developer deploys meanwhile",
    level: "should",
    harm: "data-loss",
    basis: "expected",
    source: "No lost update: a background job must not replace a user's newer deploy with older code",
    needs: ["operator:repository", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { functions, middleware, timeline } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello);
    await building();

    const commit = await hello.repository.commit(hello.source({ reply: "v2" }));
    await redeploy(fixtures, hello, (await hello.project.pushFunction({ reply: "v2", tag: "v2", commit })).pinned);
    await timeline.settled(1.5);
    await hello.project.setFaults([]);

    await buildsEnded(fixtures, hello.namespace);
    await resource.reaches("Ready");
    await timeline.settled();
    expect((await hello.workload.invoke()).reply, "the function's reply").toBe("v2");
  },
);

scenario(
  "middleware-insecure-registry",
  {
    title: "With spec.registry.insecure, a build pushes to a registry whose certificate nobody trusts",
    level: "must",
    basis: "documented",
    source: "func-operator v0.1.0, README.md: registry.insecure allows insecure registry connections",
    needs: ["operator:first-deploy", "env:registry-hosts"],
  },
  async ({ functions, registry }) => {
    const hello = await functions.published({ registry: await registry.project({ ownHost: { tls: true } }) });

    await functions.manage(hello, { owner: "operator", insecure: true });

    // No node trusts that registry, so the push is as far as it can get.
    await hello.project.sees("the image being pushed", { ...IMAGE_PUSH, status: 201 });
    expect(await pushers(hello.project), "the accounts that pushed").toEqual([hello.project.account.username]);
  },
);
