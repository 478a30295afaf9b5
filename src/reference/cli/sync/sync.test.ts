import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type ControlPlane, startControlPlane } from "../../../environments/embedded/control-plane/control-plane.ts";
import { KubeClient } from "../../../kube/client.ts";
import {
  customResourceDefinitions,
  namespaces,
  type SchemaNode,
  secrets,
  secretText,
  serviceAccounts,
} from "../../../kube/core.ts";
import { watchUntil } from "../../../kube/informer.ts";
import { serviceAccountAccess, writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { applyManifests } from "../../../kube/manifests.ts";
import { scratchDir } from "../../../util/scratch-dir.ts";
import { FUNCTION_CRD, functions } from "../../api/function.ts";
import { parseFuncYaml } from "../../func-yaml/index.ts";
import { syncFunction } from "./sync.ts";

const url = "https://git.test/hello.git";
const login = { kind: "password", username: "me", password: "new" } as const;
const authSecretRef = { name: "hello-registry-auth" };
const text = { type: "string" };
const object = (properties: Record<string, SchemaNode>, required?: string[]) => ({
  type: "object",
  properties,
  required,
});
const secretRef = { authSecretRef: object({ name: text }) };

const schemas = {
  source: {
    source: object({ repositoryUrl: text, reference: text, ...secretRef }),
    registry: object({ path: text, insecure: { type: "boolean" }, ...secretRef }, ["path"]),
  },
  branch: { repository: object({ url: text, branch: text, path: text, ...secretRef }), registry: object(secretRef) },
  revision: { repository: object({ url: text, revision: text, dir: text, ...secretRef }), registry: object(secretRef) },
};

let plane: ControlPlane;
let count = 0;
beforeAll(async () => {
  plane = await startControlPlane({ env: process.env, controllerManager: false });
});
afterAll(() => plane[Symbol.asyncDispose]());

async function install(schema: keyof typeof schemas, signal: AbortSignal) {
  const metadata = { name: FUNCTION_CRD };
  await plane.kube.delete(customResourceDefinitions, metadata);
  await watchUntil(plane.kube, customResourceDefinitions, metadata, (crd) => !crd || undefined, signal);
  const openAPIV3Schema = object({ spec: object(schemas[schema]) });
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema } }];
  const spec = {
    group: "functions.dev",
    scope: "Namespaced",
    names: { kind: "Function", plural: "functions" },
    versions,
  };
  await applyManifests(plane.kube, [{ ...customResourceDefinitions, plural: undefined, metadata, spec }], signal);
}

async function newNamespace() {
  return (await plane.kube.create(namespaces, { metadata: { name: `sync-${++count}` } })).metadata.name;
}

/** Resolves with what the CLI said. */
async function sync(namespace: string, ref = "dev", dir = ".", kube = plane.kube) {
  const said: string[] = [];
  const config = parseFuncYaml("name: hello\nruntime: node");
  const source = { dir: tmpdir(), config, git: { url, ref, dir, secret: undefined, commit: "" } };
  const image = { reference: { host: "registry.test", repository: "team/hello" }, insecure: false, edits: {} };
  const context = { env: {}, cwd: "", home: "", signal: new AbortController().signal, print: () => {} };
  await syncFunction(
    kube,
    { source, namespace, image, login: async () => login },
    { ...context, say: (line) => said.push(line) },
  ).catch(({ message }) => said.push(`Error: ${message}`));
  return said.join("\n");
}

test("without the CRD nothing is written and nothing is said", async () => {
  const namespace = await newNamespace();
  expect(await sync(namespace)).toBe("");
  expect(await plane.kube.list(secrets, { namespace })).toEqual([]);
});

test("without the CRD, a user who has no rights to Functions is told of no failure", async () => {
  const account = { namespace: await newNamespace(), name: "nobody" };
  await plane.kube.create(serviceAccounts, { metadata: account });
  const kubeconfig = join(await scratchDir(), "kubeconfig");
  await writeKubeconfig(kubeconfig, await serviceAccountAccess(plane.kube, account));
  using kube = KubeClient.fromFile(kubeconfig);
  expect(await sync(account.namespace, "dev", ".", kube)).toBe("");
});

