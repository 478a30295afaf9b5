import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { KubeClient } from "../../kube/client.ts";
import { RegistryClient } from "../../oci/client.ts";
import { readImage } from "../../oci/images.ts";
import { runOrThrow } from "../../process/group.ts";
import { defaultCacheDir, diagnose, startEnvironment } from "../index.ts";

const { env } = process;

test("embedded offers a cluster, public base images, git and kubectl until it is disposed of", async ({ signal }) => {
  const dir = await mkdtemp(join(tmpdir(), "embedded-test-"));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  const options = { name: "test", dir, cacheDir: defaultCacheDir(env), env, signal };
  const environment = await startEnvironment("embedded", {
    ...options,
    progress: (_title, step) => step(),
    observe: () => {},
  });
  const { info } = environment;
  using kube = KubeClient.fromFile(info.kubeconfig);
  using anonymous = new RegistryClient();
  try {
    const shell = { env: { PATH: [...info.toolDirs, env.PATH].join(":"), KUBECONFIG: info.kubeconfig, HOME: dir } };
    expect(await runOrThrow("kubectl", ["get", "--raw=/readyz"], shell)).toBe("ok");
    expect((await readImage(anonymous, info.images.tools)).layers).toEqual([]);
    const { url } = await environment.git.createRepository({ name: "open", scope: "", public: true });
    expect(await runOrThrow("git", ["ls-remote", url], shell)).toBe("");
  } finally {
    await environment[Symbol.asyncDispose]();
  }
  await expect(kube.request({ path: "/version" })).rejects.toThrow("cannot reach");
  await expect(readImage(anonymous, info.images.node)).rejects.toThrow();
});

test("doctor names a bad setting and a missing git", async () => {
  const findings = await diagnose("embedded", { PATH: "/nowhere", KUBEBUILDER_ASSETS: "/no/such" }, "/no/cache");
  expect(findings.slice(0, 4)).toMatchObject([
    { subject: "settings", ok: false, detail: "KUBEBUILDER_ASSETS is set to /no/such, which is not a directory" },
    { subject: "git", ok: false },
    { subject: "TMPDIR", ok: true },
    { subject: "open files", ok: true },
  ]);
});
