import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { Sandbox } from "../../test/support/harness.ts";
import { startTestMirror } from "../../test/support/releases.ts";
import { layerFromFiles } from "../oci/layers.ts";
import { scratchDir } from "../util/scratch-dir.ts";

const object = (kind, namespace, name, rest) =>
  stringify({ apiVersion: "v1", kind, metadata: { namespace, name }, ...rest });
const running = (container) => ({ spec: { template: { spec: { containers: [container] } } } });
const MANIFESTS = [
  object(
    "Deployment",
    "tekton-pipelines",
    "tekton-pipelines-controller",
    running({
      image: "ghcr.io/tektoncd/controller:v1",
      args: ["-nop-image", "ghcr.io/tektoncd/nop:v1", "-shell-image-win", "mcr.microsoft.com/powershell:nano"],
    }),
  ),
  object("Deployment", "knative-serving", "controller", running({ image: "envoyproxy/envoy:v1" })),
  object("ConfigMap", "knative-serving", "config-deployment", {
    data: { queue: "gcr.io/queue:v1", skip: "ko.local:1" },
  }),
  object("ConfigMap", "knative-eventing", "eventing-integrations-images", {
    data: { "aws-sqs-sink": "gcr.io/aws-sqs-sink:v1" },
  }),
  object("Service", "kourier-system", "kourier"),
].join("---\n");

test("env images lists what the manifests, the bundle and the builders name, by their public names", async () => {
  await using sandbox = await Sandbox.create(process.env);
  await using mirror = await startTestMirror(sandbox.dir);
  for (const size of ["base", "tiny"]) {
    const metadata = JSON.stringify({ stack: { runImage: { image: `docker.io/paketo/run-${size}:1` } } });
    const config = { Labels: { "io.buildpacks.builder.metadata": metadata } };
    await mirror.push(`knative/builder-jammy-${size}:v2`, [], { config });
  }
  const base = { config: {}, layers: [await layerFromFiles({ "git-clone": '{"default":"ghcr.io/git-init:v1"}' })] };
  const bundle = "tektoncd/catalog/upstream/stepactions/git-clone:09f70e6a6485a7d99b01d75610870b13222732e8";
  await mirror.push(bundle, [], { base });
  const dir = await scratchDir({ "all.yaml": MANIFESTS });
  await writeFile(join(dir, "python3"), "#!/bin/sh\necho Python 3.12.4\n", { mode: 0o755 });
  const env = { ...mirror.env, FUNC_CONFORMANCE_MANIFESTS_DIR: dir, PATH: `${dir}:${process.env.PATH}` };

  const { code, stdout, stderr } = await sandbox.run(["env", "images", "--env", "kind"], env);

  expect(code, stderr).toBe(0);
  expect(stdout.trim().split("\n")).toEqual(
    expect.arrayContaining([
      ...["ghcr.io/tektoncd/controller:v1", "ghcr.io/tektoncd/nop:v1", "envoyproxy/envoy:v1", "gcr.io/queue:v1"],
      ...[`ghcr.io/${bundle}`, "ghcr.io/git-init:v1", "docker.io/paketo/run-tiny:1", "ghcr.io/knative/func-utils:v2"],
      ...["docker.io/library/node:20-bookworm-slim", "docker.io/library/python:3.12-slim"],
    ]),
  );
  expect(stdout).not.toMatch(/microsoft|aws-sqs|ko\.local|localhost/);
});

test("env images says how to get past a mirror that lacks a builder", async () => {
  await using sandbox = await Sandbox.create(process.env);
  await using mirror = await startTestMirror(sandbox.dir);

  const { code, stderr } = await sandbox.run(["env", "images", "--env", "kind"], mirror.env);

  expect(code).toBe(3);
  expect(stderr).toContain("unset FUNC_CONFORMANCE_IMAGE_MIRROR");
});