test.for([
  [
    "source",
    {
      source: { repositoryUrl: url, reference: "next" },
      registry: { path: "registry.test/team", insecure: false, authSecretRef },
    },
  ],
  ["revision", { repository: { url, revision: "next", dir: "." }, registry: { authSecretRef } }],
  ["branch", { repository: { url, branch: "next", path: "." }, registry: { authSecretRef } }],
] as const)("the %s schema gets the fields that it keeps", async ([schema, spec], { signal }) => {
  await install(schema, signal);
  const namespace = await newNamespace();
  expect(await sync(namespace)).toContain("created");
  expect(await sync(namespace, "next")).toContain("updated");
  expect((await plane.kube.get(functions, { namespace, name: "hello" })).spec).toEqual(spec);
});

test("a Function that has a Secret of the user's keeps it, and no copy is made", async () => {
  const namespace = await newNamespace();
  const spec = { repository: { url, branch: "dev" }, registry: { authSecretRef: { name: "mine" } } };
  await plane.kube.create(functions, { metadata: { namespace, name: "hello" }, spec });
  await sync(namespace);
  expect(await plane.kube.get(functions, { namespace, name: "hello" })).toMatchObject({
    metadata: { generation: 1 },
    spec,
  });
  expect(await plane.kube.list(secrets, { namespace })).toEqual([]);
});

test("only the old Opaque form is replaced, and other registries' logins are kept", async () => {
  const auths = (...hosts: string[]) =>
    JSON.stringify({ auths: Object.fromEntries(hosts.map((host) => [host, { auth: btoa("me:old") }])) });
  const after = async (type: string, stringData: Record<string, string>) => {
    const metadata = { namespace: await newNamespace(), ...authSecretRef };
    const before = await plane.kube.create(secrets, { metadata, type, stringData });
    const said = await sync(metadata.namespace);
    const secret = await plane.kube.get(secrets, metadata);
    return { before, said, secret, document: JSON.parse(secretText(secret, ".dockerconfigjson") ?? "{}") };
  };
  const renewed = { "registry.test": { auth: btoa("me:new") } };

  const old = await after("Opaque", { "config.json": auths("registry.test") });
  expect(old).toMatchObject({ secret: { type: "kubernetes.io/dockerconfigjson" }, document: { auths: renewed } });

  const shared = await after("kubernetes.io/dockerconfigjson", {
    ".dockerconfigjson": auths("registry.test", "other.test"),
  });
  expect(shared.document.auths).toMatchObject({ ...renewed, "other.test": { auth: btoa("me:old") } });

  for (const data of [
    { "config.json": auths("registry.test"), note: "mine" },
    { "config.json": '{"theme": "dark"}' },
  ]) {
    const foreign = await after("Opaque", data);
    expect(foreign.secret).toEqual(foreign.before);
    expect(foreign.said).toMatch(
      /^Error: the function runs, but is not managed: .* the Secret "hello-registry-auth" .* left as it is/,
    );
  }
});

test.for([
  ["https://other.test/hello.git", false],
  ["git@git.test:hello.git", false],
  ["https://GIT.test:443/renamed.git", true],
] as const)("a Function with a git Secret for %s is moved: %s", async ([before, moved]) => {
  const metadata = { namespace: await newNamespace(), name: "hello" };
  const repository = { url: before, branch: "main", path: "fn", authSecretRef: { name: "git" } };
  await plane.kube.create(functions, { metadata, spec: { repository } });

  const said = await sync(metadata.namespace);

  expect(said.includes('its git Secret "git" is not meant for https://git.test')).toBe(!moved);
  expect((await plane.kube.get(functions, metadata)).spec).toEqual(
    moved
      ? { repository: { ...repository, url, branch: "dev", path: "." }, registry: { authSecretRef } }
      : { repository },
  );
});
