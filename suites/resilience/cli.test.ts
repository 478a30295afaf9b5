import { type ApiProxy, expect, functionResources, knativeServices, type ProxiedCall, suite } from "func-conformance";
import { buildsEnded, dropBuilds, expectOneBuildAtATime, LOOKS_WITHIN_SECONDS, midBuild } from "../shared/builds.ts";
import { deployImage } from "../shared/images.ts";
import { exploreCrashPoints, SIDE_BY_SIDE } from "./crash-points.ts";
import { demand } from "./demand.ts";
import { apiProxy, firstOfEachWrite } from "./proxied.ts";

const scenario = suite("resilience", { harm: "outage", operator: "none", judges: ["cli"] });

/**
 * Keeps lists and watches waiting from the creation of a PipelineRun on, and resolves at the next request about one. So
 * the CLI is caught at the earliest moment at which it knows of its build, however fast that build is.
 */
function holdFirstLook(proxy: ApiProxy): Promise<void> {
  let isCreated = false;
  return new Promise((resolve) => {
    const notice = ({ verb, resource }: ProxiedCall): boolean => {
      if (resource === "pipelineruns" && isCreated) resolve();
      if (resource === "pipelineruns" && verb === "create") {
        isCreated = true;
        proxy.suspendWatches();
      }
      return false;
    };
    proxy.inject({ when: notice, status: 500 });
  });
}

scenario(
  "resilience-cli-interrupted-mid-build",
  {
    title: "A remote deploy that is interrupted ends its build, deploys nothing, and can be run again",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A build that outlives Ctrl-C deploys code that its author meant to hold back",
    needs: ["cli:remote-build", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { check, functions, cli, cluster, namespace, timeline } = fixtures;
    const hello = await functions.published();
    await cli.login(hello.project);
    const cwd = await cli.directory(hello.source({}));
    const proxy = await apiProxy(fixtures);
    const looks = holdFirstLook(proxy);
    const deploy = await midBuild(hello, () => cli.start(["deploy", "--remote"], { cwd, access: proxy.access }));
    await Promise.race([looks, timeline.settled(LOOKS_WITHIN_SECONDS)]);

    deploy.kill("SIGINT");
    await Promise.race([Promise.allSettled([deploy.finished]), timeline.settled()]);
    proxy.resumeWatches();

    await check("it exits with an error", async () => expect((await deploy.finished).code).not.toBe(0));
    await check("its build is ended", () => buildsEnded(fixtures, namespace));
    await check.equal("nothing is deployed", [], async () =>
      (await cluster.list(knativeServices)).map(({ metadata }) => metadata.name),
    );

    await dropBuilds(fixtures, "none");
    await hello.project.setFaults([]);
    await check.equal(
      "it can be run again",
      "v1",
      async () => {
        await cli.succeeds(["deploy", "--remote"], { cwd });
        return (await hello.workload.invoke()).reply;
      },
      { harm: "outage" },
    );
    await check("one build runs at a time", { after: "its build is ended" }, () =>
      expectOneBuildAtATime(fixtures, namespace),
    );
  },
);

scenario(
  "resilience-crash-during-cli-deploy",
  {
    title: "A deploy that is killed after any of its writes is completed by running it again",
    level: "should",
    basis: "expected",
    source: "Declarative tools converge: as with kubectl apply, running a deploy again repairs one that was cut short",
    // With no operator at work, all that is in the cluster is the CLI's doing.
    operator: "own",
    needs: ["cli:sync", "operator:repository"],
    minutes: 10,
    weight: SIDE_BY_SIDE,
    redoesKilledWork: true,
  },
  (fixtures) =>
    exploreCrashPoints(fixtures, async (namespace, proxy) => {
      const { functions, cli, cluster } = fixtures;
      const subject = await functions.published({ namespace });
      const { image } = await subject.project.pushFunction();
      const cwd = await subject.repository.checkout();
      // Each trial has a login of its own for the same host.
      const config = await cli.directory({ "config.json": subject.project.dockerConfig() });
      const options = { cwd, env: { DOCKER_CONFIG: config } };
      const args = [...deployImage(image), "--namespace", namespace];
      await cli.grant(namespace);

      let first: Awaited<ReturnType<typeof cli.start>> | undefined;
      const run = async (): Promise<void> => {
        first = await cli.start(args, { ...options, access: proxy.access });
        const { signal, code } = await first.finished;
        if (signal) await cli.succeeds(args, options);
        else demand("the exit code of a deploy that was left alone", [0], code);
        await cluster.get(functionResources, { namespace, name: subject.name });
      };
      const crash = async (): Promise<unknown> => {
        first?.kill("SIGKILL");
        return first?.finished;
      };
      return { subject, run, crash };
    }),
);

scenario(
  "resilience-cli-throttled",
  {
    title: "A deploy succeeds although the API server throttles each of its writes once",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: after 429, a client waits as long as Retry-After says, and retries",
  },
  async (fixtures) => {
    const { functions, cli } = fixtures;
    const hello = await functions.published();
    const { image } = await hello.project.pushFunction();
    await cli.login(hello.project);
    const proxy = await apiProxy(fixtures);
    proxy.inject({ when: firstOfEachWrite(), status: 429 });

    await cli.succeeds(deployImage(image), { cwd: await cli.directory(hello.source({})), access: proxy.access });

    expect(proxy.calls.filter(({ injected }) => injected).length, "the writes that were throttled").toBeGreaterThan(0);
    expect((await hello.workload.invoke()).reply, "the function's reply").toBe("v1");
  },
);
