import { createServer } from "node:http";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { Store, startRegistryGateway } from "../../src/environments/services/index.ts";
import type { Project } from "../../src/environments/services.ts";
import { projectClient } from "../../src/environments/system-project.ts";
import { listen } from "../../src/net/listen.ts";
import { type ImageRecipe, pushImage } from "../../src/oci/images.ts";
import { type LayerFile, layerFromFiles } from "../../src/oci/layers.ts";
import { digestOf, machinePlatform } from "../../src/oci/model.ts";

export interface TestMirror extends AsyncDisposable {
  /** The variables that lead to it. */
  env: Record<string, string>;
  /** What GitHub serves, by `/github.com/PATH`. */
  files: Map<string, string | Buffer>;
  /** Every file and every pull that was asked for. */
  requests: string[];
  /** The project `team` wants a login. */
  team: Project;
  /** Pushes `OWNER/NAME:TAG`, and resolves with its digest. */
  push(name: string, layers: Record<string, LayerFile>[], recipe?: ImageRecipe): Promise<string>;
  /** Each of these two becomes the latest. */
  releaseFunc(version: string, program: string | Buffer): void;
  releaseOperator(version: string, program: string | Buffer, manifest: string): Promise<string>;
}

/** For tests: GitHub's releases and ghcr.io, laid out as upstream's workflows leave them. */
export async function startTestMirror(dir: string): Promise<TestMirror> {
  await using owned = new AsyncDisposableStack();
  const files = new Map<string, string | Buffer>();
  const requests: string[] = [];
  const latest = new Map<string, string>();
  const server = createServer(({ url = "" }, response) => {
    requests.push(url);
    const [releases = "", asset] = url.split("/latest/download/");
    if (asset && latest.has(releases)) response.writeHead(302, { location: `${latest.get(releases)}/${asset}` }).end();
    else response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
  });
  const { port } = owned.use(await listen(server));
  const backend = await Store.open(join(dir, "registry"));
  const registry = owned.use(await startRegistryGateway({ backend, observe: () => void requests.push("registry") }));
  const project = (name: string): Promise<Project> =>
    registry.createProject({ name, scope: "", anonymousPull: name !== "team" });
  const [team, ...open] = await Promise.all([
    project("team"),
    ...["knative", "functions-dev", "tektoncd"].map(project),
  ]);

  const push: TestMirror["push"] = async (name, contents, recipe) => {
    const owner = open.find(({ prefix }) => prefix.endsWith(`/${name.split("/")[0]}`)) ?? team;
    using client = projectClient(owner, new AbortController().signal);
    const layers = await Promise.all(contents.map((content) => layerFromFiles(content, { compress: false })));
    return (await pushImage(client, `${owner.host}/${name}`, { ...recipe, layers })).digest;
  };
  const release = (repository: string, tag: string, assets: Record<string, string | Buffer>): void => {
    const place = `/github.com/${repository}/releases/download/${tag}`;
    for (const [name, content] of Object.entries(assets)) files.set(`${place}/${name}`, content);
    latest.set(`/github.com/${repository}/releases`, place);
  };
  const running = owned.move();
  return {
    env: {
      FUNC_CONFORMANCE_DOWNLOAD_MIRROR: `http://127.0.0.1:${port}`,
      FUNC_CONFORMANCE_IMAGE_MIRROR: `http://${team.host}`,
    },
    files,
    requests,
    team,
    push,
    releaseFunc: (version, program) => {
      const names = ["darwin", "linux"].map((os) => `func_${os}_${machinePlatform.architecture}`);
      const sums = names.map((name) => `${digestOf(program).slice("sha256:".length)}  ${name}\n`).join("");
      const programs = Object.fromEntries(names.map((name) => [name, program]));
      release("knative/func", `knative-v${version}`, { ...programs, "checksums.txt": sums });
    },
    releaseOperator: async (version, program, manifest) => {
      const layers: Record<string, LayerFile>[] = [
        { manager: { content: program, executable: true } },
        { "func/func": "a build of func's main" },
      ];
      const digest = await push(`functions-dev/func-operator:${version}`, layers, {
        config: { Entrypoint: ["/manager"] },
      });
      const text = manifest
        .replace("image: controller:latest", `image: ghcr.io/functions-dev/func-operator@${digest}`)
        .replaceAll(/^ {2}labels:\n/gm, `$&    app.kubernetes.io/version: v${version}\n`);
      release("functions-dev/func-operator", `v${version}`, { "func-operator.yaml": text });
      return digest;
    },
    [Symbol.asyncDispose]: async () => running.disposeAsync(),
  };
}
