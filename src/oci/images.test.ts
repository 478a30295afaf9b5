import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startCraneRegistry } from "../environments/services/index.ts";
import { ensureTools } from "../environments/tools/index.ts";
import { runOrThrow } from "../process/group.ts";
import { RegistryClient } from "./client.ts";
import { pushImage, readImage } from "./images.ts";
import { layerFromFiles } from "./layers.ts";

const owned = new AsyncDisposableStack();
const client = new RegistryClient();
let crane: (...args: string[]) => Promise<string>;
let here: string;
let there: string;

beforeAll(async () => {
  const dir = await mkdtemp(join(tmpdir(), "images-"));
  owned.defer(() => rm(dir, { recursive: true, force: true }));
  const tools = await ensureTools(["crane"], { env: process.env });
  crane = (...args) => runOrThrow(tools.crane, args, { env: { HOME: dir } });
  here = owned.use(await startCraneRegistry(tools.crane, join(dir, "here"))).url.host;
  there = owned.use(await startCraneRegistry(tools.crane, join(dir, "there"))).url.host;
});
afterAll(() => owned.disposeAsync());

test("an image on a Docker base from another registry is valid, and always has the same digest", async () => {
  const archive = join(await mkdtemp(join(tmpdir(), "base-")), "layer.tar.gz");
  owned.defer(() => rm(join(archive, ".."), { recursive: true }));
  await writeFile(archive, await (await layerFromFiles({ base: "1" })).open());
  await crane("append", "-f", archive, "-t", `${there}/base`);
  await crane("mutate", `${there}/base`, "--cmd=node", "--env=A=1", "--env=B=1", "--label=kept=yes");
  const build = async () =>
    pushImage(client, `${here}/app:1`, {
      base: await readImage(client, `${there}/base`),
      layers: [await layerFromFiles({ "/app/index.js": "" })],
      config: { Entrypoint: ["run"], Env: ["B=2"], Labels: { added: "yes" } },
    });

  const { digest, pinned } = await build();

  expect(await crane("validate", "--remote", pinned)).toContain("PASS");
  expect((await crane("digest", `${here}/app:1`)).trim()).toBe(digest);
  const { config } = JSON.parse(await crane("config", pinned));
  expect(config).toEqual({ Entrypoint: ["run"], Env: ["A=1", "B=2"], Labels: { kept: "yes", added: "yes" } });
  expect(await build()).toMatchObject({ digest });
});

test("a layer that the registry has is not sent again", async () => {
  const layer = await layerFromFiles({ once: "x" });
  const open = vi.fn(layer.open);
  for (const tag of ["1", "2"]) await pushImage(client, `${here}/twice:${tag}`, { layers: [{ ...layer, open }] });
  expect(open).toHaveBeenCalledOnce();
});

test("the platform picks an image from an index, and its layers can be a base in another registry", async () => {
  const linux = (architecture: string) => ({ os: "linux", architecture });
  const layers = [await layerFromFiles({ a: "b" })];
  const amd = await pushImage(client, `${there}/multi:amd`, { layers, platform: linux("amd64") });
  const arm = await pushImage(client, `${there}/multi:arm`, { layers, platform: linux("arm64") });
  await crane("index", "append", "-m", amd.pinned, "-m", arm.pinned, "-t", `${there}/multi`);

  expect(await readImage(client, `${there}/multi`, linux("arm64"))).toMatchObject({
    digest: (await crane("digest", `${there}/multi`)).trim(),
    config: linux("arm64"),
  });
  await expect(readImage(client, `${there}/multi`, linux("s390x"))).rejects.toThrow("has no image for linux/s390x");
  await pushImage(client, `${here}/copy`, { base: await readImage(client, `${there}/multi`, linux("arm64")) });
  expect(await crane("validate", "--remote", `${here}/copy`)).toContain("PASS");
});
