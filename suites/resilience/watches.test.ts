import { expect, type Fixtures, suite } from "func-conformance";
import { cloned } from "../shared/operator-steps.ts";
import { proxiedOperator, watching } from "./proxied.ts";

const scenario = suite("resilience", { harm: "outage", operator: "own", basis: "expected", judges: ["operator"] });

/** client-go pauses for up to a minute before it tries a failing watch again. */
const BACKING_OFF = { silenceSeconds: 60 };

interface NewFunction {
  /** Waits until the operator has read its source. Nothing needs to run. */
  takenUp(options?: { silenceSeconds: number }): Promise<void>;
}

async function newFunction(fixtures: Fixtures, name = "late"): Promise<NewFunction> {
  const published = await fixtures.functions.published({ name });
  const resource = await fixtures.functions.manage(published);
  return {
    takenUp: async (options) => {
      await resource.reaches("SourceReady", options);
      await cloned(fixtures, published);
    },
  };
}

scenario(
  "resilience-watch-dropped",
  {
    title: "A Function that is created while the operator's watches are broken is reconciled",
    level: "should",
    source:
      "Kubernetes API concepts: a client whose watch has ended watches again from the last version, or lists again",
  },
  async (fixtures) => {
    const { proxy } = await proxiedOperator(fixtures);
    await watching(fixtures, proxy);

    fixtures.timeline.step("Break the operator's watches");
    proxy.suspendWatches();
    const late = await newFunction(fixtures);
    proxy.resumeWatches();

    await late.takenUp();
  },
);

scenario(
  "resilience-watch-stalled",
  {
    title: "A watch whose connection goes silent without closing is replaced within a minute",
    level: "should",
    basis: "advice",
    source:
      "A load balancer can drop a connection without a word, and an operator that trusts it hears of nothing more",
  },
  async (fixtures) => {
    const { proxy } = await proxiedOperator(fixtures);
    await watching(fixtures, proxy);

    fixtures.timeline.step(`Silence the connections of ${proxy.stallWatches()} watches`);
    const late = await newFunction(fixtures);

    // client-go gives up on a connection after 45 seconds without an answer to its pings.
    await late.takenUp({ silenceSeconds: 60 });
  },
);

for (const [form, told] of [
  ["status", "HTTP status 410"],
  ["event", "an ERROR event with code 410"],
] as const) {
  scenario(
    `resilience-watch-expired-${form}`,
    {
      title: `After ${told}, the operator lists again and catches up on a creation and a deletion`,
      level: "should",
      source: "Kubernetes API concepts: after 410 Gone, a client drops its cache and lists again",
    },
    async (fixtures) => {
      const { functions, environment, timeline, check } = fixtures;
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
      await late.takenUp();
      await check("the deletion is noticed", () => doomed.gone());
      await check("the expired version is given up", { harm: "wrong-result" }, () => {
        const repeats = proxy.calls.filter(({ resource, status }) => resource === "functions" && status === 410);
        expect(repeats.length > 2 ? "more than two" : "at most two", "watches from it").toBe("at most two");
      });
    },
  );
}

scenario(
  "resilience-watch-missed-replacement",
  {
    title: "A Function that is deleted and created again between two lists is reconciled afresh",
    level: "should",
    source: "Kubernetes API conventions: the uid tells apart objects that have had the same name",
  },
  async (fixtures) => {
    const { functions } = fixtures;
    const { proxy } = await proxiedOperator(fixtures);
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await resource.reaches("SourceReady");
    await cloned(fixtures, hello);
    await watching(fixtures, proxy);
    await fixtures.timeline.settled(1.5);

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
  {
    title: "Watches that keep failing are retried with pauses, and work again afterwards",
    level: "should",
    source: "Kubernetes API conventions: after 500, a client retries with back-off, and not in a hot loop",
  },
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
    await fixtures.check.equal("the retries are paced", "paced", () => (perSecond > 5 ? "a hot loop" : "paced"), {
      harm: "wrong-result",
    });
    const late = await newFunction(fixtures);
    await late.takenUp(BACKING_OFF);
  },
);

scenario(
  "resilience-api-server-restart",
  {
    title: "An operator outlives a restart of the API server, and reconciles what is created afterwards",
    level: "should",
    source:
      "Kubernetes API concepts: a client whose watch has ended watches again from the last version, or lists again",
    operator: "alone",
    needs: ["env:api-restart"],
    waives: { "no-forbidden-request": "an API server that is starting refuses everyone until it has loaded its roles" },
  },
  async (fixtures) => {
    await fixtures.operators.start();
    const early = await newFunction(fixtures, "early");
    await early.takenUp();

    await fixtures.cluster.restartApiServer();

    const late = await newFunction(fixtures);
    await late.takenUp(BACKING_OFF);
  },
);
