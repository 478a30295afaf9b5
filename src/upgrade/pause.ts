import type { KubeClient } from "../kube/client.ts";
import { configMaps } from "../kube/core.ts";
import type { Subjects } from "../subjects/subjects.ts";

const CONFIG_MAP = "func-operator-controller-config";

/** Turns updates off for the whole cluster, as upstream documents it, until the result is disposed of. */
export async function pauseUpdates(kube: KubeClient, { operator }: Subjects): Promise<AsyncDisposable> {
  const metadata = { namespace: operator.manifest?.namespace, name: CONFIG_MAP };
  const found = await kube.find(configMaps, metadata);
  const set = (value: string | null): Promise<unknown> =>
    kube.patch(configMaps, metadata, { data: { autoUpdateMiddleware: value } });
  // Its user applies it again, whatever the new manifest calls it.
  if (!found) await kube.create(configMaps, { metadata });
  await set("false");
  const undo = (): Promise<unknown> =>
    found ? set(found.data?.autoUpdateMiddleware ?? null) : kube.delete(configMaps, metadata);
  return { [Symbol.asyncDispose]: async () => void (await undo()) };
}
