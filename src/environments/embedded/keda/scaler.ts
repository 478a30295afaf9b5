import { deployments } from "../../../kube/core.ts";
import { type HttpScaledObject, httpScaledObjects } from "../../../kube/keda.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, type State, unmet } from "../controllers/conditions.ts";
import { Unsupported } from "../refusal.ts";

/** KEDA's defaults. */
const POLL_MS = 15_000;
const SCALE_DOWN_SECONDS = 300;
const MAX_REPLICAS = 100;

const FINALIZER = "httpscaledobject.http.keda.sh";
const KNOWN_FIELDS = ["hosts", "scaleTargetRef", "replicas", "scaledownPeriod", "scalingMetric"];

/** Keeps each HTTPScaledObject's Deployment within its bounds, and at zero while it may be. Returns what notes a request. */
export function controlScaledObjects(cluster: Cluster): (object: HttpScaledObject) => void {
  const lastRequests = new Map<string, number>();
  cluster.on(httpScaledObjects, ({ type, object }) => type === "deleted" && lastRequests.delete(object.metadata.uid));
  const controller = cluster.control(httpScaledObjects, {
    whileDeleting: true,
    reconcile: async (object) => {
      const { metadata, spec, status } = object;
      const others = (metadata.finalizers ?? []).filter((name) => name !== FINALIZER);
      const finalizers = cluster.isDeleting(object) ? others : [...others, FINALIZER];
      if (finalizers.length !== (metadata.finalizers?.length ?? 0)) {
        // The change brings the next call.
        return void (await cluster.kube.replace(httpScaledObjects, {
          ...object,
          metadata: { ...metadata, finalizers },
        }));
      }
      // The add-on only logs that these two exclude each other.
      if (cluster.isDeleting(object) || (spec.scalingMetric?.concurrency && spec.scalingMetric.requestRate)) return;

      const { apiVersion = "", kind = "", name = "", service, port } = spec.scaleTargetRef;
      const what = unsupportedIn(object);
      const unsupported = what ? new Unsupported("KEDA", what) : undefined;
      cluster.refused(metadata, unsupported?.limit);
      // As in the add-on, Ready says nothing of the target, which need not even exist.
      const Ready: State = unsupported
        ? unmet("UnsupportedByStandIn", unsupported.message)
        : { status: "True", reason: "Reconciled" };
      await cluster.writeStatus(httpScaledObjects, object, {
        targetWorkload: `${apiVersion}/${kind}/${name}`,
        targetService: `${service}:${port}`,
        conditions: conditionsOf(status?.conditions, { Ready }).map((condition) => ({
          ...condition,
          observedGeneration: metadata.generation,
        })),
      });
      if (unsupported) return;

      controller.enqueue(metadata, POLL_MS);
      const target = await cluster.kube.find(deployments, { namespace: metadata.namespace, name });
      if (!target) return;
      const idleMs = Date.now() - (lastRequests.get(metadata.uid) ?? 0);
      const { min = 0, max = MAX_REPLICAS } = spec.replicas ?? {};
      const isAsleep = min === 0 && idleMs > (spec.scaledownPeriod ?? SCALE_DOWN_SECONDS) * 1000;
      const replicas = isAsleep ? 0 : Math.min(Math.max(target.spec.replicas ?? 1, min, 1), max);
      if (replicas !== target.spec.replicas)
        await cluster.kube.patch(deployments, target.metadata, { spec: { replicas } });
    },
  });
  return ({ metadata }) => {
    lastRequests.set(metadata.uid, Date.now());
    controller.enqueue(metadata);
  };
}

function unsupportedIn({ spec }: HttpScaledObject): string | undefined {
  const { kind, port } = spec.scaleTargetRef;
  if (kind && kind !== "Deployment") return `a target of the kind ${kind}`;
  if (!port) return "a target without a port number";
  if (!spec.hosts?.length || spec.hosts.some((host) => host.includes("*"))) return "a wildcard for hosts";
  return Object.keys(spec).find((field) => !KNOWN_FIELDS.includes(field));
}
