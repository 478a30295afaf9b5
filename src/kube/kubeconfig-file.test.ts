// The real kubectl and our client are given the same files, and must send the same request or both send none.
import { mkdirSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { delimiter, join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { packedRoot } from "../../test/support/packed.ts";
import { ensureTools } from "../environments/tools/index.ts";
import { createCertificateAuthority } from "../net/certificates.ts";
import { listen } from "../net/listen.ts";
import { runProcess } from "../process/group.ts";
import { messageOf } from "../util/errors.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { ambientClient, contextNamespace } from "./ambient.ts";

const authority = await createCertificateAuthority("test");
const [own, me] = [await authority.issueServer(["127.0.0.1", "api.test"]), await authority.issueClient("me")];
let seen = [];
function answer({ url, headersDistinct, socket }, response) {
  const headers = Object.entries(headersDistinct).filter(([name]) => /^(authorization|impersonate-)/.test(name));
  const client = socket.getPeerCertificate?.().subject?.CN;
  seen.push({ port: socket.localPort, path: url.split("?")[0], client, ...Object.fromEntries(headers) });
  response.setHeader("content-type", "application/json");
  response.end('{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"items":[]}');
}
const plain = await listen(createServer(answer));
const tls = await listen(
  createTlsServer({ ...own, ca: authority.cert, requestCert: true, rejectUnauthorized: false }, answer),
);
const [HTTP, HTTPS] = [`http://127.0.0.1:${plain.port}`, `https://127.0.0.1:${tls.port}`];
let kubectl: string;
beforeAll(async () => {
  ({ kubectl } = await ensureTools(["kubectl"], { env: process.env }));
});
afterAll(() => Promise.all([plain, tls].map((server) => server[Symbol.asyncDispose]())));

const V1 = "client.authentication.k8s.io/v1";
const credential = (token) => `echo '{"apiVersion":"'"$1"'","kind":"ExecCredential","status":{"token":"${token}"}}'`;
const exec = (more) => ({ exec: { apiVersion: `${V1}beta1`, command: "./plugin", args: [`${V1}beta1`], ...more } });
const trusted = { server: HTTPS, "certificate-authority-data": btoa(authority.cert) };

const CLUSTERS = [
  trusted,
  { server: `${HTTPS}/k8s/clusters/c-1/`, "certificate-authority": "ca" },
  { server: `${HTTPS}/prefix?a=b#c`, "insecure-skip-tls-verify": true, "certificate-authority": null },
  { ...trusted, server: `HTTPS://127.0.0.1:${tls.port}/`, "tls-server-name": "api.test", extensions: null },
  { server: HTTP },
  { ...trusted, server: `127.0.0.1:${plain.port}`, "insecure-skip-tls-verify": true },
  { server: `localhost:${plain.port}/` },
  { ...trusted, "tls-server-name": "other.test" },
  { ...trusted, "insecure-skip-tls-verify": true },
  { ...trusted, "certificate-authority": "ca" },
  { server: HTTP, "certificate-authority": "absent" },
  { server: HTTPS, "certificate-authority-data": "DATA+OMITTED" },
  { server: HTTPS },
  { Server: HTTP },
  { server: "" },
  null,
];
const USERS = [
  { token: "written" },
  { tokenFile: "token" },
  { token: "written", tokenFile: "./token" },
  { token: "written", tokenFile: "absent" },
  { token: "written", tokenFile: "empty" },
  { username: "me", password: "word" },
  { username: "me", token: "", exec: null, "auth-provider": null },
  { "client-certificate": "cert", "client-key-data": btoa(me.key) },
  { "client-certificate-data": btoa(me.cert), "client-key": "key", token: "written" },
  { token: "written", "client-key": "absent", "token-file": "token" },
  { token: "written", as: "you", "as-uid": "1", "as-groups": ["a", "b"], "as-user-extra": { "x/y": ["z"] } },
  exec({ env: null }),
  exec({ env: [{ name: "SUFFIX", value: "-set" }], provideClusterInfo: true }),
  exec({ apiVersion: V1, args: [V1], interactiveMode: "Never" }),
  { ...exec({ command: "absent" }), token: "written" },
  exec({ apiVersion: V1, args: [V1] }),
  exec({ args: [V1] }),
  exec({ interactiveMode: "Always" }),
  exec({ apiVersion: `${V1}alpha1`, args: [`${V1}alpha1`] }),
  exec({ command: null }),
  { tokenFile: "empty" },
  { tokenFile: "absent" },
  { token: "written", username: "me" },
  { token: "written", "as-groups": ["a"] },
  { "client-certificate": "cert" },
  null,
  { "auth-provider": { name: "made-up" } },
];
const configWith = (cluster, user, more = {}) => ({
  "current-context": "a",
  clusters: [{ name: "a", cluster }],
  users: [{ name: "a", user }],
  contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
  ...more,
});

/** Each file has a directory of its own, whose token and plugin tell which it is. Undefined is a missing file. */
async function envWith(texts) {
  const files = texts.flatMap((text, at) => {
    const plugin = `#!/bin/sh\n${credential(`plugin-${at}'"$SUFFIX"'`)}`;
    const beside = { ca: authority.cert, ...me, token: `file-${at}\r\n`, empty: "\n", plugin };
    return Object.entries({ ...beside, ...(text !== undefined && { config: text }) }).map(([name, content]) => [
      `${at}/${name}`,
      content,
    ]);
  });
  const dir = await scratchDir(Object.fromEntries(files));
  for (const at of texts.keys()) await chmod(join(dir, `${at}/plugin`), 0o755);
  const KUBECONFIG = texts.map((_, at) => join(dir, `${at}/config`)).join(delimiter);
  // For want of a server kubectl turns to this one, or else to whatever listens on localhost:8080.
  return { KUBECONFIG, HOME: dir, PATH: process.env.PATH, KUBERNETES_MASTER: `${HTTP}/unasked` };
}

/** Resolves with whether a request was sent. */
async function expectSameAsKubectl(texts) {
  const env = await envWith(texts);
  seen = [];
  const { stdout, stderr } = await runProcess(kubectl, ["create", "configmap", "a", "--validate=false"], {
    env,
    input: "",
  });
  const theirs = seen.filter(({ path }) => !path.startsWith("/unasked"));
  seen = [];
  let failure = "";
  try {
    using kube = ambientClient(env);
    await kube.request({ path: `/api/v1/namespaces/${contextNamespace(kube) ?? "default"}/configmaps` });
  } catch (error) {
    failure = messageOf(error);
  }
  expect(failure).not.toMatch(/written|undefined|Cannot read prop/);
  // Where kubectl asks for a user name, we go on without one.
  if (stdout.includes("Please enter Username"))
    expect(seen.filter((one) => one.authorization || one.client)).toEqual([]);
  else
    expect(seen, `${texts.map((text) => JSON.stringify(text))}\nkubectl: ${stderr}\nours: ${failure}`).toEqual(theirs);
  return theirs.length > 0;
}

test("each form of a cluster and of a user is taken as kubectl takes it", async () => {
  const configs = [
    ...CLUSTERS.map((cluster) => configWith(cluster, USERS[10])),
    ...USERS.map((user) => configWith(trusted, user)),
  ];
  const sent = [];
  for (const config of configs) sent.push(await expectSameAsKubectl([config]));
  expect(sent.filter(Boolean)).toHaveLength(7 + 15);
});

test("lists of files, with entries that are stale, repeated or mistyped, are taken as kubectl takes them", async () => {
  const mostly = (usual, ...rare) => fc.oneof({ weight: 40, arbitrary: usual }, fc.constantFrom(...rare));
  const name = fc.constantFrom("a", "b");
  const context = fc.record({
    cluster: mostly(name, "", "gone"),
    user: mostly(name, null, "gone"),
    namespace: mostly(fc.constantFrom("team", "", null), 7),
  });
  const list = (kind, body, stale) =>
    fc
      .tuple(
        mostly(fc.shuffledSubarray(["a", "b"], { minLength: 2 }), [], ["b"], ["a", "a"]),
        fc.array(body, { minLength: 2, maxLength: 2 }),
        fc.constantFrom([], [null], [{ name: "old" }], ...stale.map((one) => [{ name: "old", [kind]: one }])),
      )
      .map(([names, bodies, unused]) => [...unused, ...names.map((one, at) => ({ name: one, [kind]: bodies[at] }))]);
  const config = fc.record({
    apiVersion: mostly(fc.constantFrom("v1", undefined), "v2"),
    kind: fc.constantFrom("Config", undefined),
    preferences: fc.constantFrom({}, null),
    "current-context": mostly(name, "", null, "gone"),
    clusters: list("cluster", mostly(fc.constantFrom(...CLUSTERS.slice(0, 7)), ...CLUSTERS), CLUSTERS.slice(7)),
    users: list("user", mostly(fc.constantFrom(...USERS.slice(0, 15)), ...USERS), USERS.slice(15)),
    contexts: list("context", context, [{ cluster: "" }, null]),
  });
  const save = fc.constantFrom(
    (value) => JSON.stringify(value, null, "\t"),
    (value) => stringify(value),
    (value) => `\uFEFF${stringify(value).replaceAll("\n", "\r\n")}`,
    (value) => `%YAML 1.1\n---\n${stringify(value)}---\ncurrent-context: gone\n`,
    (value) => `current-context: gone\n${stringify(value).replaceAll(": true", ": yes")}`,
  );
  const text = fc.tuple(config, save).map(([value, write]) => write(value));
  const other = fc.constantFrom(undefined, "", "# none\n", "current-context: b\n", "clusters:\nusers: []\n");
  const files = fc.array(fc.oneof({ weight: 3, arbitrary: text }, other), { minLength: 1, maxLength: 3 });
  let sent = 0;
  const property = fc.asyncProperty(files, async (texts) => {
    if (await expectSameAsKubectl(texts)) sent++;
  });
  await fc.assert(property, { seed: 4081, numRuns: 40, endOnFailure: true });
  expect(sent).toBeGreaterThan(10);
});

test.each([
  ["func-conformance", ["secret", "audit"]],
  ["func-ref", ["list"]],
])("%s shows what a plugin says while the plugin waits", async (name, args) => {
  const script = `echo 'Enter ABCD' >&2; until [ -d "$HOME/entered" -o ! -d "$HOME" ]; do sleep 0.05; done; ${credential("device")}`;
  const login = await envWith([configWith(trusted, exec({ command: "sh", args: ["-c", script, "sh", `${V1}beta1`] }))]);
  const program = join(await packedRoot(process.env), "bin", `${name}.js`);
  seen = [];
  const { code } = await runProcess(process.execPath, [program, ...args], {
    env: login,
    onOutput: (text) => text.includes("ABCD") && mkdirSync(join(login.HOME, "entered")),
  });
  expect([code, seen[0].authorization]).toEqual([0, ["Bearer device"]]);
});
