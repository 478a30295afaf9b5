import { setTimeout as delay } from "node:timers/promises";
import {
  conditionOf,
  type Fixtures,
  type KnativeService,
  knativeServices,
  type RegistryProject,
  type RevisionSpec,
} from "func-conformance";

// Answers with its version, its variables and the file that FILE names. /unready answers 503.
const SERVER = `const fs = require("fs");
const file = () => (process.env.FILE ? fs.readFileSync(process.env.FILE, "utf8") : undefined);
require("http").createServer((request, response) => {
  response.statusCode = request.url === "/unready" ? 503 : 200;
  response.end(JSON.stringify({ version: process.argv[2], env: process.env, file: file() }));
}).listen(process.env.PORT ?? 8080);
process.on("SIGTERM", () => process.exit(0));
`;

export interface Answer {
  version: string;
  env: Record<string, string>;
  file?: string;
}

export function pushServer(
  project: RegistryProject,
  name: string,
  version = "one",
): ReturnType<RegistryProject["pushImage"]> {
  const config = { Entrypoint: ["node", "/app/server.js", version] };
  return project.pushImage(name, { files: { "app/server.js": SERVER }, config });
}

export interface ServiceOptions extends Omit<RevisionSpec, "containers"> {
  container?: RevisionSpec["containers"][number];
  annotations?: Record<string, string>;
}

export function serviceSpec(
  image: string,
  { container, annotations, ...pod }: ServiceOptions = {},
): KnativeService["spec"] {
  return { template: { metadata: { annotations }, spec: { ...pod, containers: [{ image, ...container }] } } };
}

export function createService(
  { cluster }: Fixtures,
  name: string,
  image: string,
  options?: ServiceOptions,
): Promise<KnativeService> {
  return cluster.create(knativeServices, { metadata: { name }, spec: serviceSpec(image, options) });
}

export function setImage({ cluster }: Fixtures, name: string, image: string): Promise<KnativeService> {
  return cluster.patch(knativeServices, name, { spec: { template: { spec: { containers: [{ image }] } } } });
}

export async function ask({ workloads }: Fixtures, name: string): Promise<Answer> {
  return (await workloads.get(name).invoke()) as unknown as Answer;
}

/** Waits until the current spec has failed, and Ready gives this reason. */
export function failed({ cluster }: Fixtures, name: string, reason: string): Promise<KnativeService> {
  const hasFailed = (service: KnativeService): boolean =>
    service.status?.observedGeneration === service.metadata.generation &&
    conditionOf(service, "ConfigurationsReady")?.status === "False" &&
    conditionOf(service, "Ready")?.status === "False" &&
    conditionOf(service, "Ready")?.reason === reason;
  return cluster.until(knativeServices, name, `fail with ${reason}`, hasFailed, { silenceSeconds: 40 });
}

export function causeOf(service: KnativeService): string | undefined {
  return conditionOf(service, "ConfigurationsReady")?.message;
}

/** Every version of the Service, up to one that a wait has returned. */
export async function versionsUpTo({ cluster, timeline }: Fixtures, last: KnativeService): Promise<KnativeService[]> {
  const versions = (): KnativeService[] =>
    cluster
      .history(knativeServices)
      .flatMap(({ object }) => (object.metadata.uid === last.metadata.uid ? [object] : []));
  // The history has a watch of its own, which may be a moment behind.
  const caughtUp = (): boolean =>
    versions().some(({ metadata }) => metadata.resourceVersion === last.metadata.resourceVersion);
  await timeline.waitFor("the history catch up", async (signal) => {
    while (!caughtUp()) await delay(10, undefined, { signal });
  });
  return versions();
}
