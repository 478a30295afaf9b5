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
    state[`${resource.kind}s`] = (await cluster.list(resource, { namespace })).length;
  }
  const resource = await cluster.find(functionResources, { namespace, name });
  state.finalizers = resource?.metadata.finalizers?.join(", ") ?? "none";
  for (const { type, status, reason } of resource?.status?.conditions ?? []) state[type] = `${status} (${reason})`;
  if (!serves) return state;
  const { reply, middleware } = await workload.invoke();
  return { ...state, reply, middleware: middleware ?? "none" };
}

export function expectSameEnd(seen: EndState, clean: EndState): void {
  const facts = Object.keys({ ...clean, ...seen }).filter((fact) => seen[fact] !== clean[fact]);
  if (facts.length === 0) return;
  const differences = facts.map((fact) => `${fact}: ${seen[fact] ?? "absent"} and not ${clean[fact] ?? "absent"}`);
  throw new Failure(`The end differs from a clean run's: ${differences.join("; ")}.`, {
    step: "the end state",
    wanted: JSON.stringify(clean, null, 2),
    seen: JSON.stringify(seen, null, 2),
    cause: JSON.stringify(facts.sort().map((fact) => [fact, seen[fact], clean[fact]])),
  });
}
