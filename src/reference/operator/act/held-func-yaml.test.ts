import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../util/scratch-dir.ts";
import type { Placed } from "../../api/deployers.ts";
import { parseFuncYaml, saveFuncYaml } from "../../func-yaml/index.ts";
import { HELD_MARK, settingsEdits, variablesOf } from "./held-func-yaml.ts";

test("func.yaml gets what runs in place of what it had, and none of the variables' values", async () => {
  const container = {
    env: [{ name: "api.key", value: "hunter2" }],
    envFrom: [{ configMapRef: { name: "all" } }],
    volumeMounts: [{ name: "a", mountPath: "/a" }],
  };
  const pod = { serviceAccountName: "runner", containers: [container], volumes: [{ name: "a", emptyDir: {} }] };
  const labels = { "function.knative.dev/name": "hello", "networking.knative.dev/visibility": "cluster-local" };
  const service = { metadata: { labels }, spec: { template: { spec: pod } } } as unknown as Placed;
  const dir = await scratchDir();
  await writeFile(join(dir, "func.yaml"), "name: hello\nruntime: node\nrun: {envs: [{name: OLD, value: a}]}\n");

  await saveFuncYaml(dir, settingsEdits(service, "held"));

  expect(variablesOf(service)).toEqual({ "env.api.46key": "hunter2" });
  expect(parseFuncYaml(await readFile(join(dir, "func.yaml"), "utf8"))).toMatchObject({
    run: {
      envs: [{ value: "{{ configMap:all }}" }, { name: "api.key", value: "{{ secret:held:env.api.46key }}" }],
      volumes: [{ path: "/a", emptyDir: {} }],
    },
    deploy: {
      serviceAccountName: "runner",
      labels: [{ key: "networking.knative.dev/visibility", value: "cluster-local" }],
      annotations: { [HELD_MARK]: "in-a-secret" },
    },
  });
});

test("a Deployment's labels are those of its selector, since no other would be accepted", () => {
  const spec = { selector: { matchLabels: { first: "a" } }, template: { spec: { containers: [] } } };
  const deployment = {
    kind: "Deployment",
    metadata: { labels: { first: "a", later: "b" } },
    spec,
  } as unknown as Placed;
  expect(settingsEdits(deployment, "held")["deploy.labels"]).toEqual([{ key: "first", value: "a" }]);
});
