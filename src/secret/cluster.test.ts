import { join } from "node:path";
import PQueue from "p-queue";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packedRoot } from "../../test/support/packed.ts";
import { fileWith, runSecret } from "../../test/support/secrets.ts";
import { secretCases } from "../credentials/cases.ts";
import { dockerConfigFor } from "../credentials/credentials.ts";
import { portableSecret } from "../credentials/secret.ts";
import { type ControlPlane, startControlPlane } from "../environments/embedded/control-plane/control-plane.ts";
import type { ApiRequest } from "../environments/services.ts";
import { namespaces, roleBindings, roles, secrets, serviceAccounts } from "../kube/core.ts";
import { knativeServices } from "../kube/knative.ts";
import { serviceAccountAccess, writeKubeconfig } from "../kube/kubeconfig.ts";
import type { Manifest } from "../kube/manifests.ts";
import { type KubeObject, type Resource, resource } from "../kube/objects.ts";
import { runProcess } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";

const functions = resource<KubeObject & { spec: object; status?: object }>(
  "functions.dev/v1alpha1",
  "Function",
  "functions",
);
const HOST = "registry.example.com";
const document = dockerConfigFor(HOST, { kind: "password", username: "ci", password: "fake-pass" });
const SECRETS = {
  good: portableSecret(document),
  opaque: { stringData: { "config.json": document } },
  "no-auth": portableSecret(JSON.stringify({ auths: { [HOST]: { username: "ci", password: "fake-pass" } } })),
  "bad-neighbour": portableSecret(
    JSON.stringify({ auths: { ...JSON.parse(document).auths, "quay.io": { auth: "%" } } }),
  ),
  store: portableSecret('{"credsStore":"desktop"}'),
};

const requests: ApiRequest[] = [];
let plane: ControlPlane;

beforeAll(async () => {
  const crds = [functions, knativeServices].map(openCrd);
  plane = await startControlPlane({
    env: process.env,
    crds,
    controllerManager: false,
    observe: (one) => requests.push(one),
  });
});
afterAll(() => plane[Symbol.asyncDispose]());

/** It keeps every field, and so can hold Functions of all three schemas. */
function openCrd({ apiVersion, kind, plural }: Resource): Manifest {
  const [group, version] = apiVersion.split("/");
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

async function namespaceWithSecrets(namespace: string): Promise<void> {
  await plane.kube.create(namespaces, { metadata: { name: namespace } });
  await Promise.all(
    Object.entries(SECRETS).map(([name, content]) =>
      plane.kube.create(secrets, { metadata: { namespace, name }, ...content }),
    ),
  );
}

function addFunction(
  namespace: string,
  name: string,
  secret: string,
  { path, ...status }: { path?: string; name?: string; deployment?: object } = {},
): Promise<unknown> {
  return plane.kube.create(functions, {
    metadata: { namespace, name },
    spec: { registry: { path, authSecretRef: { name: secret } } },
    status,
  });
}

/** A kubeconfig whose context is the namespace, with only these rights there. */
async function kubeconfigFor(namespace: string, name: string, rights: Record<string, string[]>): Promise<string> {
  const metadata = { namespace, name };
  const rules = Object.entries(rights).map(([plural, verbs]) => ({ apiGroups: ["*"], resources: [plural], verbs }));
  await plane.kube.create(serviceAccounts, { metadata });
  await plane.kube.create(roles, { metadata, rules });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name };
  await plane.kube.create(roleBindings, { metadata, roleRef, subjects: [{ kind: "ServiceAccount", ...metadata }] });
  const file = await fileWith("");
  await writeKubeconfig(file, await serviceAccountAccess(plane.kube, metadata));
  return file;
}

