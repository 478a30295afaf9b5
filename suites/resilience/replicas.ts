import { type ApiProxy, Failure, type Fixtures, type Lease, leases, type OwnOperator } from "func-conformance";
import { proxiedOperator } from "./proxied.ts";

/** How long a Lease lasts by default. */
const LEASE_SECONDS = 15;
export const TAKEOVER_SECONDS = 3 * LEASE_SECONDS;

/** On a machine that keeps up, a request for the Lease takes a few milliseconds. */
const SLOW_ANSWER_MS = 500;

interface Replica {
  proxy: ApiProxy;
  operator: OwnOperator;
}

interface Replicas {
  leader: Replica;
  standby: Replica;
  lease: Lease;
}

/** A replica that loses its Lease is right to exit. */
async function startReplica(fixtures: Fixtures): Promise<Replica> {
  const replica = await proxiedOperator(fixtures, { args: ["--leader-elect"], mayExit: true });
  await fixtures.timeline.waitFor("a replica ask for the Lease", () =>
    replica.proxy.sees(({ resource }) => resource === "leases"),
  );
  return replica;
}

export async function leaseHeld({ cluster, operators }: Fixtures, insteadOf?: Lease): Promise<Lease> {
  const isHeld = ({ spec }: Lease): boolean =>
    !!spec.holderIdentity && spec.holderIdentity !== insteadOf?.spec.holderIdentity;
  const options = { namespace: await operators.systemNamespace(), silenceSeconds: TAKEOVER_SECONDS };
  const wanted = insteadOf ? "the other replica take over the Lease" : "a replica take the Lease";
  return (await cluster.untilList(leases, wanted, (all) => all.some(isHeld), options)).find(isHeld) as Lease;
}

/**
 * Gives a scenario the means to start a leader and a standby. A machine that is too slow for a Lease to be renewed
 * can end both, as it should, and what then fails to happen is not held against the operator.
 */
export function withReplicas(
  body: (fixtures: Fixtures, twoReplicas: () => Promise<Replicas>) => Promise<void>,
): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const exits: { proxy: ApiProxy; time: number }[] = [];
    const start = async (): Promise<Replica> => {
      const replica = await startReplica(fixtures);
      void replica.operator.exited.then(() => exits.push({ proxy: replica.proxy, time: Date.now() }));
      return replica;
    };
    const twoReplicas = async (): Promise<Replicas> => {
      const leader = await start();
      const lease = await leaseHeld(fixtures);
      return { leader, lease, standby: await start() };
    };
    await body(fixtures, twoReplicas).catch((error: unknown) => {
      const [, last] = exits;
      if (!(error instanceof Failure) || !last) throw error;
      const waits = last.proxy.calls
        .filter(({ resource, time }) => resource === "leases" && time > last.time - LEASE_SECONDS * 1000)
        .map(({ waitedMs = 0 }) => waitedMs);
      const slowest = Math.max(0, ...waits);
      if (slowest < SLOW_ANSWER_MS) throw error;
      throw new Failure(
        `The last replica exited on a machine so busy that a request for its Lease took ${slowest} ms. Run this scenario again with less beside it. ${error.message}`,
        { owner: "machine", kind: "error" },
      );
    });
  };
}
