import { join } from "node:path";
import { expect, test } from "vitest";
import { KubeClient } from "../kube/client.ts";
import { configMaps, namespaces, serviceAccounts } from "../kube/core.ts";
import { serviceAccountAccess, writeKubeconfig } from "../kube/kubeconfig.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { startControlPlane } from "./embedded/control-plane/control-plane.ts";

test("the requests of the platform's controllers are not taken for a subject's", async () => {
  const users: string[] = [];
  const observe = ({ user }) => users.push(user);
  await using plane = await startControlPlane({ env: process.env, controllerManager: false, observe });
  const dir = await scratchDir({});

  for (const namespace of ["tekton-pipelines", "knative-serving", "knative-eventing", "kourier-system", "shop"]) {
    await plane.kube.create(namespaces, { metadata: { name: namespace } });
    await plane.kube.create(serviceAccounts, { metadata: { namespace, name: "controller" } });
    const kubeconfig = join(dir, namespace);
    await writeKubeconfig(kubeconfig, await serviceAccountAccess(plane.kube, { namespace, name: "controller" }));
    using kube = KubeClient.fromFile(kubeconfig);
    await expect(kube.list(configMaps, { namespace: "shop" })).rejects.toThrow(/forbidden/);
  }

  // The API server logs a request after it has answered.
  await expect.poll(() => users, { timeout: 30_000 }).toEqual(["system:serviceaccount:shop:controller"]);
});
