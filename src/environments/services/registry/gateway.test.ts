import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startCraneRegistry } from "../../../../test/support/crane.ts";
import { listen } from "../../../net/listen.ts";
import { RegistryClient, type RegistryClientOptions } from "../../../oci/client.ts";
import { pushImage, readImage } from "../../../oci/images.ts";
import { layerFromFiles } from "../../../oci/layers.ts";
import { runProcess } from "../../../process/group.ts";
import type { Account, Project, ProjectOptions, RegistryRequest } from "../../services.ts";
import { ensureTools } from "../../tools/index.ts";
import { RemoteBackend } from "./backend.ts";
import { type RegistryGateway, startRegistryGateway } from "./gateway.ts";
import { Store } from "./store.ts";

const log: RegistryRequest[] = [];
let dir: string;
let binary: string;
let gateway: RegistryGateway;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "registry-gateway-"));
  ({ crane: binary } = await ensureTools(["crane"], { env: process.env }));
  const backend = await Store.open(join(dir, "blobs"));
  gateway = await startRegistryGateway({ backend, observe: (request) => log.push(request) });
});

afterAll(async () => {
  await gateway?.[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
});

const as = (account?: Account, options: RegistryClientOptions = {}) =>
  new RegistryClient({ credentials: () => account, ...options });

/** A project that holds one image, pushed off the record. */
async function project(options: Partial<ProjectOptions> = {}) {
  const name = `p${randomBytes(4).toString("hex")}`;
  const made = await gateway.createProject({ name, scope: `scope-${name}`, ...options });
  const layer = await layerFromFiles({ data: randomBytes(200_000) });
  const image = `${made.prefix}/app:1`;
  await pushImage(as(made.unrecorded, { ca: made.ca }), image, { layers: [layer] });
  return { ...made, name, layer, image, seen: () => log.filter(({ scope }) => scope === `scope-${name}`) };
}

async function crane({ host, ca }: Project, auth: object, ...args: string[]) {
  const home = await mkdtemp(join(dir, "home-"));
  await writeFile(join(home, "config.json"), JSON.stringify({ auths: { [host]: auth } }));
  return runProcess(binary, [...args, ...(ca ? ["--insecure"] : [])], { env: { HOME: home, DOCKER_CONFIG: home } });
}

describe.each<ProjectOptions["ownHost"]>([
  undefined,
  { challenge: "bearer" },
  { challenge: "bearer", tls: true, redirectBlobs: true },
  { challenge: "basic", redirectBlobs: true },
])("on the host %j", (ownHost) => {
  test("crane pushes and pulls with an account, and the log names it", async () => {
    const own = await project({ ownHost });
    expect(own.seen().filter(({ username }) => username)).toEqual([]);

    expect(await crane(own, own.account, "copy", own.image, `${own.prefix}/copy:1`)).toMatchObject({ code: 0 });
    expect((await crane(own, own.account, "validate", "--remote", `${own.prefix}/copy:1`)).stdout).toContain("PASS");

    const push = { action: "push", target: "manifest", reference: "1", status: 201, auth: "accepted" };
    expect(own.seen()).toContainEqual(expect.objectContaining({ ...push, username: own.account.username }));
    expect(JSON.stringify(log)).not.toContain(own.account.password);
  });

  test("anonymous, wrong, revoked and pull-only callers are refused", async () => {
    const own = await project({ ownHost });
    const { ca, image } = own;
    const reader = await gateway.addAccount(own.name, "pull");
    const client = as(reader, { ca });
    const wrong = { ...own.account, password: "wrong" };

    await expect(readImage(as(undefined, { ca }), image)).rejects.toMatchObject({ kind: "authorization", status: 401 });
    await expect(readImage(as(wrong, { ca }), image)).rejects.toMatchObject({ status: 401 });
    expect(own.seen().at(-1)).toMatchObject({ username: wrong.username, auth: "refused" });
    expect((await crane(own, wrong, "manifest", image)).stderr).toContain("UNAUTHORIZED");

    await readImage(client, image);
    await expect(pushImage(client, image, {})).rejects.toMatchObject({ status: 403 });
    await gateway.revokeAccount(own.name, reader.username);
    await expect(readImage(client, image)).rejects.toMatchObject({ status: 401 });
  });
});

test("an identity token is exchanged for a bearer token", async () => {
  const own = await project({ ownHost: { challenge: "bearer" } });
  const identityToken = own.account.password;

  await readImage(new RegistryClient({ credentials: () => ({ identityToken }) }), own.image);
  expect(own.seen().at(-1)).toMatchObject({ username: own.account.username, auth: "accepted" });
  expect(await crane(own, { identitytoken: identityToken }, "manifest", own.image)).toMatchObject({ code: 0 });
});

test("the host that blobs are redirected to records what it is shown", async () => {
  const own = await project({ ownHost: { redirectBlobs: true } });
  await readImage(as(own.account), own.image);
  const redirected = own.seen().at(-1);
  expect(redirected).toMatchObject({ action: "redirected", auth: "anonymous", status: 200 });
  expect(redirected?.host).not.toBe(own.host);

  const headers = { authorization: `Basic ${btoa(`${own.account.username}:${own.account.password}`)}` };
  await fetch(`http://${redirected?.host}/v2/${own.name}/app/blobs/${own.layer.digest}`, { headers });
  expect(own.seen().at(-1)).toMatchObject({ action: "redirected", username: own.account.username, status: 403 });
});

test("a project cannot read, write or mount what is another's", async () => {
  const [mine, theirs] = [await project(), await project()];
  const client = as(mine.account);

  await expect(readImage(client, theirs.image)).rejects.toMatchObject({ status: 403 });
  await expect(pushImage(client, theirs.image, {})).rejects.toMatchObject({ status: 403 });
  expect(theirs.seen().at(-1)).toMatchObject({ username: mine.account.username, auth: "refused" });

  const here = { host: mine.host, repository: `${mine.name}/app` };
  await expect(client.openBlob(here, theirs.layer)).rejects.toMatchObject({ status: 404 });
  const open = vi.fn(theirs.layer.open);
  await client.putBlob(here, { ...theirs.layer, open, origin: { ...here, repository: `${theirs.name}/app` } });
  expect(open).toHaveBeenCalledOnce();
});

test("a public project is pulled and mounted by anyone, but not with a wrong password", async () => {
  const [system, mine] = [await project({ anonymousPull: true }), await project()];

  await readImage(as(), system.image);
  await expect(pushImage(as(), system.image, {})).rejects.toMatchObject({ status: 401 });
  await expect(readImage(as({ username: "secret-name", password: "x" }), system.image)).rejects.toThrow("401");
  expect(system.seen().at(-1)).toMatchObject({ username: "unknown", auth: "refused" });

  await pushImage(as(mine.account), `${mine.prefix}/copy`, { base: await readImage(as(mine.account), system.image) });
  const uploads = mine.seen().filter(({ method, target }) => method === "PUT" && target === "blob");
  expect(uploads, "only the new configuration").toHaveLength(1);
  expect((await crane(mine, mine.account, "validate", "--remote", `${mine.prefix}/copy`)).stdout).toContain("PASS");
});

test("what is missing or removed is a 404 only to those who log in", async () => {
  const own = await project();
  await expect(readImage(as(own.account), `${own.prefix}/app:2`)).rejects.toThrow("MANIFEST_UNKNOWN");
  await gateway.removeProject(own.name);
  await expect(readImage(as(own.account), own.image)).rejects.toThrow("NAME_UNKNOWN");
  await expect(readImage(as(), own.image)).rejects.toMatchObject({ status: 401 });
  await expect(gateway.setFaults(own.name, [])).rejects.toThrow("no project named");
});

test.each([
  ["knative/1a2b3c (serving) go-containerregistry/v0.20.3", "resolver"],
  ["containerd/v2.1.3", "runtime"],
  ["crane/0.21.6", "other"],
])("%s is recorded as %s", async (userAgent, client) => {
  const own = await project();
  await readImage(as(own.account, { userAgent }), own.image);
  expect(own.seen().at(-1)).toMatchObject({ client });
});

describe("faults", () => {
  test("a status affects the matching requests, so many times, and never the harness", async () => {
    const own = await project();
    const effect = { kind: "status", status: 429, message: "slow down" } as const;
    await gateway.setFaults(own.name, [{ match: { target: "manifest" }, times: 1, effect }]);

    await readImage(as(own.unrecorded), own.image);
    await expect(readImage(as(), own.image)).rejects.toMatchObject({ status: 401 });
    await expect(readImage(as(own.account), own.image)).rejects.toThrow("TOOMANYREQUESTS: slow down");
    await readImage(as(own.account), own.image);
  });

  test("a cut download fails, and a cut upload leaves nothing behind", async () => {
    const own = await project();
    const client = as(own.account);
    const { layers, reference } = await readImage(client, own.image);
    await gateway.setFaults(own.name, [
      { match: { method: "GET" }, effect: { kind: "cut" } },
      { match: { method: "PUT" }, effect: { kind: "cut" } },
    ]);

    await expect(buffer(await client.openBlob(reference, layers[0] ?? own.layer))).rejects.toThrow("connection failed");
    const layer = await layerFromFiles({ more: randomBytes(200_000) });
    await expect(client.putBlob(reference, layer)).rejects.toMatchObject({ kind: "connection" });
    await expect(as(own.unrecorded).openBlob(reference, layer)).rejects.toMatchObject({ status: 404 });
  });

  test("a held request goes on when the faults are replaced, unless its client has gone", async () => {
    const own = await project();
    const held = () => own.seen().filter(({ fault }) => fault === "hold");
    await gateway.setFaults(own.name, [{ match: { target: "manifest" }, effect: { kind: "hold" } }]);

    const impatient = as(own.account, { idleTimeoutMs: 500 });
    await expect(pushImage(impatient, `${own.prefix}/app:gone`, {})).rejects.toMatchObject({ kind: "timeout" });
    const pushed = pushImage(as(own.account), `${own.prefix}/app:kept`, {});
    await vi.waitUntil(() => held().some(({ reference }) => reference === "kept"), 30_000);
    await gateway.setFaults(own.name, []);
    await pushed;

    expect(held().filter(({ reference }) => reference === "kept")).toMatchObject([{ status: 0 }, { status: 201 }]);
    await expect(readImage(as(own.account), `${own.prefix}/app:gone`)).rejects.toMatchObject({ status: 404 });
  });

  test("a delayed request is answered, and a redirected one arrives without credentials", async () => {
    const [own, other] = [await project(), await project({ ownHost: {} })];
    await gateway.setFaults(own.name, [{ effect: { kind: "delay", ms: 10 } }]);
    await readImage(as(own.account), own.image);
    expect(own.seen().at(-1)).toMatchObject({ fault: "delay", status: 200 });

    await gateway.setFaults(own.name, [{ effect: { kind: "redirect", origin: `http://${other.host}` } }]);
    await expect(readImage(as(own.account), own.image)).rejects.toMatchObject({ host: other.host, status: 401 });
    expect(other.seen().at(-1)).toMatchObject({ repository: `${own.name}/app`, auth: "anonymous" });
  });
});

test("crane uploads a layer, lists tags and deletes one", async () => {
  const own = await project();
  const archive = join(dir, "layer.tgz");
  await writeFile(archive, await buffer(await (await layerFromFiles({ new: randomBytes(200_000) })).open()));
  const run = async (...args) => (await crane(own, own.account, ...args)).stdout;
  await run("append", "-f", archive, "-t", `${own.prefix}/app:2`);
  expect(await run("validate", "--remote", `${own.prefix}/app:2`)).toContain("PASS");
  expect(await run("ls", `${own.prefix}/app`)).toBe("1\n2\n");
  await run("delete", own.image);
  expect(await run("ls", `${own.prefix}/app`)).toBe("2\n");
});

test("content that does not match its digest is refused", async () => {
  const { host, name, account, layer } = await project();
  const headers = { authorization: `Basic ${btoa(`${account.username}:${account.password}`)}` };
  for (const [method, path] of [
    ["POST", `blobs/uploads/?digest=${layer.digest}`],
    ["PUT", `manifests/${layer.digest}`],
  ]) {
    const answer = await fetch(`http://${host}/v2/${name}/app/${path}`, { method, headers, body: "{}" });
    expect([answer.status, await answer.text()]).toEqual([400, expect.stringContaining("DIGEST_INVALID")]);
  }
});

test("a registry elsewhere can be the backend", async () => {
  await using remote = await startCraneRegistry(binary, join(dir, "remote"));
  using backend = new RemoteBackend(remote.url);
  await using front = await startRegistryGateway({ backend, observe: () => {} });
  const { prefix, account } = await front.createProject({ name: "a", scope: "a" });
  await pushImage(as(account), `${prefix}/app`, { layers: [await layerFromFiles({ a: "b" })] });
  expect((await readImage(as(account), `${prefix}/app`)).layers).toHaveLength(1);
});

test("a backend that fails is a recorded 502", async () => {
  await using broken = await listen(createServer((socket) => socket.destroy()));
  const seen: RegistryRequest[] = [];
  using backend = new RemoteBackend(new URL(`http://127.0.0.1:${broken.port}`));
  await using front = await startRegistryGateway({ backend, observe: (request) => seen.push(request) });
  const { prefix, account } = await front.createProject({ name: "a", scope: "a" });

  await expect(pushImage(as(account), `${prefix}/app`, {})).rejects.toMatchObject({ status: 502 });
  expect(seen.at(-1)).toMatchObject({ status: 502 });
});

test("a registry that cannot start says why", async () => {
  await expect(startCraneRegistry(join(dir, "absent"), dir)).rejects.toThrow(/absent\) exited with 127/);
});
