import { configMaps, expect, suite } from "func-conformance";
import { IMAGE_PUSH, pushers } from "../images.ts";
import { holdBuilds, rebuilt, redeploy } from "../operator-steps.ts";

const scenario = suite("middleware", { needs: ["operator:builds"] });

scenario(
  "middleware-keeps-deployed-commit",
  {
    title: "A middleware update ships no commit that nobody deployed",
    level: "should",
    needs: ["operator:repository"],
  },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.repository.commit(hello.source({ reply: "not deployed" }));

    await rebuilt(hello, await functions.manage(hello));

    expect(await hello.workload.invoke()).toMatchObject({
      reply: "v1",
      middleware: expect.toBeOneOf(middleware.rebuilt),
    });
  },
);

scenario(
  "middleware-keeps-saved-settings",
  { title: "A rebuild keeps the settings that were committed to func.yaml just after the deploy", level: "must" },
  async ({ functions, middleware, cluster }) => {
    await cluster.create(configMaps, { metadata: { name: "settings" }, data: { colour: "green" } });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const envs = [{ name: "TEST_COLOUR", value: "{{ configMap:settings:colour }}" }];
    await hello.repository.commit(hello.source({ funcYaml: { run: { envs } } }));

    await rebuilt(hello, await functions.manage(hello));

    expect(await hello.workload.invoke()).toMatchObject({ env: { TEST_COLOUR: "green" } });
  },
);

scenario(
  "middleware-pull-secret",
  { title: "The rebuilt Service pulls with the Function's registry Secret", level: "must" },
  async ({ functions, middleware }) => {
    const hello = await functions.deployed({ middleware: middleware.previous, registry: { private: true } });
    const registrySecret = await hello.project.secret();

    await rebuilt(hello, await functions.manage(hello, { registrySecret }));

    const { spec } = await hello.workload.service();
    expect(spec.template.spec.imagePullSecrets, "the Service's pull Secrets").toContainEqual({ name: registrySecret });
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
    { title: `A function whose func.yaml has ${what} can be rebuilt`, level: "should" },
    async (fixtures) => {
      const hello = await fixtures.functions.deployed({ middleware: fixtures.middleware.previous });
      await hello.repository.commit(hello.source({ funcYaml: settings(hello.pinned) }));

      await rebuilt(hello, await fixtures.functions.manage(hello));

      expect(await hello.workload.image()).toContain(`${hello.project.prefix}/hello`);
    },
  );
}

scenario(
  "middleware-failing-build-bounded",
  {
    title: "A rebuild that keeps failing is reported and given up, while the old revision serves",
    level: "should",
    needs: ["env:registry-gateway"],
  },
  async ({ functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.setFaults([{ match: IMAGE_PUSH, effect: { kind: "status", status: 400 } }]);
    const resource = await functions.manage(hello);
    await resource.reaches("Deployed", { status: "False", reason: "DeployFailed" });

    await timeline.settled(8);

    expect((await hello.workload.builds()).length, "the number of builds").toBeLessThanOrEqual(5);
    await resource.reaches("Ready", { status: "False" });
    expect(await hello.workload.invoke()).toMatchObject({ reply: "v1" });
  },
);

scenario(
  "middleware-yields-to-newer-deploy",
  {
    title: "A rebuild that is under way does not overwrite what a developer deploys meanwhile",
    level: "should",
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
    await timeline.settled();
    await hello.project.setFaults([]);

    await resource.reaches("Ready");
    await timeline.settled();
    expect(await hello.workload.invoke()).toMatchObject({ reply: "v2" });
  },
);

scenario(
  "middleware-insecure-registry",
  {
    title: "With spec.registry.insecure, a build pushes to a registry whose certificate nobody trusts",
    level: "must",
    needs: ["operator:first-deploy", "env:registry-hosts"],
  },
  async ({ functions, registry }) => {
    const hello = await functions.published({ registry: await registry.project({ ownHost: { tls: true } }) });

    await functions.manage(hello, { owner: "operator", insecure: true });

    // No node trusts that registry, so the push is as far as it can get.
    await hello.project.sees("the image being pushed", { ...IMAGE_PUSH, status: 201 });
    expect(await pushers(hello.project)).toEqual([hello.project.account.username]);
  },
);
