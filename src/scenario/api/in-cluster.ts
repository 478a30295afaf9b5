// Functions that run without Knative, and whose URLs work only inside the cluster.
import { type PlainDeployer, rawDeployer } from "../../contract/deployers.ts";
import { Failure, failSetUp } from "../../contract/failure.ts";
import { pathOf } from "../../kube/client.ts";
import { type Deployment, deployments, type Pod, pods } from "../../kube/core.ts";
import { endpointSlices, readyPods, slicesOf } from "../../kube/network.ts";
import { conditionOf } from "../../kube/objects.ts";
import type { Name } from "./cluster.ts";
import type { Fixtures } from "./fixtures.ts";
import type { Reply } from "./sources.ts";
import { replyIn } from "./workloads.ts";

// kube-proxy follows an EndpointSlice a moment later, and no object says when. Until then a connection is refused, or goes
// to a Pod that has gone and hangs. So the client may connect anew, but it never sends its request twice.
export const PROXY_LAG_SECONDS = 5;

// Prints one line of JSON. Status 0 stands for no answer.
const CLIENT = `const done = (status, body) => console.log(JSON.stringify({ status, body }));
const until = Date.now() + process.env.CONNECT_SECONDS * 1000;
const call = () => {
  let connected = false;
  const request = require("http").get(process.env.TARGET, { agent: false }, async (answer) =>
    done(answer.statusCode, await require("stream/consumers").text(answer)),
  );
  const giveUp = () => connected || request.destroy(Object.assign(new Error(), { code: "ETIMEDOUT" }));
  request.on("socket", (socket) => socket.on("connect", () => (connected = true)));
  setTimeout(giveUp, 3000).unref();
  request.on("error", ({ code }) => (connected || Date.now() > until ? done(0, code) : setTimeout(call, 200)));
};
call();`;

/** Sends one request from a Pod in the scenario's namespace. */
export async function requestInside(
  { cluster, environment }: Fixtures,
  url: string,
  connectSeconds = 0,
): Promise<{ status: number; body: string }> {
  const env = [
    { name: "TARGET", value: url },
    { name: "CONNECT_SECONDS", value: String(connectSeconds) },
  ];
  const containers = [{ name: "client", image: environment.images.node, command: ["node", "-e", CLIENT], env }];
  const { metadata } = await cluster.create(pods, {
    metadata: { generateName: "client-" },
    spec: { restartPolicy: "Never", automountServiceAccountToken: false, containers },
  });
  await cluster.until(pods, metadata.name, `get an answer from ${url}`, ({ status }) => status?.phase === "Succeeded");
  return JSON.parse(await cluster.kube.requestText({ path: `${pathOf(pods, metadata)}/log` }));
}

/** Calls the usual function from a Pod. Any answer but its own fails the scenario. */
export async function invokeInside(fixtures: Fixtures, url: string | undefined): Promise<Reply> {
  if (!url?.startsWith("http://")) throw new Failure(`The function's URL is ${url}.`, { cause: "no URL" });
  const { status, body } = await requestInside(fixtures, url, PROXY_LAG_SECONDS * fixtures.environment.patience);
  const reply = replyIn({ status, body });
  if (reply) return reply;
  throw new Failure(`${url} gave ${status || "no answer"}: ${body}`, {
    wanted: "200 and JSON",
    seen: `status ${status}`,
  });
}

/** Waits until a Deployment has rolled out, and the Service of its name leads to its Pods and no others. */
export async function rolledOut({ cluster }: Fixtures, which: Name = "hello"): Promise<Deployment> {
  const { name, namespace } = cluster.ref(which);
  const deployment = await cluster.until(deployments, which, "roll out", rawDeployer.isServing);
  const labelSelector = Object.entries(deployment.spec.selector.matchLabels)
    .map((pair) => pair.join("="))
    .join();
  // One that is being deleted may still be sent a request, and answer it.
  const hasNoneLeaving = (found: Pod[]): boolean => found.every(({ metadata }) => !metadata.deletionTimestamp);
  await cluster.untilList(pods, "the Deployment's old Pods go", hasNoneLeaving, { namespace, labelSelector });
  const wanted = (await cluster.list(pods, { namespace, labelSelector }))
    .filter((pod) => conditionOf(pod, "Ready")?.status === "True")
    .map(({ metadata }) => metadata.name)
    .sort();
  await cluster.untilList(
    endpointSlices,
    `the Service ${name} lead to the Deployment's Pods`,
    (slices) => slices.flatMap(readyPods).sort().join() === wanted.join(),
    { namespace, labelSelector: slicesOf(name) },
  );
  return deployment;
}

/** Creates what upstream's CLI would, without any subject's help, and waits until it serves. */
export async function deployPlain(
  fixtures: Fixtures,
  deployer: PlainDeployer,
  image: string,
  name = "hello",
): Promise<Deployment> {
  const { cluster, functions } = fixtures;
  const intent = { ref: cluster.ref(name), image, runtime: functions.runtime.name };
  const created = await cluster.create(deployments, deployer.write(intent));
  for (const { resource, draft } of deployer.companions(created)) await cluster.create(resource, draft);
  return rolledOut(fixtures, name).catch(failSetUp);
}
