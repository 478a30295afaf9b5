import { expect, type Fixtures, type FunctionResource, suite } from "func-conformance";
import { proxiedOperator, watching } from "./proxied.ts";

const scenario = suite("resilience", { operator: "own" });

/** A new Function, which shows that the operator has heard of it by reaching SourceReady. Nothing needs to run. */
async function newFunction({ functions }: Fixtures, name = "late"): Promise<FunctionResource> {
  return functions.manage(await functions.published({ name }));
}

scenario(
  "resilience-watch-dropped",
  { title: "A Function that is created while the operator's watches are broken is reconciled", level: "should" },
  async (fixtures) => {
    const { proxy } = await proxiedOperator(fixtures);
    await watching(fixtures, proxy);

    fixtures.timeline.step("Break the operator's watches");
    proxy.suspendWatches();
    const late = await newFunction(fixtures);
    proxy.resumeWatches();

    await late.reaches("SourceReady");
  },
);

scenario(
  "resilience-watch-stalled",
  { title: "A watch whose connection goes silent without closing is replaced within a minute", level: "should" },
  async (fixtures) => {
    const { proxy } = await proxiedOperator(fixtures);
    await watching(fixtures, proxy);

    fixtures.timeline.step(`Silence the connections of ${proxy.stallWatches()} watches`);
    const late = await newFunction(fixtures);

    // client-go gives up on a connection after 45 seconds without an answer to its pings.
    await late.reaches("SourceReady", { silenceSeconds: 60 });
  },
);

for (const [form, told] of [
  ["status", "HTTP status 410"],
  ["event", "an ERROR event with code 410"],
] as const) {
  scenario(
    `resilience-watch-expired-${form}`,
    { title: `After ${told}, the operator lists again and catches up on a creation and a deletion`, level: "should" },
    async (fixtures) => {
      const { functions, environment, timeline } = fixtures;
      const { proxy } = await proxiedOperator(fixtures);
      // A Function that the operator owns has a finalizer, so it goes only if the deletion is noticed.
      const owner = environment.has("operator:first-deploy") ? "operator" : "cli";
      const doomed = await functions.manage(await functions.deployed({ name: "doomed" }), { owner });
      await doomed.reaches("SourceReady");
      await watching(fixtures, proxy);

      proxy.suspendWatches();
      await doomed.delete();
      const late = await newFunction(fixtures);
      timeline.step(`Answer the operator's watches with ${told}`);
      const resumed = proxy.calls.length;
      proxy.resumeWatches(form);

      await timeline.waitFor(`the operator list Functions again after ${told}`, () =>
        proxy.sees((call) => {
          const renewed = call.verb === "list" || (call.verb === "watch" && call.status === 200);
          return renewed && call.resource === "functions" && proxy.calls.indexOf(call) >= resumed;
        }),
      );
      await late.reaches("SourceReady");
      await doomed.gone();
      const repeats = proxy.calls.filter(({ resource, status }) => resource === "functions" && status === 410);
      expect(repeats.length, "watches of Functions from an expired version").toBeLessThanOrEqual(2);
    },
  );
}

scenario(
  "resilience-watch-missed-replacement",
  { title: "A Function that is deleted and created again between two lists is reconciled afresh", level: "should" },
  async (fixtures) => {
    const { functions } = fixtures;
    const { proxy } = await proxiedOperator(fixtures);
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await resource.reaches("SourceReady");
    await watching(fixtures, proxy);
    await fixtures.timeline.settled();

    proxy.suspendWatches();
    await resource.patch({ metadata: { finalizers: null } });
    await resource.delete();
    await resource.gone();
    // The same name and the same generation: only the uid tells them apart.
    await functions.manage(hello);
    proxy.resumeWatches("status");

    await resource.reaches("SourceReady");
  },
);

scenario(
  "resilience-watch-refused",
  { title: "Watches that keep failing are retried with pauses, and work again afterwards", level: "should" },
  async (fixtures) => {
    const { proxy } = await proxiedOperator(fixtures);
    await watching(fixtures, proxy);

    const started = Date.now();
    proxy.inject({
      when: ({ verb, resource }) => resource === "functions" && ["list", "watch"].includes(verb),
      status: 500,
    });
    proxy.suspendWatches();
    proxy.resumeWatches();
    await fixtures.timeline.waitFor("the operator watch Functions again", () =>
      proxy.sees(({ status }) => status === 500),
    );
    await fixtures.timeline.settled(3);
    proxy.inject();

    const attempts = proxy.calls.filter(({ injected }) => injected).length;
    const perSecond = (attempts * 1000) / (Date.now() - started);
    expect(perSecond > 5 ? "a hot loop" : "paced", "the retries of a failing watch").toBe("paced");
    const resource = await newFunction(fixtures);
    await resource.reaches("SourceReady");
  },
);

scenario(
  "resilience-api-server-restart",
  {
    title: "An operator outlives a restart of the API server, and reconciles what is created afterwards",
    level: "should",
    operator: "alone",
    needs: ["env:api-restart"],
    waives: { "no-forbidden-request": "an API server that is starting refuses everyone until it has loaded its roles" },
  },
  async (fixtures) => {
    await fixtures.operators.start();
    const early = await newFunction(fixtures, "early");
    await early.reaches("SourceReady");

    await fixtures.cluster.restartApiServer();

    const resource = await newFunction(fixtures);
    await resource.reaches("SourceReady", { silenceSeconds: 60 });
  },
);
