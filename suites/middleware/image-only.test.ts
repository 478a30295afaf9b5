// What a middleware update leaves alone, and when it may be called done.
import {
  currentCondition,
  deployments,
  deployPlain,
  expect,
  type Fixtures,
  kedaDeployer,
  knativeServices,
  middlewareLayer,
  nodeFunction,
  type RevisionTemplate,
  rawDeployer,
  rolledOut,
  serviceAccounts,
  suite,
} from "func-conformance";
import { unmanaged } from "../shared/developer.ts";
import { concluded, rebuilt } from "../shared/operator-steps.ts";

const scenario = suite("middleware", {
  needs: ["operator:builds", "operator:repository"],
  judges: ["operator", "operatorCli"],
  harm: "data-loss",
  basis: "advice",
  source: "An unattended update should change the image, and nothing that a person has set with a flag or an edit",
});

interface Running {
  metadata: { labels?: Record<string, string> | undefined; annotations?: Record<string, string> | undefined };
  spec: { template: RevisionTemplate };
}

/** A patch with what `deploy --env --service-account` and `kubectl edit` would set. func.yaml knows none of it. */
async function edits({ cluster }: Fixtures, { spec }: Running): Promise<object> {
  await cluster.create(serviceAccounts, { metadata: { name: "runner" } });
  const [container] = spec.template.spec.containers;
  const env = [...(container?.env ?? []), { name: "TEST_GREETING", value: "hi" }];
  const containers = [{ ...container, env, resources: { limits: { memory: "300Mi" } } }];
  const metadata = { labels: { team: "blue" }, annotations: { "example.com/owner": "blue" } };
  return { metadata, spec: { template: { metadata, spec: { serviceAccountName: "runner", containers } } } };
}

async function expectKept({ check }: Fixtures, { metadata, spec: { template } }: Running): Promise<void> {
  const [container] = template.spec.containers;
  const both = [metadata, template.metadata];
  await check.equal("a variable", "hi", () => container?.env?.find(({ name }) => name === "TEST_GREETING")?.value);
  await check.equal("the ServiceAccount", "runner", () => template.spec.serviceAccountName);
  await check.equal("a limit", "300Mi", () => container?.resources?.limits?.memory);
  await check.equal("labels", ["blue", "blue"], () => both.map((one) => one?.labels?.team));
  await check.equal("annotations", ["blue", "blue"], () => both.map((one) => one?.annotations?.["example.com/owner"]));
}

scenario(
  "middleware-changes-only-image",
  {
    title: "A middleware update keeps the settings of a Knative Service that func.yaml does not have",
    level: "should",
  },
  async (fixtures) => {
    const { functions, middleware, cluster, check } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    await cluster.patch(knativeServices, "hello", await edits(fixtures, await hello.workload.service()));
    const { metadata } = await hello.workload.ready();

    await rebuilt(hello, await functions.manage(hello));

    await expectKept(fixtures, await hello.workload.service());
    await check.equal("no Revision in between lacks them", [], () =>
      cluster
        .history(knativeServices)
        .filter(({ object }) => (object.metadata.generation ?? 0) > (metadata.generation ?? 0))
        .map(({ object }) => object.spec.template.spec)
        .filter((pod) => pod.serviceAccountName !== "runner" || !JSON.stringify(pod).includes("TEST_GREETING"))
        .map(({ serviceAccountName }) => serviceAccountName),
    );
  },
);

for (const deployer of [rawDeployer, kedaDeployer]) {
  const { name } = deployer;
  scenario(
    `${name}-rebuild-changes-only-image`,
    {
      title: `A middleware update keeps the ${name} deployer and a Deployment's settings, though func.yaml has neither`,
      level: "should",
      needs: [`operator:${name}`, "env:deployments", ...(name === "keda" ? (["env:keda"] as const) : [])],
    },
    async (fixtures) => {
      const { functions, middleware, cluster, check } = fixtures;
      const hello = await functions.published();
      const { pinned } = await hello.project.pushFunction({
        middleware: middleware.previous,
        commit: hello.repository.head,
      });
      await cluster.patch(deployments, "hello", await edits(fixtures, await deployPlain(fixtures, deployer, pinned)));
      await rolledOut(fixtures);

      await functions.manageUntil(hello, "Ready");

      const now = await cluster.get(deployments, "hello");
      expect(now.spec.template.spec.containers[0]?.image, "the image").not.toBe(pinned);
      await check.equal("the deployer", name, () => now.metadata.annotations?.["function.knative.dev/deployer"]);
      await expectKept(fixtures, now);
    },
  );
}

