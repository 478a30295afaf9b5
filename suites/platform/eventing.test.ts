import { expect, type Trigger, triggers } from "func-conformance";
import { createBroker, pushListener, sendEvents, triggerReady } from "../shared/events.ts";
import { platformSuite } from "./platform.ts";
import { createService } from "./services.ts";

const scenario = platformSuite(
  "knative/eventing v0.49.0, pkg/apis/eventing/v1, pkg/broker/ingress and pkg/eventfilter/attributes",
);

scenario(
  "eventing-broker-filters",
  {
    title: "A Trigger is checked, waits for its Broker, and passes on the events that have all of its attributes",
    level: "must",
    needs: ["env:eventing"],
  },
  async (fixtures) => {
    const { check, cluster, namespace, registry, workloads } = fixtures;
    await createService(fixtures, "hello", (await pushListener(await registry.project())).image);
    const subscriber = { ref: { apiVersion: "serving.knative.dev/v1", kind: "Service", name: "hello" } };
    const create = (name: string, spec: Partial<Trigger["spec"]>): Promise<Trigger> =>
      cluster.create(triggers, { metadata: { name }, spec: { broker: "default", subscriber, ...spec } });

    await check("defaults", async () => {
      const { spec } = await create("unfiltered", { broker: "absent" });
      expect(spec).toMatchObject({ filter: {}, subscriber: { ref: { namespace } } });
    });
    await check("the Broker cannot change", { after: "defaults" }, () =>
      expect(cluster.patch(triggers, "unfiltered", { spec: { broker: "default" } })).rejects.toThrow(
        "Immutable fields",
      ),
    );
    await check("an invalid attribute", () =>
      expect(create("invalid", { filter: { attributes: { "my-key": "1" } } })).rejects.toThrow("invalid key name"),
    );

    await create("orders", { filter: { attributes: { type: "order", region: "" } } });
    const broker = await createBroker(fixtures);
    const listener = (await workloads.get().ready()).status?.address?.url ?? "";
    await triggerReady(fixtures, "orders");
    // By the time that a later Trigger is Ready, the first has had its turn.
    const conditions = async (): Promise<unknown> => (await cluster.get(triggers, "unfiltered")).status?.conditions;
    await check.equal("no such Broker", undefined, conditions, { after: "defaults" });
    const events: Record<string, string>[] = [
      { id: "no-type", region: "north" },
      { id: "other-type", type: "order.paid", region: "north" },
      { id: "no-region", type: "order" },
      { id: "passes", type: "order", region: "north" },
    ];

    const { statuses, got } = await sendEvents(fixtures, { broker, events, listener, awaited: ["passes"] });

    await check.equal("the Broker's answers", [400, 202, 202, 202], () => statuses);
    await check.equal("what arrives", ["passes"], () => got);
  },
);
