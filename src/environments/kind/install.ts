import type { KubeClient } from "../../kube/client.ts";
import { configMaps } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { applyManifests, type Manifest } from "../../kube/manifests.ts";
import { type KubeObject, resource } from "../../kube/objects.ts";
import { awaitRollout } from "../image-pull.ts";
import { sideBySide, withDeadline } from "../steps.ts";

// Time enough to pull their images on a slow line.
const INSTALL_SECONDS = 900;

const isDeployment = ({ kind }: Manifest): boolean => kind === "Deployment";

/** Applies all but the Deployments. Until those run, no webhook is in the way. */
export function prepareReleases(kube: KubeClient, manifests: Manifest[], signal: AbortSignal): Promise<void> {
  return applyManifests(
    kube,
    manifests.filter((manifest) => !isDeployment(manifest)),
    signal,
  );
}

/** Starts the releases' Deployments side by side, and waits for them and their webhooks. */
export async function startReleases(kube: KubeClient, manifests: Manifest[], outer: AbortSignal): Promise<void> {
  const deployments = manifests.filter(isDeployment);
  const webhooks = manifests.filter(({ kind }) => kind.endsWith("WebhookConfiguration"));
  await withDeadline(
    INSTALL_SECONDS,
    () => "Tekton and Knative are not ready",
    outer,
    async (signal) => {
      await applyManifests(kube, deployments, signal);
      await sideBySide(
        signal,
        deployments.map(
          ({ metadata }) =>
            (signal) =>
              awaitRollout(kube, metadata, { signal }),
        ),
      );
      await Promise.all(webhooks.map((manifest) => registered(kube, manifest, signal)));
    },
  );
}

/** Tells tools such as Tilt and func where to push, as KEP-1755 describes. */
export async function announceRegistry(kube: KubeClient, host: string): Promise<void> {
  await kube.create(configMaps, {
    metadata: { namespace: "kube-public", name: "local-registry-hosting" },
    data: {
      "localRegistryHosting.v1": `host: "${host}"\nhelp: "https://kind.sigs.k8s.io/docs/user/local-registry/"\n`,
    },
  });
}

interface WebhookConfiguration extends KubeObject {
  webhooks?: { clientConfig: { caBundle?: string } }[];
}

// A webhook writes its own rules and certificate. Until then, objects are admitted without their defaults.
function registered(kube: KubeClient, { apiVersion, kind, metadata }: Manifest, signal: AbortSignal): Promise<true> {
  const configurations = resource<WebhookConfiguration>(apiVersion, kind, `${kind.toLowerCase()}s`);
  const isComplete = (found: WebhookConfiguration | undefined): true | undefined =>
    found?.webhooks?.every(({ clientConfig }) => clientConfig.caBundle) || undefined;
  return watchUntil(kube, configurations, metadata, isComplete, signal);
}
