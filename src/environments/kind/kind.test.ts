import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import which from "which";
import { stringify } from "yaml";
import { listen } from "../../net/listen.ts";
import { UsageError } from "../../util/errors.ts";
import { diagnose, startEnvironment } from "../index.ts";
import { inMirror } from "../settings.ts";
import { engineImage, findEngine, socketOf } from "./engine.ts";
import { configureReleases, loadReleases } from "./releases.ts";
import { readSettings } from "./settings.ts";
import { whyTooOld } from "./versions.ts";

// What needs a container engine is left to `make test-e2e ENV=kind`.

let dir: string;
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), "kind-test-"));
});
afterEach(() => rm(dir, { recursive: true, force: true }));

const script = (name: string, body: string) => writeFile(join(dir, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });

async function start(settings: Record<string, string>, signal: AbortSignal) {
  // The machine has all that a run needs, and no engine but the test's.
  await symlink(await which("git"), join(dir, "git"));
  const options = { name: "test", dir, cacheDir: join(dir, "cache"), env: { PATH: dir, ...settings }, signal };
  return startEnvironment("kind", { ...options, progress: (_title, step) => step(), observe: () => {} });
}

test("without a running engine, nothing is fetched and the error says what to do", async ({ signal }) => {
  await script("docker", "echo 'Cannot connect to the Docker daemon' >&2; exit 1");
  const advice = /--env embedded.*docker: Cannot connect to the Docker daemon.*podman: it is not on PATH/s;
  await expect(start({}, signal)).rejects.toThrow(advice);
  expect(await diagnose("kind", { PATH: dir }, join(dir, "cache"))).toContainEqual({
    subject: "container engine",
    ok: false,
    detail: expect.stringMatching(advice),
  });
  expect(await readdir(dir)).toEqual(["docker", "git"]);
});

test("Podman is recognised under the name docker", async ({ signal }) => {
  const info = { host: { arch: "arm64", cpus: 4, security: { rootless: true } }, version: { Version: "5.2.0" } };
  await script("docker", `echo '${JSON.stringify(info)}'`);
  expect(await findEngine({ PATH: dir }, undefined, signal)).toMatchObject({
    name: "podman",
    architecture: "arm64",
    rootless: true,
  });
});

test("Podman's socket is asked of its machine on macOS", async ({ signal }) => {
  await script("podman", '[ "$1 $2" = "machine inspect" ] && echo /Users/me/podman.sock');
  const engine = { name: "podman", file: join(dir, "podman"), env: {}, socket: "/run/podman.sock" };
  expect(await socketOf(engine, signal, "darwin")).toBe("unix:///Users/me/podman.sock");
  expect(await socketOf(engine, signal, "linux")).toBe("unix:///run/podman.sock");
});

test("the engine pulls again when it was throttled, and not when the image is absent", async ({ signal }) => {
  await script(
    "docker",
    `[ $1 = pull ] || exit 1; [ -e "$0.$3" ] && exit; : >"$0.$3"; echo "Error response from daemon: $WORDS" >&2; exit 1`,
  );
  const pull = (image, WORDS) => engineImage({ file: join(dir, "docker"), env: { WORDS } }, image, undefined, signal);
  expect(await pull("a", "toomanyrequests: You have reached your pull rate limit")).toBe("a");
  await expect(pull("b", "manifest unknown")).rejects.toThrow("manifest unknown");
});

test.each([
  ["v1.31.9", "1.19.0", "Knative 1.19 needs 1.32"],
  ["v1.32.0", "1.20.3", undefined],
  ["v1.32.0", "1.21.0", "Knative 1.21 needs 1.33"],
  ["v1.33.1", "1.23.0", "Knative 1.23 needs 1.34"],
  ["v1.34.3", "1.24.0", "Knative 1.24 needs 1.35"],
  ["v1.31.0", "1.18.0", undefined],
  ["v1.30.0", "devel", "a run needs 1.31"],
  ["latest", "1.23.0", undefined],
])("Kubernetes %s with Knative %s: %s", (kubernetes, knative, words) => {
  expect(whyTooOld(kubernetes, [knative, undefined])).toEqual(words && expect.stringContaining(words));
});

test("the chosen releases are downloaded once, and an error page is not kept", async () => {
  const requested = [];
  let page = "<html>Log in first</html>";
  await using mirror = await listen(
    createServer(({ url }, response) => {
      requested.push(url.split("/").slice(-2).join("/"));
      const object = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: url } });
      response.end(page || object);
    }),
  );
  const env = {
    FUNC_CONFORMANCE_DOWNLOAD_MIRROR: `http://127.0.0.1:${mirror.port}`,
    FUNC_CONFORMANCE_TEKTON_VERSION: "v1.15.0",
    FUNC_CONFORMANCE_KNATIVE_VERSION: "1.21.3",
  };
  const load = () => loadReleases(readSettings(env), { env, cacheDir: join(dir, "cache") });
  await expect(load()).rejects.toThrow("document 1");
  await expect.poll(() => requested).toHaveLength(8);
  page = "";
  const first = await load();
  expect([first.length, await load()]).toEqual([8, first]);
  expect(requested.slice(8).sort()).toEqual([
    "knative-v1.21.0/eventing-core.yaml",
    "knative-v1.21.0/eventing-crds.yaml",
    "knative-v1.21.0/in-memory-channel.yaml",
    "knative-v1.21.0/kourier.yaml",
    "knative-v1.21.0/mt-channel-broker.yaml",
    "knative-v1.21.3/serving-core.yaml",
    "knative-v1.21.3/serving-crds.yaml",
    "v1.15.0/release.yaml",
  ]);
  expect(() => readSettings({ ...env, FUNC_CONFORMANCE_MANIFESTS_DIR: dir })).toThrow("only one of the two");
});