describe("audit", () => {
  const deployed = { deployment: { image: `${HOST}/team/hello:latest` } };

  beforeAll(async () => {
    await namespaceWithSecrets("team");
    const containers = [{ image: "quay.io/team/workload" }];
    await Promise.all([
      ...[...Object.keys(SECRETS), "absent"].map((name) => addFunction("team", name, name, deployed)),
      addFunction("team", "no-secret", "", deployed),
      addFunction("team", "source-good", "good", { path: `${HOST}/team/` }),
      addFunction("team", "source-elsewhere", "good", { path: "quay.io/team" }),
      addFunction("team", "service-elsewhere", "good", { name: "workload" }),
      plane.kube.create(knativeServices, {
        metadata: { namespace: "team", name: "workload" },
        spec: { template: { spec: { containers } } },
      }),
      addFunction("team", "undeployed-good", "good"),
      addFunction("team", "undeployed-opaque", "opaque"),
    ]);
  });

  test("the packed executable takes every flag", async () => {
    const program = join(await packedRoot(process.env), "bin", "func-conformance.js");
    const built = (...args) =>
      runProcess(process.execPath, [program, "secret", "audit", ...args], {
        env: {},
      });
    const cluster = ["--kubeconfig", plane.kubeconfig, "--context", "func-conformance"];
    for (const place of [["-n", "team"], ["-A"]]) {
      expect(await built(...cluster, ...place)).toMatchObject({
        code: 1,
        stdout: expect.stringContaining("team/absent"),
      });
    }
    for (const place of [["--namespace", "team"], ["--all-namespaces"]]) {
      const { stdout } = await built(...cluster, ...place, "--json");
      expect(JSON.parse(stdout)).toContainEqual(expect.objectContaining({ name: "absent", status: "failing" }));
    }
  });

  test("lists each Function that will fail, and only reads", async () => {
    const kubeconfig = await kubeconfigFor("team", "auditor", {
      functions: ["list"],
      secrets: ["get"],
      services: ["get"],
    });
    const { code, stdout, stderr } = await runSecret(["audit", "--json"], { KUBECONFIG: kubeconfig });

    expect(code).toBe(1);
    expect(
      JSON.parse(stdout).map(({ name, fails, reason }: Record<string, string>) => `${name} [${fails}] ${reason}`),
    ).toMatchInlineSnapshot(`
      [
        "absent [rebuild,pull] the Secret does not exist",
        "bad-neighbour [pull] kubelet: auth in the entry for quay.io is not standard base64",
        "no-auth [rebuild] func: it reads only auth, which the matching entry lacks",
        "opaque [rebuild,pull] func-operator: the type must be kubernetes.io/dockerconfigjson; kubelet: it ignores a Secret that is not of a docker type",
        "service-elsewhere [rebuild,pull] func: no key matches quay.io by its rules; kubelet: no key matches quay.io/team/workload by its rules",
        "source-elsewhere [rebuild,pull] func: no key matches quay.io by its rules; kubelet: no key matches quay.io/team/source-elsewhere by its rules",
        "store [rebuild,pull] Secret store, key .dockerconfigjson: the credentials for registry.example.com are in an external store (credsStore or credHelpers); give the user name and password themselves",
        "undeployed-opaque [rebuild,pull] func-operator: the type must be kubernetes.io/dockerconfigjson; kubelet: it ignores a Secret that is not of a docker type",
      ]
    `);
    expect(stderr).toContain(
      "Functions in namespace team: 12. Failing because of their Secret: 8.\n1 not checked against their image",
    );
    await plane.flush();
    expect(new Set(requests.filter(({ user }) => user.endsWith(":auditor")).map(({ verb }) => verb))).toEqual(
      new Set(["get", "list"]),
    );
  });

  test("a forbidden Secret is neither missing nor fine", async () => {
    const kubeconfig = await kubeconfigFor("team", "viewer", { functions: ["list"] });
    const { code, stdout } = await runSecret(["audit", "--kubeconfig", kubeconfig]);
    expect(code).toBe(3);
    expect(stdout).toMatch(/team\/absent +absent +unknown +reading the Secret is forbidden/);
    await expect(runSecret(["audit", "-A", "--kubeconfig", kubeconfig])).rejects.toThrow(
      "listing Functions in all namespaces is forbidden",
    );
  });

  test("goes through every page, and reads a shared Secret once", async () => {
    await namespaceWithSecrets("many");
    const names = Array.from({ length: 501 }, (_, index) => `f${1000 + index}`);
    await new PQueue({ concurrency: 32 }).addAll(
      names.map((name) => () => addFunction("many", name, name === "f1500" ? "opaque" : "good", deployed)),
    );
    const kubeconfig = await kubeconfigFor("many", "pager", { functions: ["list"], secrets: ["get"] });

    expect(JSON.parse((await runSecret(["audit", "--json", "--kubeconfig", kubeconfig])).stdout)).toMatchObject([
      { name: "f1500" },
    ]);
    await plane.flush();
    expect(
      requests.filter(({ scope, user }) => scope === "many" && user.endsWith(":pager")).map(({ verb }) => verb),
    ).toEqual(["list", "list", "get", "get"]);
  });

  test("exits with 0 where nothing fails, and looks everywhere with -A", async () => {
    const env = { KUBECONFIG: plane.kubeconfig };
    expect(await runSecret(["audit", "-n", "default", "--json"], env)).toMatchObject({ code: 0, stdout: "[]\n" });
    expect(await runSecret(["audit", "-A"], env)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("team/opaque"),
    });
  });

  test("an unknown context or kubeconfig is bad usage", async () => {
    const env = { KUBECONFIG: plane.kubeconfig };
    await expect(runSecret(["audit", "--context", "other"], env)).rejects.toThrow(UsageError);
    await expect(runSecret(["audit", "--kubeconfig", "/no/such/file"], env)).rejects.toThrow(
      "no kubeconfig at /no/such/file",
    );
  });
});

test("the real API server stores exactly the cases that are labelled so", async () => {
  const cases = secretCases();
  const stored = await Promise.allSettled(
    cases.map(({ id, secret }) =>
      plane.kube.create(secrets, { ...secret, metadata: { namespace: "default", name: id.toLowerCase() } }),
    ),
  );
  expect(stored.map(({ status }) => status === "fulfilled")).toEqual(cases.map((one) => one.apiServerAccepts));
});

test("kubectl refuses to apply a fixed Opaque Secret, and replaces it as fix says", async () => {
  const ref = { namespace: "default", name: "old" };
  await plane.kube.create(secrets, { metadata: { ...ref, labels: { enabled: "on" } }, ...SECRETS.opaque });
  const cache = `--cache-dir=${await fileWith("")}-cache`;
  const kubectl = (input: string, ...args: string[]): ReturnType<typeof runProcess> =>
    runProcess(plane.kubectl, [cache, ...args], { env: { KUBECONFIG: plane.kubeconfig }, input });
  const old = await kubectl("", "get", "secret", "old", "-n", "default", "-o", "yaml");

  const { stdout, stderr } = await runSecret(["fix", await fileWith(old.stdout), "--image", `${HOST}/team/hello`]);

  expect(stderr).toContain("kubectl replace --force");
  expect((await kubectl(stdout, "apply", "--validate=false", "-f", "-")).stderr).toContain("field is immutable");
  expect(await kubectl(stdout, "replace", "--force", "--validate=false", "-f", "-")).toMatchObject({ code: 0 });
  expect(await plane.kube.get(secrets, ref)).toMatchObject({
    ...SECRETS.good,
    metadata: { labels: { enabled: "on" } },
  });
});