scenario(
  "middleware-keeps-deployed-registry",
  {
    title: "A rebuilt image stays in the deployed one's repository, though the committed func.yaml names another",
    level: "should",
    harm: "wrong-result",
  },
  async ({ functions, registry, middleware }) => {
    const funcYaml = { registry: (await registry.project()).prefix };
    const hello = await functions.deployed({ middleware: middleware.previous, funcYaml });

    await rebuilt(hello, await functions.manage(hello));

    const repository = (await hello.workload.image()).replace(/(:[^/@]*)?(@.*)?$/, "");
    expect(repository, "the new image's repository").toBe(`${hello.project.prefix}/hello`);
  },
);

scenario(
  "middleware-keeps-deployed-base",
  {
    title: "A rebuilt image has the base that --base-image named, though the committed func.yaml does not",
    level: "should",
    judges: ["cli", "operator", "operatorCli"],
    needs: ["operator:builds", "operator:repository", "cli:build", "cli:older-middleware"],
  },
  async (fixtures) => {
    const { functions, cli, middleware } = fixtures;
    const hello = await functions.published();
    const { project, repository, workload } = hello;
    const { image: base } = await project.pushImage("base", { files: { "base.txt": "chosen" } });
    const layersOf = async (image: string): Promise<string[]> =>
      (await project.inspect(image)).layers.map(({ digest }) => digest);
    await cli.login(project);
    await cli.succeeds(["deploy", "--base-image", base, ...unmanaged(fixtures)], {
      cwd: await repository.checkout(),
      env: middleware.previousEnv,
    });
    const before = await workload.image();

    await concluded(await functions.manage(hello));

    expect(await workload.image(), "the image").not.toBe(before);
    expect(await layersOf(await workload.image()), "the layers").toContain((await layersOf(base)).at(-1));
  },
);

const TRUTH = {
  harm: "security",
  judges: ["operator"] as ["operator"],
  source: "MiddlewareUpToDate is read as: no request meets the old middleware and its faults",
} as const;

scenario(
  "middleware-label-not-trusted",
  {
    ...TRUTH,
    title: "An image whose label is newer than the middleware in it is not called up to date",
    level: "should",
    runtimes: ["node"],
  },
  async ({ functions, workloads, middleware }) => {
    const hello = await functions.published();
    // As upstream's builders make it from a package.json that pins the older version.
    const { pinned } = await hello.project.pushImage("hello", {
      files: { "workspace/index.js": nodeFunction()["index.js"] ?? "" },
      layers: [await middlewareLayer(middleware.previous)],
      config: {
        WorkingDir: "/workspace",
        Entrypoint: ["node", "/opt/middleware/node_modules/faas-js-runtime/bin/cli.js", "./index.js"],
        Labels: { "middleware-version": middleware.latest, "io.buildpacks.stack.id": "io.buildpacks.stacks.jammy" },
      },
    });
    await workloads.deploy(pinned);

    await functions.manageUntil(hello, "MiddlewareUpToDate", { reason: "UpToDate" });

    expect((await hello.workload.invoke()).middleware, "the middleware that answers").toBeOneOf(middleware.rebuilt);
  },
);

scenario(
  "middleware-pinned-traffic",
  {
    ...TRUTH,
    title: "While traffic is tied to a Revision with old middleware, it stays there and is not called up to date",
    level: "should",
  },
  async ({ functions, middleware, cluster, timeline, check }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    const revisionName = (await hello.workload.service()).status?.latestReadyRevisionName;
    await cluster.patch(knativeServices, "hello", { spec: { traffic: [{ revisionName, percent: 100 }] } });
    const before = await hello.workload.ready();

    const resource = await functions.manage(hello);

    await hello.workload.replaced(before);
    await timeline.settled();
    const { spec } = await hello.workload.service();
    await check.equal("the traffic stays", [revisionName], () => spec.traffic?.map((target) => target.revisionName));
    await check.equal(
      "it is not called up to date",
      "False",
      async () => currentCondition(await resource.read(), "MiddlewareUpToDate")?.status,
    );
  },
);
