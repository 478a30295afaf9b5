import { afterAll, beforeAll, expect, test } from "vitest";
import { deployments, pods, serviceAccounts } from "../kube/core.ts";
import { type ControlPlane, startControlPlane } from "./embedded/control-plane/control-plane.ts";
import { awaitRollout, imagePullProblem, pullJudge } from "./image-pull.ts";

const namespace = "default";
let plane: ControlPlane;

beforeAll(async () => {
  plane = await startControlPlane({ env: process.env, controllerManager: false });
  await plane.kube.create(serviceAccounts, { metadata: { namespace, name: "default" } });
});
afterAll(() => plane?.[Symbol.asyncDispose]());

function waiting(reason: string, message: string) {
  return {
    containerStatuses: [
      { name: "main", image: "x", imageID: "", ready: false, restartCount: 0, state: { waiting: { reason, message } } },
    ],
  };
}

/** A Deployment of `wanted`, with one pod of `running` that waits for a reason. */
async function deploy(name: string, wanted: string, running: string, reason: string) {
  const labels = { app: name };
  const spec = (image: string) => ({ containers: [{ name: "main", image }] });
  const ref = { namespace, name };
  const template = { metadata: { labels }, spec: spec(wanted) };
  await plane.kube.create(deployments, { metadata: ref, spec: { selector: { matchLabels: labels }, template } });
  await plane.kube.create(pods, { metadata: { ...ref, labels }, spec: spec(running) });
  await plane.kube.patch(pods, ref, { status: waiting(reason, "the kubelet's words") }, "status");
  return ref;
}

test.each([
  ["op:latest", "Always", "ErrImagePull", "pull access denied", ["op:latest"], "pull-policy", "the tag latest"],
  ["host:5001/op:v2", "IfNotPresent", "ImagePullBackOff", "", ["host:5001/op:v1"], "tag", "given host:5001/op:v1"],
  ["host:5001/op", "Always", "ErrImagePull", "host:5001/op:latest: not found", [], "tag", "no tag latest"],
  ["op:v1", "Never", "ErrImageNeverPull", "", [], "load", "policy Never"],
  ["op:v1", "IfNotPresent", "ErrImagePull", "dial tcp: no such host", [], "load", "not loaded"],
  ["op:v1", "IfNotPresent", "ErrImagePull", "401 Unauthorized", [], "credentials", "refused"],
])("%s with %s and %s is explained", (image, imagePullPolicy, reason, message, provided, blame, words) => {
  const pod = {
    metadata: { name: "p" },
    spec: { containers: [{ name: "main", image, imagePullPolicy }] },
    status: waiting(reason, message),
  };
  expect(imagePullProblem(pod, provided)).toMatchObject({ blame, message: expect.stringContaining(words) });
});

test.each([
  ["429 Too Many Requests - Server message: toomanyrequests", 4],
  ["read tcp 10.0.0.1:1->10.0.0.2:443: read: connection reset by peer", 4],
  ["net/http: TLS handshake timeout", 4],
  ["unexpected status from HEAD request: 503 Service Unavailable", 4],
  ["failed to copy: stream error: stream ID 7; INTERNAL_ERROR; received from peer", 4],
  ["http2: server sent GOAWAY and closed the connection", 4],
  ['failed to do request: Head "https://a.test/v2/op/manifests/v1": Bad Gateway', 4],
  ["lookup a.test: Temporary failure in name resolution", 4],
  ['failed to do request: Head "https://a.test/v2/op/manifests/v1": Forbidden', 1],
  ["docker.io/library/op:v1: not found", 1],
  ["401 Unauthorized", 1],
])("after '%s' the wait ends with failure number %i", (message, last) => {
  const judge = pullJudge();
  const see = (reason, words) =>
    judge({ metadata: { uid: "a" }, spec: { containers: [{ name: "main" }] }, status: waiting(reason, words) });
  for (let failure = 1; failure < last; failure++) {
    const seen = [see("ErrImagePull", message), see("ErrImagePull", message), see("ImagePullBackOff", "Back-off")];
    expect(seen).toEqual([undefined, undefined, undefined]);
  }
  expect(see("ErrImagePull", message)?.message).toContain(message);
});

test("a failed pull ends the wait", async ({ signal }) => {
  const ref = await deploy("stuck", "op:v1", "op:v1", "ImagePullBackOff");
  await expect(awaitRollout(plane.kube, ref, { signal })).rejects.toThrow(
    /default\/stuck.*op:v1.*the kubelet's words/s,
  );
});

test("a stuck pod of an earlier template does not", async ({ signal }) => {
  const ref = await deploy("mended", "op:v2", "op:v1", "ImagePullBackOff");
  const rollout = awaitRollout(plane.kube, ref, { signal });
  await plane.kube.list(pods);
  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await plane.kube.patch(deployments, ref, { status }, "status");
  await expect(rollout).resolves.toBeUndefined();
});
