// Events through a Broker, and a function that remembers which of them it got.
import {
  brokers,
  conditionOf,
  type Fixtures,
  pathOf,
  pods,
  type RegistryProject,
  type Trigger,
  triggers,
  z,
} from "func-conformance";
import { jsonOf } from "./json.ts";

const structuredEvent = z.looseObject({ specversion: z.string(), type: z.string() });

/** An event may have its attributes in the headers or in the body. */
export function isEvent({ headers, body }: { headers: object; body: string }): boolean {
  return "ce-type" in headers || structuredEvent.safeParse(jsonOf(body)).success;
}

// Answers a GET once it has got the ids that the query names, or after a while, with all that it has got.
const LISTENER = `const got = new Set();
require("http").createServer(async (request, response) => {
  if (request.method === "POST") got.add(request.headers["ce-id"]);
  const query = new URL(request.url, "http://any").searchParams;
  const deadline = Date.now() + Number(query.get("ms"));
  while (Date.now() < deadline && !query.getAll("id").every((id) => got.has(id))) await new Promise((go) => setTimeout(go, 20));
  response.end(request.method === "POST" ? "" : JSON.stringify([...got].sort()));
}).listen(process.env.PORT ?? 8080);
process.on("SIGTERM", () => process.exit());`;

// Posts each event, asks the listener, and prints one line of JSON.
const SENDER = `const { broker, events, listener } = JSON.parse(process.env.PLAN);
const call = (url, options) => new Promise((resolve, reject) =>
  require("http").request(url, { agent: false, ...options }, resolve).on("error", reject).end(options && "{}"));
(async () => {
  const statuses = [];
  for (const event of events) {
    const attributes = Object.entries({ specversion: "1.0", source: "test", ...event });
    const headers = { "content-type": "application/json", ...Object.fromEntries(attributes.map(([name, value]) => ["ce-" + name, value])) };
    statuses.push((await call(broker, { method: "POST", headers })).resume().statusCode);
  }
  const got = await call(listener).then(require("stream/consumers").json).catch(String);
  console.log(JSON.stringify({ statuses, got }));
})();`;

const DELIVERY_SECONDS = 10;

export function pushListener(project: RegistryProject): ReturnType<RegistryProject["pushImage"]> {
  return project.pushImage("hello", {
    files: { "app/listener.js": LISTENER },
    config: { Entrypoint: ["node", "/app/listener.js"] },
  });
}

/** Creates the Broker `default`, and resolves with its address. */
export async function createBroker({ cluster }: Fixtures): Promise<string> {
  await cluster.create(brokers, { metadata: { name: "default" } });
  const { status } = await cluster.until(
    brokers,
    "default",
    "become Ready",
    (now) => conditionOf(now, "Ready")?.status === "True",
  );
  return status?.address?.url ?? "";
}

export function triggerReady({ cluster }: Fixtures, name: string): Promise<Trigger> {
  return cluster.until(triggers, name, "become Ready", (now) => conditionOf(now, "Ready")?.status === "True");
}

export interface Sending {
  broker: string;
  /** The attributes of each. Put those that should not arrive first, so that they have had their chance. */
  events: Record<string, string>[];
  /** The listener's URL inside the cluster. */
  listener: string;
  /** The ids to wait for. */
  awaited: string[];
}

/** Sends events from a Pod. Resolves with the Broker's answers, and the ids that the listener has got, or why it did not say. */
export async function sendEvents(
  { cluster, environment }: Fixtures,
  { listener, awaited, ...plan }: Sending,
): Promise<{ statuses: number[]; got: string[] | string }> {
  const ms = DELIVERY_SECONDS * 1000 * environment.patience;
  const query = [`ms=${ms}`, ...awaited.map((id) => `id=${id}`)].join("&");
  const env = [{ name: "PLAN", value: JSON.stringify({ ...plan, listener: `${listener}/?${query}` }) }];
  const containers = [{ name: "sender", image: environment.images.node, command: ["node", "-e", SENDER], env }];
  const { metadata } = await cluster.create(pods, {
    metadata: { generateName: "sender-" },
    spec: { restartPolicy: "Never", automountServiceAccountToken: false, containers },
  });
  await cluster.until(pods, metadata.name, "send its events", ({ status }) => status?.phase === "Succeeded");
  return JSON.parse(await cluster.kube.requestText({ path: `${pathOf(pods, metadata)}/log` }));
}
