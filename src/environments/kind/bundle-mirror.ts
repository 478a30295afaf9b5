// Tekton's resolver fetches a bundle itself, and has no setting for a mirror. So a webhook redirects its requests.
import { createServer, type Server } from "node:https";
import { json } from "node:stream/consumers";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../kube/client.ts";
import { type KubeObject, resource } from "../../kube/objects.ts";
import { createCertificateAuthority } from "../../net/certificates.ts";
import type { Listening } from "../../net/listen.ts";
import { copyManifest } from "../../oci/images.ts";
import { parseImageReference } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { messageOf } from "../../util/errors.ts";
import { publicClient } from "../public-registry.ts";
import { despiteRegistry } from "../registry-retry.ts";
import type { Project } from "../services.ts";
import { inMirror, PUBLIC_REGISTRIES } from "../settings.ts";
import { projectClient } from "../system-project.ts";

export interface BundleMirrorOptions {
  kube: KubeClient;
  mirror: URL;
  /** Takes the copies, because every Pod reaches it, whatever the mirror's protocol and certificate. */
  system: Project;
  /** On a loopback port that the API server reaches. */
  listen(server: Server): Promise<Listening>;
  env: Env;
}

interface Review {
  uid: string;
  object: { spec?: { params?: { name: string; value: string }[] } };
}

type Copy = (bundle: string) => Promise<string>;

const webhookConfigurations = resource<KubeObject & { webhooks: object[] }>(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);

export async function mirrorBundles(options: BundleMirrorOptions): Promise<AsyncDisposable> {
  const { kube, mirror, system, listen, env } = options;
  await using owned = new AsyncDisposableStack();
  const ended = new AbortController();
  const { signal } = ended;
  owned.defer(() => ended.abort());
  const [from, to] = [owned.use(await publicClient({ env, signal })), owned.use(projectClient(system, signal))];
  const copies = new Map<string, string>();
  const copy: Copy = async (bundle) => {
    const source = { client: from, name: inMirror(bundle, mirror) };
    const target = { client: to, name: `${system.prefix}/bundles:latest` };
    const copied = copies.get(bundle) ?? (await despiteRegistry(() => copyManifest(source, target), signal));
    copies.set(bundle, copied);
    return copied;
  };

  const authority = await createCertificateAuthority("func-conformance bundles");
  // The API server does not repeat a call that crosses with the close of an idle connection.
  const settings = { ...(await authority.issueServer(["127.0.0.1"])), keepAliveTimeout: 0 };
  const server = createServer(settings, (request, response) => {
    json(request)
      .then(async (body) => {
        const verdict = await review((body as { request: Review }).request, copy);
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: verdict }));
      })
      .catch(() => response.writeHead(400).end());
  });
  const { port } = owned.use(await listen(server));

  const rule = { apiGroups: ["resolution.tekton.dev"], apiVersions: ["v1beta1"], resources: ["resolutionrequests"] };
  const webhook = {
    name: "bundles.func-conformance.dev",
    clientConfig: { url: `https://127.0.0.1:${port}/`, caBundle: Buffer.from(authority.cert).toString("base64") },
    rules: [{ ...rule, operations: ["CREATE"] }],
    objectSelector: { matchLabels: { "resolution.tekton.dev/type": "bundles" } },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  await kube.create(webhookConfigurations, { metadata: { name: "func-conformance-bundles" }, webhooks: [webhook] });
  return owned.move();
}

async function review({ uid, object }: Review, copy: Copy): Promise<object> {
  const params = object.spec?.params ?? [];
  const at = params.findIndex(({ name }) => name === "bundle");
  const bundle = params[at]?.value;
  try {
    if (!bundle || !PUBLIC_REGISTRIES.includes(parseImageReference(bundle).host)) return { uid, allowed: true };
    const patch = [{ op: "replace", path: `/spec/params/${at}/value`, value: await copy(bundle) }];
    return { uid, allowed: true, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
  } catch (error) {
    const message = `cannot get ${bundle} from FUNC_CONFORMANCE_IMAGE_MIRROR: ${messageOf(error)}`;
    return { uid, allowed: false, status: { code: 400, message } };
  }
}
