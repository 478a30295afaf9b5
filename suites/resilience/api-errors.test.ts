import { type ApiProxy, type Fixtures, suite } from "func-conformance";
import { buildsEnded, dropBuilds, expectOneBuildAtATime, rebuiltDespiteFailures } from "../shared/builds.ts";
import { cloned, holdBuilds, runsLatest } from "../shared/operator-steps.ts";
import { firstOfEachWrite, kindOf, proxiedOperator } from "./proxied.ts";

const scenario = suite("resilience", { harm: "outage", operator: "own", judges: ["operator"] });

/** Refuses the first write of each kind. The Function has to get its status all the same, with no edit. */
async function reconcilesDespite(fixtures: Fixtures, status: number): Promise<ApiProxy> {
  const { functions, timeline } = fixtures;
  const { proxy } = await proxiedOperator(fixtures);
  proxy.inject({ when: firstOfEachWrite(), status });

  const hello = await functions.published();
  const resource = await functions.manage(hello);

  await timeline.waitFor(`the operator write the status again after HTTP ${status}`, () =>
    proxy.sees((call) => call.resource === "functions/status" && call.write && !call.injected),
  );
  await resource.reaches("SourceReady", { recovering: true });
  await cloned(fixtures, hello);
  return proxy;
}

scenario(
  "resilience-api-conflict",
  {
    title: "A write that meets a conflict is made again",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: after 409 Conflict, a client reads the object again and repeats its write",
  },
  async (fixtures) => {
    await reconcilesDespite(fixtures, 409);
  },
);

scenario(
  "resilience-api-server-error",
  {
    title: "A write that fails with an internal error is made again",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: after 500, a client retries with back-off",
  },
  async (fixtures) => {
    await reconcilesDespite(fixtures, 500);
  },
);

scenario(
  "resilience-api-throttled",
  {
    title: "A write that is throttled is made again, and no sooner than Retry-After says",
    level: "should",
    basis: "expected",
    source: "Kubernetes API conventions: after 429, a client waits as long as Retry-After says, and retries",
  },
  async (fixtures) => {
    const { calls } = await reconcilesDespite(fixtures, 429);

    const writes = calls.filter(({ resource, write }) => resource === "functions/status" && write);
    // The proxy asks for one second. Timers may fire a little early.
    const hasty = writes.filter(
      ({ injected, time }, at) => injected && (writes[at + 1]?.time ?? Infinity) - time < 900,
    );
    await fixtures.check.equal("no retry comes before Retry-After", [], () => hasty.map(kindOf), {
      harm: "wrong-result",
    });
  },
);

scenario(
  "resilience-api-answers-lost",
  {
    title: "A rebuild whose writes are carried out but answered with errors ends well, with one build at a time",
    level: "should",
    basis: "advice",
    source: "Two builds of one function race for its tag and its Service, so a retry does better to look for the first",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { check, functions, middleware, namespace, timeline } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const { proxy } = await proxiedOperator(fixtures);
    proxy.inject({ when: firstOfEachWrite(), status: 500, applied: true });

    // The first build is held until the operator has done all that it will, so that a second one always meets it.
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello);
    await building();
    await timeline.settled();
    await dropBuilds(fixtures, "the newest");
    await hello.project.setFaults([]);

    await check("the rebuild ends well", async () => {
      await rebuiltDespiteFailures(fixtures, hello, resource);
      await runsLatest(fixtures, hello);
    });
    await buildsEnded(fixtures, namespace);
    await check("one build runs at a time", { harm: "wrong-result" }, () => expectOneBuildAtATime(fixtures, namespace));
  },
);
