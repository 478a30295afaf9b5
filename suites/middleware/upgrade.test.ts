import { Failure, type KnativeService, knativeServices, suite } from "func-conformance";
import { funcYamlText, labelsOf, MIDDLEWARE_LABEL } from "../shared/developer.ts";
import { concluded, runsLatest } from "../shared/operator-steps.ts";

const scenario = suite("middleware", { harm: "outage" });

scenario(
  "middleware-upgrade-from-older-cli",
  {
    title: "A function that an earlier CLI built and deployed is taken over, rebuilt in place, and keeps its settings",
    level: "must",
    upstreamTests: ["update / from an old func"],
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_middleware_update_test.go: it updates a function that an older func deployed",
    judges: ["cli", "operator", "operatorCli"],
    needs: ["cli:remote-build", "operator:builds"],
    operator: "own",
  },
  async ({ check, functions, cli, cluster, operators, middleware, environment }) => {
    const hello = await functions.published();
    const { project, repository, workload } = hello;
    // Outside git, so that no CLI creates a Function, as none did before func 1.23.
    const cwd = await cli.directory(hello.source({}));
    const env = environment.has("cli:older-middleware") ? middleware.previousEnv : {};
    await cli.login(project);
    await cli.succeeds(["deploy", "--remote", "--env", "TEST_COLOUR=green"], { cwd, env });
    const before = await workload.ready();
    const oldImage = await workload.image();
    await repository.commit({ "func.yaml": await funcYamlText(cwd) });
    const label = async (): Promise<string | undefined> =>
      (await labelsOf(project, await workload.image()))[MIDDLEWARE_LABEL];
    // Most releases of func have the same Node middleware as the one before. The next one's is then made up.
    const isOlder = (await label()) !== middleware.latest;
    await operators.start({ cli: isOlder ? {} : { latestMiddleware: "99.0.0" } });

    const resource = await functions.manage(hello);

    if (isOlder) await concluded(resource);
    const isRebuilt = ({ spec }: KnativeService): boolean => spec.template.spec.containers[0]?.image !== oldImage;
    await cluster.until(knativeServices, "hello", "get a rebuilt image", isRebuilt).catch(async (error) => {
      // The Function's conditions say why.
      if (error instanceof Failure) await concluded(resource);
      throw error;
    });
    const after = await workload.ready();
    await check.equal("the image has the latest label", middleware.latest, label, { harm: "wrong-result" });
    await check.equal("the Service is updated in place", "the same object", () =>
      after.metadata.uid === before.metadata.uid ? "the same object" : "a new object",
    );
    const { reply, env: variables } = await workload.invoke();
    await check.equal("the same code runs", "v1", () => reply);
    await check.equal("its variable is kept", "green", () => variables?.TEST_COLOUR, { harm: "data-loss" });
    await check("the latest middleware runs", () => runsLatest({ middleware }, hello));
  },
);
