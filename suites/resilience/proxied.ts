import type { ApiProxy, Fixtures, OwnOperator, ProxiedCall } from "func-conformance";

type OperatorOptions = NonNullable<Parameters<Fixtures["operators"]["start"]>[0]>;

/** A proxy in front of the API server, for the rest of the scenario. */
export async function apiProxy({ cluster }: Fixtures): Promise<ApiProxy> {
  return await cluster.proxy();
}

/** Starts an operator that reaches the API server only through a proxy of its own. */
export async function proxiedOperator(
  fixtures: Fixtures,
  options: OperatorOptions = {},
): Promise<{ proxy: ApiProxy; operator: OwnOperator }> {
  const proxy = await apiProxy(fixtures);
  return { proxy, operator: await fixtures.operators.start({ ...options, access: proxy.access }) };
}

/** Waits until the operator is watching its Functions, so that it learns of a new one from that watch. */
export async function watching({ timeline }: Fixtures, proxy: ApiProxy): Promise<void> {
  await timeline.waitFor("the operator watch Functions", () =>
    proxy.sees(({ verb, resource, status }) => verb === "watch" && resource === "functions" && status === 200),
  );
}

export const kindOf = ({ verb, resource }: ProxiedCall): string => `${verb} ${resource}`;

/** Picks the first write of each kind, such as `update functions/status`. Each further one would lengthen a back-off. */
export function firstOfEachWrite(): (call: ProxiedCall) => boolean {
  const seen = new Set<string>();
  return (call) => {
    if (!call.write || seen.has(kindOf(call))) return false;
    seen.add(kindOf(call));
    return true;
  };
}
