import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { V1KeyToPath, V1Volume, V1VolumeProjection } from "@kubernetes/client-node";
import type { KubeClient } from "../../../kube/client.ts";
import { configMaps, type Pod, secrets, volumeClaims } from "../../../kube/core.ts";
import type { Access } from "../../../kube/kubeconfig.ts";
import { messageOf } from "../../../util/errors.ts";
import { kubeletLacks } from "./refusals.ts";

export interface VolumeContext {
  kube: KubeClient;
  pod: Pod;
  /** The Pod's own directory. */
  dir: string;
  /** Holds a directory for each PersistentVolumeClaim, named by its uid. */
  claimsDir: string;
  /** As the Pod's ServiceAccount. */
  access: () => Promise<Access>;
}

export type DataKind = "secret" | "configmap";
type Files = [path: string, content: Buffer | string, mode?: number][];

/** Makes a directory for each volume, and returns them by name. Errors have the kubelet's words. */
export async function setUpVolumes(context: VolumeContext): Promise<Map<string, string>> {
  const dirs = new Map<string, string>();
  for (const volume of context.pod.spec.volumes ?? []) {
    try {
      const dir = await directoryOf(volume, context);
      await mkdir(dir, { recursive: true });
      const { defaultMode = 0o644 } = volume.secret ?? volume.configMap ?? volume.projected ?? {};
      for (const [path, content, mode = defaultMode] of await filesOf(volume, context)) {
        await mkdir(dirname(join(dir, path)), { recursive: true });
        await writeFile(join(dir, path), content, { mode: mode | 0o200 });
      }
      dirs.set(volume.name, dir);
    } catch (error) {
      throw new Error(`MountVolume.SetUp failed for volume "${volume.name}" : ${messageOf(error)}`, { cause: error });
    }
  }
  return dirs;
}

/** The keys of a Secret or a ConfigMap. An optional one that is absent has none. */
export async function readData(
  { kube, pod }: Pick<VolumeContext, "kube" | "pod">,
  kind: DataKind,
  { name = "", optional }: { name?: string; optional?: boolean },
): Promise<Map<string, Buffer>> {
  const ref = { namespace: pod.metadata.namespace, name };
  const found: { data?: Record<string, string>; binaryData?: Record<string, string> } | undefined =
    kind === "secret" ? await kube.find(secrets, ref) : await kube.find(configMaps, ref);
  if (!found && !optional) throw new Error(`${kind} "${name}" not found`);
  const decode = (data: object | undefined, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  const encoding = kind === "secret" ? "base64" : "utf8";
  return new Map([...decode(found?.data, encoding), ...decode(found?.binaryData, "base64")]);
}

/** A field of the downward API. There is no path for a resource's limit. */
export function podField({ metadata, spec }: Pod, path: string | undefined): string {
  if (!path) throw kubeletLacks("resourceFieldRef");
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.+)'\]$/.exec(path) ?? [];
  if (map) return metadata[map as "labels" | "annotations"]?.[key] ?? "";
  if (/^status\.(pod|host)IPs?$/.test(path)) return "127.0.0.1";
  const [part, field = ""] = path.split(".");
  return String(Reflect.get(part === "spec" ? spec : metadata, field) ?? "");
}

async function directoryOf(volume: V1Volume, { kube, pod, dir, claimsDir }: VolumeContext): Promise<string> {
  if (!volume.persistentVolumeClaim) return join(dir, "volumes", volume.name);
  const name = volume.persistentVolumeClaim.claimName;
  const claim = await kube.get(volumeClaims, { namespace: pod.metadata.namespace, name });
  return join(claimsDir, claim.metadata.uid);
}

async function filesOf(volume: V1Volume, context: VolumeContext): Promise<Files> {
  if (volume.emptyDir || volume.persistentVolumeClaim) return [];
  const { secret, configMap, downwardAPI, projected } = volume;
  if (!(secret ?? configMap ?? downwardAPI ?? projected)) {
    throw kubeletLacks(`a volume of the kind ${Object.keys(volume).find((key) => key !== "name")}`);
  }
  const own = { secret: secret && { ...secret, name: secret.secretName }, configMap, downwardAPI };
  return (await Promise.all((projected?.sources ?? [own]).map((source) => project(source, context)))).flat();
}

async function project(source: V1VolumeProjection, context: VolumeContext): Promise<Files> {
  const { secret, configMap, downwardAPI, serviceAccountToken } = source;
  if (serviceAccountToken) {
    const { user } = await context.access();
    return [[serviceAccountToken.path, "token" in user ? user.token : ""]];
  }
  // No controller publishes this ConfigMap here.
  if (configMap?.name === "kube-root-ca.crt") return [["ca.crt", (await context.access()).ca ?? ""]];
  if (secret) return select(await readData(context, "secret", secret), secret, "secret");
  if (configMap) return select(await readData(context, "configmap", configMap), configMap, "config");
  return (downwardAPI?.items ?? []).map(({ path, fieldRef }) => [path, podField(context.pod, fieldRef?.fieldPath)]);
}

function select(data: Map<string, Buffer>, source: { items?: V1KeyToPath[]; optional?: boolean }, noun: string): Files {
  if (!source.items?.length) return [...data];
  return source.items.flatMap(({ key, path, mode }): Files => {
    const content = data.get(key);
    if (!content && !source.optional) throw new Error(`references non-existent ${noun} key: ${key}`);
    return content ? [[path, content, mode]] : [];
  });
}
