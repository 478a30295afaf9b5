import {
  configMaps,
  Failure,
  type Fixtures,
  functionResources,
  knativeServices,
  type Published,
  pipelineRuns,
  pipelines,
  type Resource,
  roleBindings,
  secrets,
  volumeClaims,
} from "func-conformance";

/** What a run left, a line for each fact, without the names, times and digests in which two clean runs differ. */
export type EndState = Record<string, string | number>;

const KINDS: Resource[] = [
  functionResources,
  knativeServices,
  secrets,
  configMaps,
  volumeClaims,
  pipelines,
  roleBindings,
];

export async function endState({ cluster }: Fixtures, { name, namespace, workload }: Published): Promise<EndState> {
  const state: EndState = {};
  const serves = await cluster.find(knativeServices, workload.ref);
  // Finished builds are the record of a function while it exists, and orphans once it is gone.
  for (const resource of serves ? KINDS : [...KINDS, pipelineRuns]) {
    state[`the number of ${resource.kind}s`] = (await cluster.list(resource, { namespace })).length;
  }
  const resource = await cluster.find(functionResources, { namespace, name });
  state["the finalizers"] = resource?.metadata.finalizers?.join(", ") ?? "none";
  for (const { type, status, reason } of resource?.status?.conditions ?? []) state[type] = `${status} (${reason})`;
  if (!serves) return state;
  const { reply, middleware } = await workload.invoke();
  return { ...state, "the reply": reply, "the middleware": middleware ?? "none" };
}

export function expectSameEnd(seen: EndState, clean: EndState): void {
  const differences = Object.keys({ ...clean, ...seen })
    .filter((fact) => seen[fact] !== clean[fact])
    .map((fact) => `${fact} is ${seen[fact] ?? "absent"} and not ${clean[fact] ?? "absent"}`);
  if (differences.length === 0) return;
  throw new Failure(`The end differs from a clean run's: ${differences.join("; ")}.`, {
    wanted: JSON.stringify(clean, null, 2),
    seen: JSON.stringify(seen, null, 2),
  });
}
