import { isDeepStrictEqual } from "node:util";
import { typeOf } from "../../../credentials/secret.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { secrets } from "../../../kube/core.ts";
import { NAME_LABEL } from "../names.ts";
import type { BuildPlan } from "./pipeline-run.ts";

/** The Secret that the build mounts. It is Opaque with config.json, the file that builders look for, and not a pull Secret. */
export async function writeBuildSecret(
  kube: KubeClient,
  { namespace, labels }: { namespace: string; labels: Record<string, string> },
  { name, data: text }: BuildPlan["secret"],
): Promise<void> {
  const data = Object.fromEntries(
    Object.entries(text).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
  );
  const existing = await kube.find(secrets, { namespace, name });
  if (!existing)
    return void (await kube.create(secrets, { metadata: { namespace, name, labels }, type: "Opaque", data }));
  if (existing.metadata.labels?.[NAME_LABEL] !== labels[NAME_LABEL] || typeOf(existing) !== "Opaque") {
    throw new Error(`the build needs the name of the Secret "${name}", which func did not make; it was left as it is`);
  }
  const merged = { ...existing.data, ...data };
  if (!isDeepStrictEqual(existing.data, merged)) await kube.replace(secrets, { ...existing, data: merged });
}
