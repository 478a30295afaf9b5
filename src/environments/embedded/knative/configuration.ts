import { type Configuration, configurations, type Revision, revisions } from "../../../kube/knative.ts";
import { conditionOf, type Draft } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, met, type State, unknown, unmet } from "../controllers/conditions.ts";
import { childName } from "../controllers/formats.ts";
import { serving } from "./names.ts";

/** Makes a Revision for each generation of a Configuration. */
export function controlConfigurations(cluster: Cluster): void {
  cluster.control(configurations, {
    owns: [revisions],
    reconcile: async (configuration) => {
      const wanted = revisionFor(configuration);
      const existing = cluster.children(revisions, configuration);
      const latest =
        existing.find(({ metadata }) => metadata.name === wanted.metadata.name) ??
        (await cluster.createChild(revisions, configuration, wanted));
      const ready = existing.filter((revision) => conditionOf(revision, "Ready")?.status === "True");
      const generationOf = ({ metadata }: Revision): number => Number(metadata.labels?.[serving.generation]);
      const newestReady = ready.toSorted((left, right) => generationOf(left) - generationOf(right)).at(-1);

      await cluster.writeStatus(configurations, configuration, {
        observedGeneration: configuration.metadata.generation,
        latestCreatedRevisionName: latest.metadata.name,
        latestReadyRevisionName: newestReady?.metadata.name ?? configuration.status?.latestReadyRevisionName,
        conditions: conditionsOf(configuration.status?.conditions, { Ready: readinessOf(latest) }),
      });
    },
  });
}

function revisionFor({ metadata, spec: { template } }: Configuration): Draft<Revision> {
  const generation = String(metadata.generation);
  const fromService = Object.entries(metadata.labels ?? {}).filter(([key]) => key.startsWith(serving.service));
  return {
    metadata: {
      name: template.metadata?.name || childName(metadata.name, `-${generation.padStart(5, "0")}`),
      labels: {
        ...template.metadata?.labels,
        ...Object.fromEntries(fromService),
        [serving.configuration]: metadata.name,
        [serving.configurationUid]: metadata.uid,
        [serving.generation]: generation,
      },
      annotations: {
        ...template.metadata?.annotations,
        [serving.creator]: metadata.annotations?.[serving.lastModifier] ?? "",
      },
    },
    spec: template.spec,
  };
}

function readinessOf(revision: Revision): State {
  const { status, message } = conditionOf(revision, "Ready") ?? unknown();
  if (status !== "False") return status === "True" ? met : unknown();
  return unmet("RevisionFailed", `Revision "${revision.metadata.name}" failed with message: ${message}.`);
}
