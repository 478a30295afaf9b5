import { type ApiProxy, expect, type ProxiedCall, suite } from "func-conformance";
import { buildsEnded, expectOneBuildAtATime, midBuild, rebuiltDespiteFailures } from "./builds.ts";
import { kindOf } from "./proxied.ts";
import { leaseHeld, TAKEOVER_SECONDS, withReplicas } from "./replicas.ts";

const scenario = suite("resilience", { operator: "own", needs: ["operator:leader-election"] });

/** Refused writes count too: it was luck that they changed nothing. */
const attemptedWrites = (calls: readonly ProxiedCall[]): string[] => calls.filter(({ write }) => write).map(kindOf);

/** On a starved machine the leader may lose its Lease, and from then on the standby is right to work. */
function beforeLeading({ calls }: ApiProxy): readonly ProxiedCall[] {
  const won = calls.findIndex(({ resource, verb, status }) => resource === "leases" && verb !== "get" && status < 300);
  return won < 0 ? calls : calls.slice(0, won);
}

scenario(
  "resilience-replicas-standby-idle",
  { title: "Of two replicas, only the leader writes", level: "should" },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, timeline } = fixtures;
    const { leader, standby } = await twoReplicas();
    // With the leader kept in the dark for a while, a standby that works cannot be outrun.
    leader.proxy.suspendWatches();
    const resource = await functions.manage(await functions.published());
    await timeline.settled(4);
    leader.proxy.resumeWatches();

    await resource.reaches("SourceReady", { silenceSeconds: TAKEOVER_SECONDS });

    expect(attemptedWrites(beforeLeading(standby.proxy)), "the standby's writes").toEqual([]);
  }),
);

scenario(
  "resilience-replicas-leader-killed",
  {
    title: "When the leader is killed during a build, the other replica finishes the rebuild with one build at a time",
    level: "should",
    needs: ["operator:builds", "env:registry-gateway"],
  },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, middleware, timeline, namespace } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const { leader, standby, lease } = await twoReplicas();
    const resource = await midBuild(hello, () => functions.manage(hello));

    await leader.operator.kill();
    await leaseHeld(fixtures, lease);
    await timeline.waitFor("the new leader turn to the builds", () =>
      standby.proxy.sees(({ resource }) => resource === "pipelineruns"),
    );
    await timeline.settled();
    expectOneBuildAtATime(fixtures, namespace);
    await hello.project.setFaults([]);

    await rebuiltDespiteFailures(hello, resource);
    expect(await hello.workload.invoke()).toMatchObject({ middleware: expect.toBeOneOf(middleware.rebuilt) });
    await buildsEnded(fixtures, namespace);
    expectOneBuildAtATime(fixtures, namespace);
  }),
);

scenario(
  "resilience-replicas-lease-lost",
  {
    title: "A leader that cannot renew its Lease has stopped writing when the other replica takes over",
    level: "should",
  },
  withReplicas(async (fixtures, twoReplicas) => {
    const { functions, timeline } = fixtures;
    const { leader, standby, lease } = await twoReplicas();

    timeline.step("Cut the leader off from its Lease");
    leader.proxy.inject({ when: ({ resource }) => resource === "leases", status: 500 });
    await leaseHeld(fixtures, lease);
    standby.proxy.suspendWatches();
    const resource = await functions.manage(await functions.published());
    await timeline.settled(4);
    standby.proxy.resumeWatches();

    await resource.reaches("SourceReady");
    expect(attemptedWrites(leader.proxy.calls), "the old leader's writes").toEqual([]);
  }),
);
