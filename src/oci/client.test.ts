import { lookup } from "node:dns";
import http, { type RequestListener } from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { createCertificateAuthority, type KeyPair } from "../net/certificates.ts";
import { listen } from "../net/listen.ts";
import { RegistryClient } from "./client.ts";
import { connectionError } from "./errors.ts";
import { readImage } from "./images.ts";
import { blobOf, digestOf } from "./model.ts";

vi.mock("node:dns", { spy: true });

// Registries that misbehave. Those that behave are real ones, in images.test.ts and the gateway's tests.
const blob = blobOf("application/octet-stream", Buffer.from("content"));
const credentials = () => ({ username: "user", password: "password" });

async function registry(handle: RequestListener, { tls, challenge }: { tls?: KeyPair; challenge?: string } = {}) {
  const presented: (string | undefined)[] = [];
  let connections = 0;
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on("connection", () => connections++);
  server.on("request", (request, response) => {
    presented.push(request.headers.authorization);
    if (request.url !== "/v2/") return handle(request, response);
    response.writeHead(401, { "www-authenticate": challenge ?? 'Basic realm="r"' }).end();
  });
  const listening = await listen(server);
  onTestFinished(() => listening[Symbol.asyncDispose]() as Promise<void>);
  return { host: `localhost:${listening.port}`, repository: "app", presented, connections: () => connections };
}

test.for(["127.0.0.1", "127.0.0.2"])("localhost is reached by name when it stands for %s", async (address, context) => {
  const hosts: unknown[] = [];
  const server = http.createServer(({ headers }, response) => {
    hosts.push(headers.host);
    response.end("{}");
  });
  // macOS has only the first of these addresses.
  await using listening = await listen(server, address).catch(() => context.skip());
  vi.mocked(lookup).mockImplementation((_name, _options, done) => done(null, [{ address, family: 4 }]));
  onTestFinished(() => void vi.mocked(lookup).mockReset());
  using client = new RegistryClient();
  const host = `localhost:${listening.port}`;
  await client.getManifest({ host, repository: "app" });
  expect(hosts).toEqual([host, host]);
});

test("credentials follow neither a redirect nor an upload location to another host, even if it asks", async () => {
  const other = await registry((_, response) =>
    response.writeHead(401, { "www-authenticate": `Bearer realm="http://${other.host}/token"` }).end(),
  );
  const own = await registry(({ method }, response) => {
    const status = { HEAD: 404, POST: 202 }[method ?? ""] ?? 307;
    response.writeHead(status, { location: `http://${other.host}/elsewhere` }).end();
  });
  const client = new RegistryClient({ credentials });

  await expect(client.openBlob(own, blob)).rejects.toMatchObject({ host: other.host, status: 401 });
  await expect(client.putBlob(own, blob)).rejects.toMatchObject({ host: other.host, status: 401 });
  expect(own.presented.at(-1)).toMatch(/^Basic /);
  expect(other.presented).toEqual([undefined, undefined]);
});

test("content that does not match its digest is refused", async () => {
  const own = await registry((_, response) => response.end("CONTENT"));
  const client = new RegistryClient();
  await expect(buffer(await client.openBlob(own, blob))).rejects.toThrow("does not match that digest");
  await expect(client.getManifest({ ...own, digest: blob.digest })).rejects.toThrow("does not match that digest");
});

test.each([
  "<html>",
  "null",
  '{"manifests":[null]}',
  JSON.stringify({ config: { digest: "sha256:../../x", size: 1 }, layers: [] }),
])("the manifest %s is not taken for an image", async (body) => {
  const own = await registry((_, response) => response.end(body));
  await expect(readImage(new RegistryClient(), own)).rejects.toThrow("is not a container image");
});

test("a manifest of more than 8 MiB is refused", async () => {
  const own = await registry((_, response) => response.end(Buffer.alloc(9 << 20)));
  await expect(new RegistryClient().getManifest(own)).rejects.toThrow("exceeds 8 MiB");
});

test("a private certificate needs its authority, or the host to be declared insecure", async () => {
  const authority = await createCertificateAuthority("test");
  const own = await registry((_, response) => response.end("{}"), { tls: await authority.issueServer(["localhost"]) });

  const distrusted = new RegistryClient({ credentials, insecure: (host) => host === "another" }).getManifest(own);
  await expect(distrusted).rejects.toThrow(`registry ${own.host}: its TLS certificate is not trusted`);
  expect(own.presented).toEqual([]);
  for (const options of [{ ca: authority.cert }, { insecure: true }]) {
    expect(await new RegistryClient(options).getManifest(own)).toMatchObject({ digest: digestOf("{}") });
  }
});

test("a registry on HTTPS cannot send credentials to a token service on plain HTTP", async () => {
  const authority = await createCertificateAuthority("test");
  const plain = await registry((_, response) => response.end('{"token":"t"}'));
  const challenge = `Bearer realm="http://${plain.host}/token"`;
  const own = await registry(() => {}, { tls: await authority.issueServer(["localhost"]), challenge });

  await expect(new RegistryClient({ credentials, ca: authority.cert }).getManifest(own)).rejects.toThrow("not HTTPS");
  expect(plain.presented).toEqual([]);
});

test.runIf(process.platform === "linux")("a host that is not local gets plain HTTP only if insecure", async () => {
  await using server = await listen(
    http.createServer((_, response) => response.end("{}")),
    "127.0.0.2",
  );
  const own = { host: `127.0.0.2:${server.port}`, repository: "app" };
  await expect(new RegistryClient().getManifest(own)).rejects.toMatchObject({ kind: "tls" });
  expect(await new RegistryClient({ insecure: true }).getManifest(own)).toMatchObject({ digest: digestOf("{}") });
});

test("an expired token is replaced", async () => {
  let issued = 0;
  const tokens = await registry((_, response) => response.end(JSON.stringify({ access_token: `t${++issued}` })));
  const challenge = `Basic realm="other", Bearer service=s,realm="http://${tokens.host}/token"`;
  const own = await registry(
    ({ headers }, response) =>
      response.writeHead(headers.authorization === "Bearer t2" ? 200 : 401, { "www-authenticate": challenge }).end(),
    { challenge },
  );
  await new RegistryClient({ credentials }).getManifest(own);
  expect(own.presented).toEqual([undefined, "Bearer t1", "Bearer t2"]);
});

test("silence before or within an answer ends in a timeout, and an abort in its reason", async () => {
  const own = await registry(({ url }, response) => url?.includes("blobs") && response.write("con"));
  const client = new RegistryClient({ idleTimeoutMs: 1_000 });
  await expect(client.getManifest(own)).rejects.toMatchObject({ kind: "timeout" });
  await expect(client.openBlob(own, blob).then(buffer)).rejects.toMatchObject({ kind: "timeout" });

  const controller = new AbortController();
  const stream = await new RegistryClient({ signal: controller.signal }).openBlob(own, blob);
  controller.abort(new Error("enough"));
  await expect(buffer(stream)).rejects.toThrow(/^enough$/);
});

test("requests share a connection", async () => {
  const own = await registry((_, response) => response.end("{}"));
  using client = new RegistryClient();
  for (let count = 0; count < 10; count++) await client.getManifest(own);
  expect(own.connections()).toBeLessThanOrEqual(2);
});

test("a name that does not resolve is reported as such", () => {
  const failure = Object.assign(new Error("getaddrinfo"), { code: "ENOTFOUND" });
  expect(connectionError("r.example", failure).message).toBe("registry r.example: DNS lookup failed (ENOTFOUND)");
});
