import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { namespaces, serviceAccounts } from "../../kube/core.ts";
import { serviceAccountAccess, writeKubeconfig } from "../../kube/kubeconfig.ts";
import { UsageError } from "../../util/errors.ts";
import { type ControlPlane, startControlPlane } from "../embedded/control-plane/control-plane.ts";
import { defaultCacheDir, startEnvironment } from "../index.ts";
import { addressBeside, userGit } from "./services.ts";

const CONTEXT = "func-conformance";
let plane: ControlPlane;
let dir: string;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "existing-test-"));
  plane = await startControlPlane({ env: process.env, controllerManager: false });
});
afterAll(async () => {
  await plane?.[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
});

/** The error of a start with these settings, while the ambient kubeconfig leads to the test's cluster. */
function refusal(settings: Record<string, string>, own = dir): Promise<Error> {
  const named = Object.entries(settings).map(([name, value]) => [`FUNC_CONFORMANCE_${name}`, value]);
  const env = {
    ...process.env,
    KUBECONFIG: plane.kubeconfig,
    FUNC_CONFORMANCE_CONTEXT: "",
    ...Object.fromEntries(named),
  };
  const options = { name: "test", dir: own, cacheDir: defaultCacheDir(env), env, signal: new AbortController().signal };
  return startEnvironment("existing", { ...options, progress: (_title, step) => step(), observe: () => {} }).catch(
    (error) => error,
  );
}

const valid = { CONTEXT, REGISTRY: "localhost:1/team" };

test.each([
  [{ REGISTRY: valid.REGISTRY }, "the current context is never assumed"],
  [{ CONTEXT, REGISTRY: "" }, "--registry"],
  [{ ...valid, CONTEXT: "other" }, "cannot use the context other"],
  [{ ...valid, KUBECONFIG: "/no/such/file" }, "/no/such/file"],
  [{ ...valid, REGISTRY: "https://localhost:1" }, "without a scheme"],
  [{ ...valid, REGISTRY: "team" }, "does not start with a registry's host"],
  [{ ...valid, REGISTRY_USERNAME: "me" }, "FUNC_CONFORMANCE_REGISTRY_PASSWORD"],
  [{ ...valid, GIT_URL: "http://localhost:1" }, "go together"],
])("%j is a usage error", async (settings, words) => {
  const error = await refusal(settings);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(words);
});

test("a cluster without Tekton and Knative is refused, and left as it was", async () => {
  const before = [await plane.kube.list(namespaces), await readFile(plane.kubeconfig)];
  expect((await refusal(valid)).message).toBe(`context ${CONTEXT} cannot run the scenarios:
  Tekton Pipelines (tekton.dev/v1) is not installed
  Knative Serving (serving.knative.dev/v1) is not installed`);
  expect([await plane.kube.list(namespaces), await readFile(plane.kubeconfig)]).toEqual(before);
});

test("a tokenFile beside the kubeconfig, and the groups to act as, reach the API server", async () => {
  const file = join(dir, "with-file");
  await writeFile(join(dir, "token"), `${plane.kube.current.user.token}\n`);
  const config = JSON.parse(await readFile(plane.kubeconfig, "utf8"));
  config.users[0].user = { tokenFile: "token", as: "nobody", "as-groups": ["a", "system:masters"] };
  await writeFile(file, JSON.stringify(config));
  const elsewhere = await mkdtemp(join(dir, "copy-"));
  const { message } = await refusal({ ...valid, KUBECONFIG: file }, elsewhere);
  expect(message).toMatch(/\(serving.knative.dev\/v1\) is not installed$/);
});

test("missing rights are listed", async () => {
  const { metadata } = await plane.kube.create(serviceAccounts, { metadata: { namespace: "default", name: "nobody" } });
  const file = join(dir, "nobody");
  await writeKubeconfig(file, await serviceAccountAccess(plane.kube, metadata));
  const { message } = await refusal({ ...valid, KUBECONFIG: file });
  expect(message).toContain("you may not get, list, watch, create, patch, delete pipelineruns.tekton.dev");
  expect(message).toContain("you may not create serviceaccounts/token");
  expect(message).toContain("you may not create, patch, delete customresourcedefinitions");
});

test("git is served only on a network that a node is on", () => {
  const interfaces = {
    lo: [{ address: "127.0.0.1", cidr: "127.0.0.1/8", internal: true }],
    wifi: [{ address: "192.168.1.5", cidr: "192.168.1.5/24", internal: false }],
    bridge: [{ address: "172.18.0.1", cidr: "172.18.0.1/16", internal: false }],
  };
  expect(addressBeside(["node-1", "172.18.0.3"], interfaces)).toBe("172.18.0.1");
  expect(addressBeside(["10.0.0.3"], interfaces)).toBeUndefined();
});

test("two runs never share a repository on the user's git server", async () => {
  const server = { url: new URL("https://git.example/team/"), account: { username: "me", password: "secret" } };
  const [first, second] = await Promise.all(
    [1, 2].map(() => userGit(server).createRepository({ name: "app", scope: "" })),
  );
  expect(first.url).toMatch(/^https:\/\/git\.example\/team\/app-\w+\.git$/);
  expect(second.url).not.toBe(first.url);
});