test.for([
  ["WORKERS", "two"],
  ["REGISTRY_PORT", "70000"],
  ["NODE_IMAGE", "Not An Image"],
  ["IMAGE_MIRROR", "https://user:hunter2@mirror.example"],
  ["MANIFESTS_DIR", "/no/such/dir"],
  ["ENGINE", "lxc"],
  ["TEKTON_VERSION", "latest"],
  ["KNATIVE_VERSION", "1.19"],
  ["NODE_IMAGE", "kindest/node:v1.31.9"],
])("a bad %s is a usage error that names it", async ([name, value], { signal }) => {
  const error = await start({ [`FUNC_CONFORMANCE_${name}`]: value }, signal).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(new RegExp(`^FUNC_CONFORMANCE_${name}: (?!.*hunter2)`));
});

test("a mirror replaces an image's registry, and keeps its path, tag and digest", () => {
  const digest = `sha256:${"a".repeat(64)}`;
  expect(inMirror(`kindest/node:v1@${digest}`, new URL("https://m.example/hub/"))).toBe(
    `m.example/hub/kindest/node:v1@${digest}`,
  );
  expect(inMirror("registry:2", new URL("http://m.example:5000"))).toBe("m.example:5000/library/registry:2");
});

test("when its owner is killed, the janitor removes that cluster's containers and no others", async () => {
  const containers = join(dir, "containers");
  await mkdir(containers);
  const names = ["io.x-k8s.kind.cluster=ours", "dev.func-conformance.cluster=ours", "io.x-k8s.kind.cluster=ours-too"];
  for (const name of names) await writeFile(join(containers, name), "");
  await script(
    "docker",
    `cd '${containers}'; case $1 in ps) ls "\${5#label=}" 2>/dev/null || true;; rm) shift 3; rm "$@";; esac`,
  );
  const code = `import { startJanitor } from ${JSON.stringify(new URL("janitor.ts", import.meta.url).href)};
    startJanitor({ file: ${JSON.stringify(join(dir, "docker"))}, env: process.env }, "ours"); console.log("started");`;
  const owner = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", code]);
  await once(owner.stdout, "data");
  expect(await readdir(containers)).toHaveLength(3);
  owner.kill("SIGKILL");
  await expect.poll(() => readdir(containers), { timeout: 60_000 }).toEqual(["io.x-k8s.kind.cluster=ours-too"]);
});

describe("a directory of manifests", () => {
  const object = (kind: string, namespace: string, name: string, rest = {}) =>
    stringify({ apiVersion: "v1", kind, metadata: { namespace, name }, ...rest });
  const tekton = object("Deployment", "tekton-pipelines", "tekton-pipelines-controller", {
    spec: { template: { spec: { containers: [{ env: [{ name: "KEPT" }, { name: "KUBE_API_QPS", value: "5" }] }] } } },
  });
  const env = [{ name: "KEPT" }, { name: "THREADS_PER_CONTROLLER" }, { name: "KUBE_API_QPS", value: "100" }, {}];
  const knative = [
    object("Deployment", "knative-serving", "controller"),
    object("ConfigMap", "knative-serving", "config-domain", { data: { _example: "kept" } }),
    object("Service", "kourier-system", "kourier", {
      spec: { type: "LoadBalancer", ports: [{ port: 80 }, { port: 443 }] },
    }),
  ].join("---\n");

  const fromDirectory = () =>
    loadReleases(readSettings({ FUNC_CONFORMANCE_MANIFESTS_DIR: dir }), { env: {}, cacheDir: dir });

  test("is read however it was saved, and configured for kind", async () => {
    await writeFile(join(dir, "a.yaml"), `\uFEFF${tekton.replaceAll("\n", "\r\n")}`);
    await writeFile(join(dir, "b.yml"), `${knative}---\n${tekton}`);
    await writeFile(join(dir, "._b.yml"), "\0\x05");
    expect(configureReleases(await fromDirectory(), "localhost")).toMatchObject([
      { spec: { template: { spec: { containers: [{ env, resources: { requests: { cpu: "200m" } } }] } } } },
      { metadata: { name: "controller" } },
      { data: { _example: "kept", localhost: "" } },
      { spec: { type: "NodePort", ports: [{ port: 80, nodePort: 31080 }, { port: 443 }] } },
    ]);
  });

  test("is refused when a release is missing or a file is broken", async () => {
    await writeFile(join(dir, "knative.yaml"), knative);
    await expect(fromDirectory()).rejects.toThrow("has no manifest of Tekton Pipelines.");
    await writeFile(join(dir, "tekton.yaml"), "<html>Not Found</html>");
    await expect(fromDirectory()).rejects.toThrow("tekton.yaml, document 1");
  });
});
