// Tekton's resolver fetches a bundle itself, and has no setting for a mirror. So a webhook redirects its requests.
import type { Server } from "node:https";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../kube/client.ts";
import { type Decision, servedAt, webhookConfigurations, webhookServer } from "../../kube/webhook.ts";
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
  object: { spec?: { params?: { name: string; value: string }[] } };
}

type Copy = (bundle: string) => Promise<string>;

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
  const server = webhookServer<Review>(await authority.issueServer(["127.0.0.1"]), (request) => review(request, copy));
  const { port } = owned.use(await listen(server));

  const rule = { apiGroups: ["resolution.tekton.dev"], apiVersions: ["v1beta1"], resources: ["resolutionrequests"] };
  const webhook = {
    name: "bundles.func-conformance.dev",
    ...servedAt({ port, ca: authority.cert }),
    rules: [{ ...rule, operations: ["CREATE"] }],
    objectSelector: { matchLabels: { "resolution.tekton.dev/type": "bundles" } },
  };
  await kube.create(webhookConfigurations, { metadata: { name: "func-conformance-bundles" }, webhooks: [webhook] });
  return owned.move();
}

async function review({ object }: Review, copy: Copy): Promise<Decision> {
  const params = object.spec?.params ?? [];
  const at = params.findIndex(({ name }) => name === "bundle");
  const bundle = params[at]?.value;
  try {
    if (!bundle || !PUBLIC_REGISTRIES.includes(parseImageReference(bundle).host)) return { patch: [] };
    return { patch: [{ op: "replace", path: `/spec/params/${at}/value`, value: await copy(bundle) }] };
  } catch (error) {
    return { refusal: `cannot get ${bundle} from FUNC_CONFORMANCE_IMAGE_MIRROR: ${messageOf(error)}` };
  }
}
