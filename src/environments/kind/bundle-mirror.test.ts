import { expect, test } from "vitest";
import { startTestMirror } from "../../../test/support/releases.ts";
import { resource } from "../../kube/objects.ts";
import { listen } from "../../net/listen.ts";
import { readImage } from "../../oci/images.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { startControlPlane } from "../embedded/control-plane/control-plane.ts";
import { imageMirror } from "../settings.ts";
import { projectClient } from "../system-project.ts";
import { mirrorBundles } from "./bundle-mirror.ts";

const requests = resource("resolution.tekton.dev/v1beta1", "ResolutionRequest", "resolutionrequests");
const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "resolutionrequests.resolution.tekton.dev" },
  spec: {
    group: "resolution.tekton.dev",
    scope: "Namespaced",
    names: { kind: requests.kind, plural: requests.plural },
    versions: [{ name: "v1beta1", served: true, storage: true, schema }],
  },
};

test("a request for a public bundle is pointed at a copy of the mirror's, and a missing one is named", async ({
  signal,
}) => {
  await using mirror = await startTestMirror(await scratchDir());
  await using plane = await startControlPlane({ env: process.env, crds: [crd], controllerManager: false });
  const { kube } = plane;
  const { env, team: system } = mirror;
  const digest = await mirror.push("knative/git-clone:1", [{ "git-clone": "kind: StepAction" }]);
  await using _webhook = await mirrorBundles({ kube, mirror: imageMirror(env), system, listen, env });
  const resolved = async (value) => {
    const metadata = { namespace: "default", generateName: "r", labels: { "resolution.tekton.dev/type": "bundles" } };
    const params = [
      { name: "kind", value: "StepAction" },
      { name: "bundle", value },
    ];
    return (await kube.create(requests, { metadata, spec: { params } })).spec.params[1].value;
  };

  const copy = `${system.prefix}/bundles@${digest}`;
  // No event tells when a webhook takes effect.
  await expect.poll(() => resolved("ghcr.io/knative/git-clone:1"), { timeout: 60_000 }).toBe(copy);
  using client = projectClient(system, signal);
  expect((await readImage(client, copy)).layers).toHaveLength(1);
  expect(await resolved("registry.example/own:1")).toBe("registry.example/own:1");
  await expect(resolved("ghcr.io/knative/absent:1")).rejects.toThrow("cannot get ghcr.io/knative/absent:1");
});
