import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, readdir, rm, utimes, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { afterEach, beforeEach, expect, test } from "vitest";
import { listen } from "../net/listen.ts";
import { pushImage, readImage } from "../oci/images.ts";
import { layerFromFiles } from "../oci/layers.ts";
import { digestOf, machinePlatform } from "../oci/model.ts";
import { messageOf } from "../util/errors.ts";
import { copyBaseImages } from "./base-images.ts";
import { userRegistry } from "./existing/services.ts";
import { Store, startRegistryGateway } from "./services/index.ts";
import { projectClient } from "./system-project.ts";
import { ensureTools } from "./tools/index.ts";

// One registry plays Docker Hub, which here wants a login, and another is the run's.
const { signal } = new AbortController();
const { crane } = await ensureTools(["crane"], { env: process.env });
let owned: AsyncDisposableStack;
let dir: string;
let it: Awaited<ReturnType<typeof setUp>>;

async function setUp() {
  const log = [];
  const registry = async (name, observe) =>
    owned.use(await startRegistryGateway({ backend: await Store.open(join(dir, name)), observe }));
  const [hub, own] = [await registry("hub", (request) => log.push(request)), await registry("own", () => {})];
  const library = await hub.createProject({ name: "library", scope: "" });
  const publish = async (tag) => {
    const layer = await layerFromFiles({ data: randomBytes(200_000) });
    await pushImage(projectClient(library, signal), `${library.prefix}/node:${tag}`, { layers: [layer] });
    return layer.digest;
  };
  const [slim] = [await publish("20-bookworm-slim"), await publish("20-bookworm")];
  const auth = btoa(`${library.account.username}:${library.account.password}`);
  await mkdir(join(dir, ".docker"));
  await writeFile(join(dir, ".docker/config.json"), JSON.stringify({ auths: { [library.host]: { auth } } }));

  const target = (anonymousPull = true) =>
    own.createProject({ name: `p${randomBytes(4).toString("hex")}`, scope: "", anonymousPull });
  const copy = async (system, env = {}) =>
    copyBaseImages({
      system,
      architecture: machinePlatform.architecture,
      crane,
      cacheDir: join(dir, "cache"),
      env: { HOME: dir, FUNC_CONFORMANCE_IMAGE_MIRROR: `http://${library.host}`, ...env },
      signal,
    });
  const layerOf = async (project, image) =>
    digestOf(await buffer(await (await readImage(projectClient(project, signal), image)).layers[0].open()));
  const pulls = () => log.splice(0).filter(({ action }) => action === "pull").length;
  return { hub, library, publish, slim, target, copy, layerOf, pulls };
}

beforeEach(async () => {
  owned = new AsyncDisposableStack();
  dir = await mkdtemp(join(tmpdir(), "base-images-"));
  owned.defer(() => rm(dir, { recursive: true, force: true }));
  it = await setUp();
});
afterEach(() => owned.disposeAsync());

test("the images are pulled with the user's login, and a second start pulls nothing", async () => {
  const [first, second] = [await it.target(), await it.target()];
  const images = await it.copy(first);
  expect([await it.layerOf(first, images.node), it.pulls()]).toEqual([it.slim, 6]);
  expect([await it.layerOf(second, (await it.copy(second)).node), it.pulls()]).toEqual([it.slim, 0]);

  // On another machine, the registry's copy spares the layers.
  await rm(join(dir, "cache"), { recursive: true });
  expect([await it.copy(first), it.pulls()]).toEqual([images, 4]);
});

test("without a login, the error says how to get one", async () => {
  const failure = it.copy(await it.target(), { HOME: join(dir, "nobody") });
  expect(await failure.catch(messageOf)).toMatch(/^cannot copy .*docker login localhost.*not authorized/);
});

test.each([
  ["a 429", "manifest", { kind: "status", status: 429 }],
  ["a 503", "blob", { kind: "status", status: 503 }],
  ["a cut", "blob", { kind: "cut" }],
])("%s on one %s does not end it", async (_what, target, effect) => {
  await it.hub.setFaults("library", [
    { match: { target, ...(target === "blob" && { reference: it.slim }) }, effect, times: 1 },
  ]);
  const project = await it.target();
  expect(await it.layerOf(project, (await it.copy(project)).node)).toBe(it.slim);
  expect(it.pulls()).toBeGreaterThan(6);
});

test("a Retry-After of hours is not waited for, and is not tried again", async () => {
  const asked = [];
  await using limited = await listen(
    createServer(({ url }, response) => {
      asked.push(url);
      response.writeHead(url === "/v2/" ? 200 : 429, { "retry-after": 21600 }).end();
    }),
  );
  const failure = it.copy(await it.target(), { FUNC_CONFORMANCE_BASE_IMAGE: `127.0.0.1:${limited.port}/a` });
  expect(await failure.catch(messageOf)).toMatch(/docker login.*HTTP 429/);
  expect(asked).toEqual(["/v2/", "/v2/a/manifests/latest"]);
});

test("a default tag is looked up after a week, if it can be, and one that the user names each time", async () => {
  const project = await it.target();
  const current = async (env) => it.layerOf(project, (await it.copy(project, env)).node);
  await current();
  const newer = await it.publish("20-bookworm-slim");
  expect(await current()).toBe(it.slim);

  const names = join(dir, "cache/images/names");
  for (const name of await readdir(names)) await utimes(join(names, name), 0, 0);
  await it.hub.setFaults("library", [{ effect: { kind: "status", status: 404 } }]);
  expect(await current()).toBe(it.slim);
  await it.hub.setFaults("library", []);
  expect(await current()).toBe(newer);

  const named = { FUNC_CONFORMANCE_BASE_IMAGE: `${it.library.prefix}/node:mine` };
  for (const _ of [1, 2]) expect(await it.publish("mine")).toBe(await current(named));
});

test("a damaged layer is fetched again", async () => {
  await it.copy(await it.target());
  await writeFile(join(dir, "cache/images/layers", it.slim.replace(":", "-")), "damaged");
  const project = await it.target();
  expect(await it.layerOf(project, (await it.copy(project)).node)).toBe(it.slim);
});

test("in a private registry, every project reads the copy", async () => {
  const { prefix, account } = await it.target(false);
  const registry = userRegistry(prefix, account);
  const images = await it.copy(await registry.createProject({ name: "system" }));
  expect(await it.layerOf(await registry.createProject({ name: "scenario" }), images.node)).toBe(it.slim);
});
