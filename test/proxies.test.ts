import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { invoke } from "../src/environments/preflight/probes.ts";
import { despiteRegistry } from "../src/environments/registry-retry.ts";
import { downloadText } from "../src/environments/tools/download.ts";
import { ambientClient } from "../src/kube/ambient.ts";
import { pods } from "../src/kube/core.ts";
import { serverOf, writeKubeconfig } from "../src/kube/kubeconfig.ts";
import { createCertificateAuthority } from "../src/net/certificates.ts";
import { type Listening, listen } from "../src/net/listen.ts";
import { RegistryClient } from "../src/oci/client.ts";
import { digestOf } from "../src/oci/model.ts";
import { createRedactor } from "../src/record/redact.ts";
import { startApiProxy } from "../src/scenario/api/api-proxy/api-proxy.ts";
import { messageOf } from "../src/util/errors.ts";

// far.test exists only for these proxies, which lead every name to the servers below.
const BASIC = `Basic ${btoa("me:hush@1")}`;
let dir: string;
let ca: string;
let servers: Listening[];
let secure: Listening;
let proxy: string;
let socks: string;
let asked: string[];
/** What the proxy answers to the next requests for a tunnel. */
let refusals: number[];

const answer = ({ url, headers }, response) => {
  if (url.endsWith("/moved")) return response.writeHead(302, { location: "http://files.test/file" }).end();
  if (url.includes("watch=true")) return response.end('{"type":"ADDED","object":{}}\n');
  response.end(headers["proxy-authorization"] && !url.startsWith("http:") ? "the login went too far" : "{}");
};
const tunnel = (client) => pipeline(client, connect(secure.port, "127.0.0.1"), client, () => {});

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "proxies-test-"));
  const authority = await createCertificateAuthority("far");
  ca = authority.cert;
  const far = https.createServer(await authority.issueServer(["far.test", "127.0.0.1", "fd00::1"]), answer);
  far.on("upgrade", (_, socket) =>
    socket.end("HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: SPDY/3.1\r\n\r\nattached"),
  );
  const forward = http.createServer((request, response) => {
    asked.push(request.url);
    if (request.headers["proxy-authorization"] === BASIC) answer(request, response);
    else response.writeHead(407).end();
  });
  forward.on("connect", ({ url, headers }, client) => {
    asked.push(url);
    if (headers["proxy-authorization"] !== BASIC) return void client.end("HTTP/1.1 407 Who\r\n\r\n");
    if (refusals.length > 0) return void client.end(`HTTP/1.1 ${refusals.shift()} No\r\n\r\n`);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    tunnel(client);
  });
  const socks5 = createServer(async (client) => {
    await once(client, "data");
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, "data");
    asked.push(request[3] === 3 ? String(request.subarray(5, -2)) : request.subarray(4, 8).join("."));
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(client);
  });
  servers = await Promise.all([far, forward, socks5].map((server) => listen(server)));
  secure = servers[0];
  proxy = `http://me:hush%401@127.0.0.1:${servers[1].port}`;
  socks = `socks5://127.0.0.1:${servers[2].port}`;
});
beforeEach(() => {
  asked = [];
  refusals = [];
});
afterEach(() => void vi.unstubAllEnvs());
afterAll(async () => {
  await Promise.all(servers.map((server) => server[Symbol.asyncDispose]()));
  await rm(dir, { recursive: true });
});

async function cluster(access, env = {}) {
  const KUBECONFIG = join(dir, "kubeconfig");
  await writeKubeconfig(KUBECONFIG, { server: "https://far.test", ca, user: { token: "t" }, ...access });
  return ambientClient({ KUBECONFIG, ...env });
}

