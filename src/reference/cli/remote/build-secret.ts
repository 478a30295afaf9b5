import { typeOf } from "../../../credentials/secret.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type Secret, secrets } from "../../../kube/core.ts";
import { messageOf } from "../../../util/errors.ts";
import { RUN_ANNOTATION, spent } from "../../builder/spent-secret.ts";
import { againOnConflict, despiteLostAnswer } from "../cluster/tolerate.ts";
import type { Context } from "../context.ts";
import { NAME_LABEL } from "../names.ts";
import type { BuildPlan } from "./pipeline-run.ts";

/** The Secret that the build mounts. It is Opaque with config.json, the file that builders look for, and not a pull Secret. */
export async function writeBuildSecret(
  kube: KubeClient,
  { namespace, labels, run }: { namespace: string; labels: Record<string, string>; run: string },
  { name, data: text }: BuildPlan["secret"],
): Promise<void> {
  const data = Object.fromEntries(
    Object.entries(text).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
  );
  const existing = await kube.find(secrets, { namespace, name });
  const annotations = { ...existing?.metadata.annotations, [RUN_ANNOTATION]: run };
  const write = async (request: Promise<Secret>): Promise<void> =>
    void (await despiteLostAnswer(request, async () => {
      const found = await kube.get(secrets, { namespace, name });
      return Object.entries(data).every(([key, value]) => found.data?.[key] === value) && found;
    }));
  if (!existing)
    return write(kube.create(secrets, { metadata: { namespace, name, labels, annotations }, type: "Opaque", data }));
  if (existing.metadata.labels?.[NAME_LABEL] !== labels[NAME_LABEL] || typeOf(existing) !== "Opaque") {
    throw new Error(`the build needs the name of the Secret "${name}", which func did not make; it was left as it is`);
  }
  const merged = { ...existing.data, ...data };
  await write(kube.replace(secrets, { ...existing, metadata: { ...existing.metadata, annotations }, data: merged }));
}

/** Takes out what that run needed, unless another deploy has meanwhile filled the Secret for a later one. */
export async function emptyBuildSecret(
  kube: KubeClient,
  { namespace, name, run }: { namespace: string; name: string; run: string },
  { say }: Context,
): Promise<void> {
  await againOnConflict(async () => {
    const found = await kube.find(secrets, { namespace, name });
    if (found?.metadata.annotations?.[RUN_ANNOTATION] === run) await kube.replace(secrets, spent(found));
  }).catch((error) => say(`Warning: the Secret "${name}" still holds the build's login: ${messageOf(error)}`));
}
