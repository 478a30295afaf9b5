import { conditionOf, expect, functionResources, serviceAccounts, suite } from "func-conformance";
import { labelsOf, MIDDLEWARE_LABEL } from "../shared/developer.ts";
import { concluded, imageRead, rebuilt, reconciled, runsLatest, touch, untouched } from "../shared/operator-steps.ts";

const scenario = suite("middleware", { harm: "wrong-result", needs: ["operator:builds"], judges: ["operator"] });

scenario(
  "middleware-current-untouched",
  {
    title: "A function on the latest middleware is not rebuilt",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, internal/controller/function_controller_test.go: nothing is deployed when the middleware is up to date",
    covers: ["condition MiddlewareUpToDate"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();

    await fixtures.functions.manageUntil(hello, "MiddlewareUpToDate", { reason: "UpToDate" });

    await imageRead(fixtures, hello);
    await fixtures.check("nothing is rebuilt", () => untouched(fixtures, hello));
  },
);

scenario(
  "middleware-newer-kept",
  {
    title: "Middleware that is newer than the CLI's is not downgraded",
    level: "should",
    harm: "security",
    basis: "expected",
    source: "An unattended update must not take back the fixes of a newer version",
  },
  async (fixtures) => {
    // As text, this sorts before every real version.
    const hello = await fixtures.functions.deployed({ middleware: "100.0.0" });

    await fixtures.functions.manageUntil(hello, "MiddlewareUpToDate");

    await imageRead(fixtures, hello);
    await fixtures.check("nothing is rebuilt", () => untouched(fixtures, hello));
  },
);

scenario(
  "middleware-unlabelled-rebuilt",
  {
    title: "An image with no middleware label is rebuilt once, and gains the label",
    level: "must",
    harm: "outage",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_middleware_update_test.go: an image without the label is rebuilt, and then has it",
    judges: ["operator", "operatorCli"],
  },
  async ({ check, functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: "" });

    await rebuilt(hello, await functions.manage(hello));

    await check.equal(
      "the new image has the label",
      middleware.latest,
      async () => (await labelsOf(hello.project, await hello.workload.image()))[MIDDLEWARE_LABEL],
      { harm: "wrong-result" },
    );
    await check("it is built once", { harm: "wrong-result" }, async () => {
      await timeline.settled();
      expect((await hello.workload.builds()).length, "the number of builds").toBe(1);
    });
  },
);

scenario(
  "middleware-private-image",
  {
    title: "The version in a private image is read with credentials, so a current one is not rebuilt",
    level: "should",
    basis: "documented",
    source:
      "func-operator v0.3.2, README.md: private registries are supported, and a rebuild is for outdated middleware",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed({ registry: { private: true } });

    await reconciled(fixtures, hello, await fixtures.functions.manage(hello));

    await fixtures.check("nothing is rebuilt", () => untouched(fixtures, hello));
    await imageRead(fixtures, hello);
  },
);

scenario(
  "middleware-runtime-without",
  {
    title: "A function whose runtime has no middleware, such as rust, becomes Ready",
    level: "should",
    basis: "expected",
    source:
      "A healthy function in a runtime that func ships must not fail for ever over middleware that it does not have",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed({ middleware: "", funcYaml: { runtime: "rust" } });

    await reconciled(fixtures, hello, await fixtures.functions.manage(hello));

    await fixtures.check("nothing is rebuilt", () => untouched(fixtures, hello));
  },
);

