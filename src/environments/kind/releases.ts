import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import type { V1Deployment } from "@kubernetes/client-node";
import { type Manifest, parseManifests } from "../../kube/manifests.ts";
import { digestOf } from "../../oci/model.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { PUBLIC_REGISTRIES } from "../settings.ts";
import { inspect, keepText } from "../tools/cache.ts";
import { type DownloadOptions, downloadText, mirrored } from "../tools/download.ts";
import { INGRESS_NODE_PORT } from "./cluster.ts";
import type { KindSettings } from "./settings.ts";
import { releaseUrls } from "./versions.ts";

/** One object that shows each release to be there. */
const LANDMARKS = {
  "Tekton Pipelines": "Deployment tekton-pipelines/tekton-pipelines-controller",
  "Knative Serving": "Deployment knative-serving/controller",
  Kourier: "Service kourier-system/kourier",
};

/** Eventing's core, its channel and its Broker. A directory of manifests may go without them. */
const EVENTING_LANDMARKS = ["eventing-controller", "imc-controller", "mt-broker-controller"].map(
  (name) => `Deployment knative-eventing/${name}`,
);

const SIZE_LIMIT = 16 * 1024 * 1024;

/** The objects of Tekton, Knative and Kourier, from a directory, or else from their releases by way of the cache. */
export async function loadReleases(
  { manifestsDir, versions }: Pick<KindSettings, "manifestsDir" | "versions">,
  options: DownloadOptions & { cacheDir: string },
): Promise<Manifest[]> {
  const urls = releaseUrls(versions);
  const manifests = manifestsDir
    ? await readDirectory(manifestsDir, urls).catch((error) => {
        throw new UsageError(`FUNC_CONFORMANCE_MANIFESTS_DIR: ${messageOf(error)}`);
      })
    : (await Promise.all(urls.map((url) => readRelease(url, options)))).flat();
  // serving-core.yaml and eventing-core.yaml repeat the CRDs.
  return [...new Map(manifests.map((manifest) => [identify(manifest), manifest])).values()];
}

/** Sets what the releases leave to the installer, so that nothing has to be patched while it runs. */
export function configureReleases(manifests: Manifest[], domain: string): Manifest[] {
  const withData = (data: object) => (map: Manifest) => ({ ...map, data: { ...(map.data as object), ...data } });
  const edits: Record<string, (manifest: Manifest) => Manifest> = {
    "ConfigMap knative-serving/config-network": withData({ "ingress-class": "kourier.ingress.networking.knative.dev" }),
    "ConfigMap knative-serving/config-domain": withData({ [domain]: "" }),
    // The default of 10 seconds turns a busy machine into a failed Revision.
    "ConfigMap knative-serving/config-deployment": withData({ "digest-resolution-timeout": "60s" }),
    // func fails unless its PipelineRun has started within a second, which Tekton's defaults miss beside other builds.
    [LANDMARKS["Tekton Pipelines"]]: hastened({
      THREADS_PER_CONTROLLER: "16",
      KUBE_API_QPS: "100",
      KUBE_API_BURST: "200",
    }),
    "Deployment tekton-pipelines/tekton-pipelines-webhook": hastened({}),
    [LANDMARKS.Kourier]: (service) => {
      const spec = service.spec as { ports: { port: number }[] };
      const ports = spec.ports.map((port) => (port.port === 80 ? { ...port, nodePort: INGRESS_NODE_PORT } : port));
      return { ...service, spec: { ...spec, type: "NodePort", ports } };
    },
  };
  return manifests.map((manifest) => edits[identify(manifest)]?.(manifest) ?? manifest);
}

/** Gives a Deployment more variables, no limit, and a share of the CPU, which builds do not ask for. */
function hastened(variables: Record<string, string>): (deployment: Manifest) => Manifest {
  return (deployment) => {
    const changed = structuredClone(deployment);
    for (const container of (changed as V1Deployment).spec?.template.spec?.containers ?? []) {
      const others = (container.env ?? []).filter(({ name }) => !(name in variables));
      container.env = [...others, ...Object.entries(variables).map(([name, value]) => ({ name, value }))];
      container.resources = { requests: { cpu: "200m" } };
    }
    return changed;
  };
}

export function hasEventing(manifests: Manifest[]): boolean {
  return EVENTING_LANDMARKS.every((object) => manifests.some((manifest) => identify(manifest) === object));
}

/** The releases of Knative and Kourier that these objects say they are of. */
export function knativeVersions(manifests: Manifest[]): (string | undefined)[] {
  return manifests
    .filter((manifest) =>
      [LANDMARKS["Knative Serving"], LANDMARKS.Kourier, ...EVENTING_LANDMARKS].includes(identify(manifest)),
    )
    .map(({ metadata }) => metadata.labels?.["app.kubernetes.io/version"]);
}

/** Eventing also names an image for each connector and transformation that it can run. A function uses none. */
export function imagesOfReleases(manifests: Manifest[]): string[] {
  return imagesIn(manifests.filter((manifest) => !/^ConfigMap knative-eventing\/.*-images$/.test(identify(manifest))));
}

/** The images that these objects name, in containers, arguments and settings. Tekton's shell for Windows is left out. */
export function imagesIn(value: unknown, key = ""): string[] {
  if (typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([name, part]) => imagesIn(part, name));
  }
  if (typeof value !== "string" || !/^[\w./-]+[:@][\w.:@-]+$/.test(value)) return [];
  const host = value.split("/")[0] ?? "";
  return host !== "mcr.microsoft.com" && (key === "image" || PUBLIC_REGISTRIES.includes(host)) ? [value] : [];
}

async function readRelease(url: string, options: DownloadOptions & { cacheDir: string }): Promise<Manifest[]> {
  const path = join(options.cacheDir, "manifests", digestOf(mirrored(url, options.env)).replace(":", "-"));
  if ((await inspect(path)) === "intact") return parseManifests(await readFile(path, "utf8"), url);
  const text = await downloadText(url, options);
  // First, so that a proxy's error page is never kept.
  const manifests = parseManifests(text, url);
  if (manifests.length === 0) throw new Error(`${url} is empty`);
  await keepText(options.cacheDir, path, text);
  return manifests;
}

async function readDirectory(dir: string, urls: string[]): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  // macOS leaves ._ files beside those that it copies.
  for (const name of (await readdir(dir)).filter((file) => /^[^.].*\.ya?ml$/i.test(file)).sort()) {
    const file = join(dir, name);
    if ((await stat(file)).size > SIZE_LIMIT) throw new Error(`${file} is larger than 16 MiB`);
    manifests.push(...parseManifests(await readFile(file, "utf8"), file));
  }
  const present = new Set(manifests.map(identify));
  const missing = Object.entries(LANDMARKS).flatMap(([release, object]) => (present.has(object) ? [] : [release]));
  if (missing.length === 0) return manifests;
  throw new Error(`${dir} has no manifest of ${missing.join(" or ")}. It should hold:\n  ${urls.join("\n  ")}`);
}

function identify({ kind, metadata }: Manifest): string {
  return `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;
}
