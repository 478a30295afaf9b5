import { type Broker, brokers, type Trigger, triggers } from "../../../kube/eventing.ts";
import { knativeServices } from "../../../kube/knative.ts";
import { coreServices } from "../../../kube/network.ts";
import { conditionOf, type Resource } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, met, type State, unknown, unmet, worstOf } from "../controllers/conditions.ts";
import { unknownField } from "../controllers/known-fields.ts";
import { Unsupported } from "../refusal.ts";
import { EVENTING } from "./admission.ts";

export const BROKER_HOST = "broker-ingress.knative-eventing.svc.cluster.local";

const CLASS = "eventing.knative.dev/broker.class";
const DEFAULT_CLASS = "MTChannelBasedBroker";

/** Gives each Broker its address, and each Trigger that of its subscriber. */
export function controlEventing(cluster: Cluster): void {
  cluster.control(brokers, { reconcile: (broker) => reconcileBroker(cluster, broker) });
  const controller = cluster.control(triggers, { reconcile: (trigger) => reconcileTrigger(cluster, trigger) });
  for (const kind of [brokers, knativeServices, coreServices] as Resource[]) {
    cluster.on(kind, ({ object }) => {
      for (const { metadata, spec } of cluster.cache(triggers).list()) {
        if ([metadata.namespace, spec.subscriber.ref?.namespace].includes(object.metadata.namespace))
          controller.enqueue(metadata);
      }
    });
  }
}

function reconcileBroker(cluster: Cluster, broker: Broker): Promise<void> {
  const { name, namespace, generation, annotations } = broker.metadata;
  const brokerClass = annotations?.[CLASS] ?? DEFAULT_CLASS;
  const lacking =
    brokerClass === DEFAULT_CLASS ? unknownField(broker.spec ?? {}, {}, "a Broker's spec") : `the class ${brokerClass}`;
  const refusal = lacking ? new Unsupported(EVENTING, lacking) : undefined;
  cluster.refused(broker.metadata, refusal?.limit);
  const Ready = refusal ? unmet("UnsupportedByStandIn", refusal.message) : met;
  return cluster.writeStatus(brokers, broker, {
    observedGeneration: generation,
    address: refusal ? undefined : { url: `http://${BROKER_HOST}/${namespace}/${name}` },
    conditions: conditionsOf(broker.status?.conditions, { Ready }),
  });
}

async function reconcileTrigger(cluster: Cluster, trigger: Trigger): Promise<void> {
  const { metadata, spec } = trigger;
  const broker = cluster.cache(brokers).get({ namespace: metadata.namespace, name: spec.broker });
  // A Trigger belongs to the controller of its Broker's class, so one that never had a Broker belongs to none.
  if (!broker && !trigger.status) return;
  const BrokerReady: State = broker
    ? (conditionOf(broker, "Ready") ?? unknown())
    : unmet("BrokerDoesNotExist", `Broker "${spec.broker}" does not exist`);
  const subscriberUri = addressOf(cluster, trigger);
  const SubscriberResolved = subscriberUri ? met : unmet("Unable to get the Subscriber's URI");
  const Ready = worstOf(BrokerReady, SubscriberResolved);
  await cluster.writeStatus(triggers, trigger, {
    observedGeneration: metadata.generation,
    subscriberUri,
    conditions: conditionsOf(trigger.status?.conditions, { BrokerReady, SubscriberResolved, Ready }),
  });
}

function addressOf(cluster: Cluster, { spec }: Trigger): string | undefined {
  const { ref, uri } = spec.subscriber;
  if (!ref) return uri;
  const { apiVersion, namespace, name = "" } = ref;
  if (apiVersion !== "v1") return cluster.cache(knativeServices).get({ namespace, name })?.status?.address?.url;
  return cluster.cache(coreServices).get({ namespace, name }) && `http://${name}.${namespace}.svc.cluster.local`;
}