scenario(
  "middleware-checked-after-rebuild",
  {
    title: "A rebuild that leaves the middleware outdated is never reported as up to date",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: MiddlewareUpToDate means that the middleware is on the latest version",
    judges: ["operator", "operatorCli"],
    operator: "own",
  },
  async ({ functions, operators, cluster, timeline }) => {
    // As when the operator's func is newer than the image that its pipeline runs.
    await operators.start({ cli: { latestMiddleware: "99.0.0" } });
    const hello = await functions.deployed({ middleware: "1.0.0" });
    const before = await hello.workload.service();
    const resource = await functions.manage(hello);
    await hello.workload.replaced(before);
    await timeline.settled(1.5);

    // Once another pass reports, the one that rebuilt has had its say.
    await touch(hello, resource);
    await timeline.settled();

    const claims = cluster.history(functionResources).map(({ object }) => conditionOf(object, "MiddlewareUpToDate"));
    const reasons = claims.flatMap((claim) => (claim?.status === "True" ? claim.reason : []));
    expect([...new Set(reasons)], "the reasons with which MiddlewareUpToDate was true").toEqual([]);
  },
);

scenario(
  "middleware-new-cli-noticed",
  {
    title: "A CLI with newer middleware causes one rebuild, with no edit to the Function",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A fix in the middleware then reaches functions at once, and not at the next edit or restart",
    judges: ["operator", "operatorCli"],
    operator: "own",
  },
  async ({ check, functions, operators, middleware, timeline }) => {
    const operator = await operators.start({
      args: ["--func-cli-check-interval=1s"],
      cli: { latestMiddleware: middleware.previous },
    });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const before = await hello.workload.service();
    const resource = await functions.manage(hello);
    await concluded(resource);

    await operator.changeCli({});

    await hello.workload.replaced(before);
    await resource.reaches("Ready");
    await check("it is built once", { harm: "wrong-result" }, async () => {
      await timeline.settled();
      expect((await hello.workload.builds()).length, "the number of builds").toBe(1);
    });
    await check("the latest middleware runs", () => runsLatest({ middleware }, hello));
  },
);

scenario(
  "middleware-by-runtime-and-invoke",
  {
    title: "A function is compared with the middleware of its own runtime and its own way of being invoked",
    level: "should",
    runtimes: ["node"],
    basis: "expected",
    source: "func version lists the middleware by runtime and by func.yaml's invoke, and their versions differ",
    needs: ["operator:status-details", "operator:auto-update"],
    operator: "own",
  },
  async ({ check, functions, operators, middleware }) => {
    const middlewareVersions = {
      node: { http: "91.0.0", cloudevent: "92.0.0" },
      typescript: { http: "93.0.0", cloudevent: "94.0.0" },
    };
    const answer = JSON.stringify({ version: "v9.0.0", middlewareVersions });
    await operators.start({ cli: { before: `if [ "$1" = version ]; then echo '${answer}'; exit; fi` } });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const cases = {
      "node-by-default": [{}, "91.0.0"],
      "node-cloudevent": [{ invoke: "cloudevent" }, "92.0.0"],
      "typescript-http": [{ runtime: "typescript", invoke: "http" }, "93.0.0"],
    } as const;

    for (const [branch, [funcYaml, wanted]] of Object.entries(cases)) {
      await hello.repository.commit(hello.source({ funcYaml }), { branch });
      await check.equal(branch, wanted, async () => {
        const { status } = await concluded(await functions.manage(hello, { name: branch, branch, autoUpdate: false }));
        return status?.middleware?.available;
      });
    }
  },
);

scenario(
  "middleware-account-pull-secret",
  {
    title: "With no registry Secret, a private image is read with the pull Secret of the function's ServiceAccount",
    level: "should",
    basis: "advice",
    source: "That is how the node pulls the image, so a function that runs can also be checked",
  },
  async (fixtures) => {
    const { functions, cluster, workloads } = fixtures;
    const published = await functions.published({ registry: { private: true } });
    const hello = { ...published, ...(await published.project.pushFunction()) };
    await cluster.patch(serviceAccounts, "default", { imagePullSecrets: [{ name: await hello.project.secret() }] });
    await workloads.deploy(hello.pinned);

    await functions.manageUntil(hello, "MiddlewareUpToDate", { reason: "UpToDate", registrySecret: undefined });

    await fixtures.check("nothing is rebuilt", () => untouched(fixtures, hello));
    await imageRead(fixtures, hello);
  },
);
