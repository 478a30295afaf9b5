import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer as createTlsServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { createCertificateAuthority } from "../net/certificates.ts";
import { type Listening, listen } from "../net/listen.ts";
import { messageOf } from "../util/errors.ts";
import { KubeClient } from "./client.ts";

const authority = await createCertificateAuthority("test");
const own = await authority.issueServer(["127.0.0.1"]);
const EXEC = { apiVersion: "client.authentication.k8s.io/v1", interactiveMode: "Never" };
let dir: string;
let server: Listening;
let refused: RegExp | undefined;

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), "identity-test-"));
  refused = undefined;
  server = await listen(
    createTlsServer(own, ({ headers, headersDistinct }, response) =>
      response.writeHead(refused?.test(headers.authorization) ? 401 : 200).end(JSON.stringify(headersDistinct)),
    ),
  );
});
afterEach(async () => {
  await server[Symbol.asyncDispose]();
  await rm(dir, { recursive: true });
});

async function client(user, more = {}) {
  const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "a" } }];
  const cluster = { server: `https://127.0.0.1:${server.port}`, "insecure-skip-tls-verify": true, extensions, ...more };
  const config = {
    "current-context": "a",
    clusters: [{ name: "a", cluster }],
    users: [{ name: "a", user }],
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
  };
  await writeFile(join(dir, "config"), JSON.stringify(config));
  return KubeClient.fromFile(join(dir, "config"));
}

const tokenOf = async (kube) => (await kube.request({ path: "/" })).authorization?.[0];

/** It issues t1, t2 and so on. */
async function plugin(more = "", exec = {}) {
  const script = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >>"$0.log"
echo '{"apiVersion":"client.authentication.k8s.io/v1","status":{"token":"'$PREFIX$(grep -c . "$0.log")'"${more}}}'`;
  await writeFile(join(dir, "plugin"), script, { mode: 0o755 });
  const env = [{ name: "PREFIX", value: "t" }];
  return { exec: { ...EXEC, command: "./plugin", env, ...exec } };
}

test("tokenFile is read beside the kubeconfig, and again when it has changed", async () => {
  using kube = await client({ tokenFile: "token" });
  await expect(tokenOf(kube)).rejects.toThrow("tokenFile");
  for (const token of ["first", "second"]) {
    await writeFile(join(dir, "token"), `${token}\r\n`);
    expect(await tokenOf(kube)).toBe(`Bearer ${token}`);
  }
});

test("a certificate authority that kubectl config view left out is named, and the server is not blamed", async () => {
  const cluster = { "certificate-authority-data": "DATA+OMITTED", "insecure-skip-tls-verify": false };
  await expect(client({}, cluster).then((kube) => kube.request({ path: "/apis" }))).rejects.toThrow("--raw");
});

test("a password, and a token that an auth-provider holds, are sent", async () => {
  using basic = await client({ username: "me", password: "word" });
  expect(await tokenOf(basic)).toBe(`Basic ${btoa("me:word")}`);
  using provided = await client({ "auth-provider": { name: "gcp", config: { "access-token": "held" } } });
  expect(await tokenOf(provided)).toBe("Bearer held");
});

test("a certificate, its key and the authority are read beside the kubeconfig", async () => {
  const { cert, key } = await authority.issueClient("me");
  await using tls = await listen(
    createTlsServer({ ...own, ca: authority.cert, requestCert: true }, ({ socket }, response) =>
      response.end(socket.getPeerCertificate().subject.CN),
    ),
  );
  for (const [name, text] of Object.entries({ ca: authority.cert, cert, key })) await writeFile(join(dir, name), text);
  const [user, server] = [{ "client-certificate": "cert", "client-key": "key" }, `https://127.0.0.1:${tls.port}`];
  using trusting = await client(user, { server, "certificate-authority": "ca", "insecure-skip-tls-verify": false });
  expect(await trusting.requestText({ path: "/" })).toBe("me");
  using wary = await client(user, { server, "insecure-skip-tls-verify": false });
  await expect(wary.requestText({ path: "/" })).rejects.toThrow("cannot reach");
  using careless = await client(user, { server });
  expect(await careless.requestText({ path: "/" })).toBe("me");
});

test("all of an impersonation is sent", async () => {
  using kube = await client({ as: "me", "as-uid": "1", "as-groups": ["a", "b"], "as-user-extra": { "x/y": ["z"] } });
  expect(await kube.request({ path: "/" })).toMatchObject({
    "impersonate-user": ["me"],
    "impersonate-uid": ["1"],
    "impersonate-group": ["a", "b"],
    "impersonate-extra-x%2fy": ["z"],
  });
});

test("a plugin is told of the cluster, and runs once until its token is refused", async () => {
  using kube = await client(await plugin("", { provideClusterInfo: true }));
  const both = () => Promise.all([tokenOf(kube), tokenOf(kube)]);
  expect([...(await both()), await tokenOf(kube)]).toEqual(Array(3).fill("Bearer t1"));
  expect(JSON.parse(await readFile(join(dir, "plugin.log"), "utf8"))).toMatchObject({
    kind: "ExecCredential",
    apiVersion: "client.authentication.k8s.io/v1",
    spec: { interactive: false, cluster: { server: `https://127.0.0.1:${server.port}`, config: { audience: "a" } } },
  });
  refused = /t1/;
  expect(await both()).toEqual(Array(2).fill("Bearer t2"));
  refused = /t/;
  await expect(tokenOf(kube)).rejects.toMatchObject({ status: 401 });
});

test("an expired token is replaced, and a written one needs no plugin", async () => {
  const user = await plugin(',"expirationTimestamp":"2000-01-01T00:00:00Z"');
  using written = await client({ ...user, token: "mine" });
  using kube = await client(user);
  expect([await tokenOf(written), await tokenOf(kube), await tokenOf(kube)]).toEqual(
    ["mine", "t1", "t2"].map((token) => `Bearer ${token}`),
  );
});

test.each([
  [{ command: "./absent", installHint: "Get it" }, "is not installed. Get it"],
  [{ command: "sh", args: ["-c", "echo hush; echo Log in >&2; exit 3"] }, "failed (3): Log in"],
  [{ command: "sh", args: ["-c", "echo hush"] }, "printed no ExecCredential"],
])("the failure of %j is named, without its output", async (exec, words) => {
  using kube = await client({ exec: { ...EXEC, ...exec } });
  const message = await tokenOf(kube).catch(messageOf);
  expect([message.includes(words), message.includes("hush")]).toEqual([true, false]);
});
