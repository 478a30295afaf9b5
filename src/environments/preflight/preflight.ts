import { randomBytes } from "node:crypto";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../kube/client.ts";
import { namespaces, secrets, serviceAccounts } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { pushImage, readImage } from "../../oci/images.ts";
import { layerFromFiles } from "../../oci/layers.ts";
import { messageOf } from "../../util/errors.ts";
import { type Environment, type EnvironmentInfo, OWNER_LABEL } from "../environment.ts";
import { despiteRegistry } from "../registry-retry.ts";
import type { Project } from "../services.ts";
import { sideBySide, withDeadline } from "../steps.ts";
import { projectClient } from "../system-project.ts";
import { withDirectUrl } from "./direct-url.ts";
import { invoke, type Probe, runPod, runStep, serve } from "./probes.ts";

export interface PreflightOptions {
  environment: Pick<Environment, "info" | "registry" | "system">;
  kube: KubeClient;
  /** Any address on the git server. */
  gitUrl: string;
  /** The nodes that must each pull. By default, any one does. */
  nodes?: string[];
  signal: AbortSignal;
}

const CHECK_SECONDS = 300;

const SERVER = `require("http").createServer((_, response) => response.end(process.env.ANSWER)).listen(process.env.PORT);
process.on("SIGTERM", () => process.exit());`;

// Any HTTP answer shows that the server is there. Each argument lists the addresses of one server.
const REACH = `const ask = (url) => new Promise((resolve, reject) => {
  const options = { rejectUnauthorized: false, signal: AbortSignal.timeout(15000) };
  require(url.split(":")[0]).get(url, options, resolve).on("error", reject);
});
Promise.all(process.argv.slice(2).map((urls) => Promise.any(urls.split(" ").map(ask)).catch(({ errors }) => {
  console.error("cannot reach " + urls.split(" ").pop() + ": " + (errors.at(-1).code ?? errors.at(-1).message));
  process.exit(1);
}))).then(() => process.exit());`;

/**
 * Proves that one image name works from every place that has to use it, and names the place where it does not. Resolves
 * with the environment's description, completed by what it found.
 */
export async function preflight(options: PreflightOptions): Promise<EnvironmentInfo> {
  const { kube, environment, nodes = [undefined] } = options;
  const { info, registry, system } = environment;
  const answer = randomBytes(4).toString("hex");
  const namespace = `preflight-${answer}`;
  const pullSecret = "registry";
  const check = <T>(what: string, outer: AbortSignal, step: (probe: Probe) => Promise<T>): Promise<T> => {
    let state = "nothing has happened";
    const note = (seen: string): void => {
      state = seen;
    };
    const run = (signal: AbortSignal): Promise<T> => step({ kube, namespace, pullSecret, signal, note });
    return withDeadline(CHECK_SECONDS, () => state, outer, run).catch((error) => {
      outer.throwIfAborted();
      throw new Error(`Preflight: ${what}: ${messageOf(error)}`);
    });
  };

  await using owned = new AsyncDisposableStack();
  const project = await registry.createProject({ name: namespace, scope: "" });
  owned.defer(() => registry.removeProject(namespace));
  const [image, publicImage] = [`${project.prefix}/probe:${answer}`, `${system.prefix}/probe:${answer}`];
  const { digest } = await check(
    `this machine cannot put ${info.images.node} in ${project.host}`,
    options.signal,
    async ({ signal }) => {
      const push = async (to: Project, name: string): Promise<{ digest: string }> => {
        using client = projectClient(to, signal);
        return pushImage(client, name, {
          base: await readImage(client, info.images.node, { os: "linux", architecture: info.architecture }),
          layers: [await layerFromFiles({ "probe/server.js": SERVER, "probe/reach.js": REACH })],
          config: { Entrypoint: ["node", "/probe/server.js"], Env: [`ANSWER=${answer}`] },
        });
      };
      await despiteRegistry(() => push(system, publicImage), signal);
      return despiteRegistry(() => push(project, image), signal);
    },
  );

  await kube.create(namespaces, { metadata: { name: namespace, labels: { [OWNER_LABEL]: info.name } } });
  owned.defer(async () => void (await kube.delete(namespaces, { name: namespace })));
  await kube.create(secrets, {
    metadata: { namespace, name: pullSecret },
    type: "kubernetes.io/dockerconfigjson",
    stringData: { ".dockerconfigjson": JSON.stringify({ auths: { [project.host]: project.unrecorded } }) },
  });
  await check("a new namespace gets no default ServiceAccount", options.signal, ({ signal }) =>
    watchUntil(kube, serviceAccounts, { namespace, name: "default" }, (found) => found, signal),
  );

  const reach = ["node", "/probe/reach.js", `https://${project.host}/v2/ http://${project.host}/v2/`, options.gitUrl];
  const pulls = nodes.map((node) => (signal: AbortSignal) => {
    const what = `${node ? `node ${node}` : "a node"} cannot pull ${image}`;
    return check(what, signal, (probe) => runPod(probe, image, ["node", "--version"], node));
  });
  const [, , served] = await sideBySide(options.signal, [
    (signal) => sideBySide(signal, pulls),
    (signal) => {
      const what = `a build pod cannot pull ${publicImage} without credentials and reach the registry and the git server`;
      return check(what, signal, (probe) => runStep(probe, publicImage, reach));
    },
    async (signal) => {
      const url = await check(`Knative cannot resolve and run ${image}`, signal, (probe) =>
        serve(probe, image, digest),
      );
      const route = info.ingress ? `through ${info.ingress}` : "(FUNC_CONFORMANCE_INGRESS can say where to connect)";
      await check(`this machine cannot call ${url} ${route}`, signal, async (probe) => {
        const body = await invoke(url, info.ingress, probe.signal);
        if (body !== answer) throw new Error(`something else answered: ${JSON.stringify(body.slice(0, 200))}`);
      });
      return url;
    },
  ]);
  return withDirectUrl(info, served);
}
