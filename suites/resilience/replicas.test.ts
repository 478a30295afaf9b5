import { type ApiProxy, expect, leases, type ProxiedCall, suite } from "func-conformance";
import { buildsEnded, expectOneBuildAtATime, midBuild, rebuiltDespiteFailures } from "../shared/builds.ts";
import { cloned, runsLatest } from "../shared/operator-steps.ts";
import { kindOf } from "./proxied.ts";
import { leaseHeld, TAKEOVER_SECONDS, withReplicas } from "./replicas.ts";

const scenario = suite("resilience", {
  harm: "wrong-result",
  operator: "own",
  needs: ["operator:leader-election"],
  judges: ["operator"],
});

const ONE_ACTIVE = "func-operator v0.3.2, cmd/main.go: the help of --leader-elect";

/** Refused writes count too: it was luck that they changed nothing. An election may be told in Events. */
const attemptedWrites = (calls: readonly ProxiedCall[]): string[] =>
  [...new Set(calls.filter(({ write, resource }) => write && resource !== "events").map(kindOf))].sort();

/** On a starved machine the leader may lose its Lease, and from then on the standby is right to work. */
function beforeLeading({ calls }: ApiProxy): readonly ProxiedCall[] {
  const won = calls.findIndex(({ resource, verb, status }) => resource === "leases" && verb !== "get" && status < 300);
  return won < 0 ? calls : calls.slice(0, won);
}

scenario(
  "resilience-replicas-standby-idle",
  { title: "Of two replicas, only the leader writes", level: "should", basis: "documented", source: ONE_ACTIVE },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, timeline, check } = fixtures;
    const { leader, standby } = await twoReplicas();
    // With the leader kept in the dark for a while, a standby that works cannot be outrun.
    leader.proxy.suspendWatches();
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await timeline.settled(4);
    leader.proxy.resumeWatches();

    await resource.reaches("SourceReady", { silenceSeconds: TAKEOVER_SECONDS });

    await cloned(fixtures, hello);
    await check.equal("the standby writes nothing", [], () => attemptedWrites(beforeLeading(standby.proxy)));
  }),
);

scenario(
  "resilience-replicas-leader-killed",
  {
    title: "When the leader is killed during a build, the other replica finishes the rebuild with one build at a time",
    level: "should",
    harm: "outage",
    basis: "advice",
    source:
      "Two builds of one function race for its tag and its Service, so a new leader does better to follow the first",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
    covers: ["operator --leader-elect"],
  },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, middleware, timeline, namespace, check } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const { leader, standby, lease } = await twoReplicas();
    const resource = await midBuild(hello, () => functions.manage(hello));

    await leader.operator.kill();
    await leaseHeld(fixtures, lease);
    await timeline.waitFor("the new leader turn to the builds", () =>
      standby.proxy.sees(({ resource }) => resource === "pipelineruns"),
    );
    await timeline.settled(1.5);
    await hello.project.setFaults([]);

    await rebuiltDespiteFailures(fixtures, hello, resource);
    await runsLatest(fixtures, hello);
    await buildsEnded(fixtures, namespace);
    await check("one build runs at a time", { harm: "wrong-result" }, () => expectOneBuildAtATime(fixtures, namespace));
  }),
);

scenario(
  "resilience-replicas-lease-lost",
  {
    title: "A leader that cannot renew its Lease has stopped writing when the other replica takes over",
    level: "should",
    basis: "documented",
    source: ONE_ACTIVE,
    covers: ["operator --leader-elect"],
  },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, timeline, check } = fixtures;
    const { leader, standby, lease } = await twoReplicas();

    timeline.step("Cut the leader off from its Lease");
    leader.proxy.inject({ when: ({ resource }) => resource === "leases", status: 500 });
    await leaseHeld(fixtures, lease);
    standby.proxy.suspendWatches();
    const hello = await functions.published();
    const resource = await functions.manage(hello);
    await timeline.settled(4);
    standby.proxy.resumeWatches();

    await resource.reaches("SourceReady");
    await cloned(fixtures, hello);
    await check.equal("the old leader writes nothing", [], () => attemptedWrites(leader.proxy.calls));
  }),
);

scenario(
  "resilience-replicas-lease-released",
  {
    title: "A leader that is stopped hands its Lease back",
    level: "should",
    basis: "advice",
    source: "Otherwise nothing is reconciled at every upgrade, until the Lease has run out",
  },
  withReplicas(async ({ cluster }, twoReplicas) => {
    const { leader, lease } = await twoReplicas();

    await leader.operator.stop();

    const { spec } = await cluster.get(leases, lease.metadata);
    const state = spec.holderIdentity === lease.spec.holderIdentity ? "still held" : "handed back";
    expect(state, "the old leader's Lease").toBe("handed back");
  }),
);
