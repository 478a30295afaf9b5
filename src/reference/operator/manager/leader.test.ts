import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startControlPlane } from "../../../environments/embedded/control-plane/control-plane.ts";
import { leases, namespaces } from "../../../kube/core.ts";
import { LEASE } from "../names.ts";
import { Election } from "./leader.ts";

let plane: Awaited<ReturnType<typeof startControlPlane>>;
beforeAll(async () => {
  plane = await startControlPlane({ env: process.env, controllerManager: false });
});
afterAll(() => plane?.[Symbol.asyncDispose]());

const { signal } = new AbortController();
const newLease = async () => {
  const { metadata } = await plane.kube.create(namespaces, { metadata: { generateName: "lease-" } });
  return { namespace: metadata.name, name: LEASE };
};

test("a standby leads only once the leader has handed the Lease back", async () => {
  const ref = await newLease();
  const leader = new Election(plane.kube, ref.namespace, 600_000);
  await leader.win(signal, () => {});
  await using standby = new Election(plane.kube, ref.namespace, 1_500);
  await expect(standby.win(AbortSignal.timeout(500), () => {})).rejects.toThrow("aborted");

  await leader[Symbol.asyncDispose]();
  await standby.win(signal, () => {});

  expect((await plane.kube.get(leases, ref)).spec.leaseTransitions).toBe(1);
});

test("a Lease that nobody renews is taken over, and a leader whose Lease is taken is told", async () => {
  const ref = await newLease();
  await plane.kube.create(leases, { metadata: ref, spec: { holderIdentity: "dead", leaseDurationSeconds: 1 } });
  const onLost = vi.fn();
  await using election = new Election(plane.kube, ref.namespace, 6_000);
  await election.win(signal, onLost);

  await plane.kube.patch(leases, ref, { spec: { holderIdentity: "usurper" } });

  await vi.waitFor(() => expect(onLost.mock.calls[0]?.[0].message).toContain("lost the Lease"), 30_000);
  await election[Symbol.asyncDispose]();
  expect((await plane.kube.get(leases, ref)).spec.holderIdentity).toBe("usurper");
});

test("an election that cannot work says why", async () => {
  await using election = new Election(plane.kube, "absent", 1_500);
  const stop = new AbortController();
  const winning = election.win(stop.signal, () => {}).catch(() => "stopped");

  await vi.waitFor(() => expect(election.trouble).toContain('namespaces "absent" not found'), 30_000);
  stop.abort();
  expect(await winning).toBe("stopped");
});
