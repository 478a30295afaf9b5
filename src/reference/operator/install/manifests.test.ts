import { expect, test } from "vitest";
import { installManifests } from "./manifests.ts";

test("undeploy does not select what holds users' objects and settings", () => {
  const options = { image: "a", namespace: "b", watchNamespaces: [], debug: false };
  const staying = installManifests({ ...options, upstreamCli: false, secureMetrics: true }).filter(
    ({ metadata }) => metadata.labels?.["app.kubernetes.io/component"] !== "operator",
  );
  expect(staying.map(({ kind }) => kind)).toEqual(["Namespace", "CustomResourceDefinition", "ConfigMap"]);
});