test.each([
  ["the variable", () => cluster({}, { https_proxy: proxy }), "far.test:443"],
  ["proxy-url", () => cluster({ proxyUrl: proxy }, { HTTPS_PROXY: socks, NO_PROXY: "*" }), "far.test:443"],
  ["proxy-url, to IPv6", () => cluster({ server: "https://[fd00::1]", proxyUrl: proxy }), "[fd00::1]:443"],
  ["SOCKS", () => cluster({}, { HTTPS_PROXY: socks }), "far.test"],
  ["SOCKS, to an address", () => cluster({ server: `https://127.0.0.1:${secure.port}`, proxyUrl: socks }), "127.0.0.1"],
  [
    "SOCKS, with tls-server-name",
    () => cluster({ server: "https://other.test", tlsServerName: "far.test", proxyUrl: socks }),
    "other.test",
  ],
])("requests, watches and upgrades reach a cluster by %s", async (_how, open, target) => {
  using kube = await open();
  expect([await kube.request({ path: "/a" }), await kube.request({ path: "/b" })]).toEqual([{}, {}]);
  expect((await kube.watch(pods, { resourceVersion: "1", timeoutSeconds: 9 }).next()).value.type).toBe("ADDED");
  expect(asked).toEqual([target]);

  await using between = await startApiProxy(kube);
  const access = between.access({ ...serverOf(kube), user: { token: "" } });
  expect(access.proxyUrl).toBeUndefined();
  const headers = { connection: "Upgrade", upgrade: "SPDY/3.1" };
  const attach = https.request(`${access.server}/api/v1/namespaces/a/pods/b/attach`, { ca: access.ca, headers });
  const [, socket, head] = await once(attach.end(), "upgrade");
  expect(`${head}${await text(socket)}`).toBe("attached");
  expect(asked).toEqual([target, target]);
});

test("a certificate for another name is refused behind either proxy", async () => {
  for (const proxyUrl of [proxy, socks]) {
    using kube = await cluster({ server: "https://other.test", proxyUrl });
    expect(await kube.request({ path: "/" }).catch(messageOf)).toContain("is not in the cert's altnames");
  }
});

test("a subject's kubeconfig keeps proxy-url", async () => {
  using kube = await cluster({ proxyUrl: proxy });
  using subject = await cluster(serverOf(kube));
  expect(await subject.request({ path: "/" })).toEqual({});
});

test("a registry, a download with its redirect and a function are reached through the proxy", async () => {
  using client = new RegistryClient({ ca, env: { HTTPS_PROXY: proxy } });
  expect(await client.getManifest({ host: "far.test", repository: "a" })).toMatchObject({ digest: digestOf("{}") });
  expect(new Set(asked.splice(0))).toEqual(new Set(["far.test:443"]));

  expect(await downloadText("http://far.test/moved", { env: { http_proxy: proxy } })).toBe("{}");
  vi.stubEnv("HTTP_PROXY", proxy).stubEnv("NO_PROXY", "none");
  expect(await invoke(new URL("http://f.far.test"), undefined, new AbortController().signal)).toBe("{}");
  expect(asked).toEqual(["http://far.test/moved", "http://files.test/file", "http://f.far.test/"]);
});

test("loopback is reached directly", async () => {
  const env = { HTTPS_PROXY: proxy, HTTP_PROXY: proxy };
  using kube = await cluster({ server: `https://127.0.0.1:${secure.port}` }, env);
  using client = new RegistryClient({ ca, env });
  await kube.request({ path: "/" });
  await client.getManifest({ host: `127.0.0.1:${secure.port}`, repository: "a" });
  expect(asked).toEqual([]);
});

test("a refusal names the proxy and not its login", async () => {
  const env = { HTTPS_PROXY: proxy.replace("%401", "") };
  using kube = await cluster({}, env);
  const failures = [
    kube.request({ path: "/" }),
    new RegistryClient({ env }).getManifest({ host: "far.test", repository: "a" }),
    downloadText("https://far.test/file", { env }),
  ];
  for (const message of await Promise.all(failures.map((failure) => failure.catch(messageOf)))) {
    expect(message).toMatch(/through the proxy 127\.0\.0\.1:\d+.*407/);
    expect(message).not.toContain("hush");
  }
});

test("set-up asks again for a tunnel after a 503, and not after a 403", async () => {
  const env = { HTTPS_PROXY: proxy };
  using client = new RegistryClient({ ca, env });
  const pull = () => client.getManifest({ host: "far.test", repository: "a" });
  const steps = [
    () => downloadText("https://far.test/file", { env }),
    () => despiteRegistry(pull, new AbortController().signal),
  ];
  for (const step of steps) {
    refusals = [503, 403];
    expect(await step().catch(messageOf)).toMatch(/through the proxy [\d.:]+( failed)?: the proxy answered 403$/);
    expect(asked.splice(0)).toHaveLength(2);
  }
});

test("reports lose the login, however a subject prints it", () => {
  vi.stubEnv("https_proxy", proxy);
  expect(createRedactor([])(`${proxy} ${BASIC}`)).toMatch(/^http:\/\/\[redacted\]@[\d.:]+ Basic \[redacted\]$/);
});
