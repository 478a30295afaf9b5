import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KubeClient } from "../src/kube/client.ts";
import { runProcess } from "../src/process/group.ts";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await Sandbox.create(process.env);
});
afterAll(() => sandbox[Symbol.asyncDispose]());

describe("on a kept environment", () => {
  const name = ["--name", `rough-${process.pid}`];
  const run = (flag, subject, scenario) =>
    sandbox.run(["run", ...name, flag, packagePath("fixtures", "rough-subjects", subject), "--scenario", scenario]);
  const failedWith = (reason) => ({ scenarios: [{ status: "failed", reason: expect.stringContaining(reason) }] });

  beforeAll(async () => {
    const { code, stderr } = await sandbox.run(["env", "up", ...name]);
    expect(code, stderr).toBe(0);
    return () => sandbox.run(["env", "down", ...name]);
  });

  test("a CLI that leaves a process on its output fails for that", async () => {
    expect(await run("--cli", "daemon-cli", "cli-list-empty")).toMatchObject({ code: 1 });
    expect(await sandbox.report()).toMatchObject(failedWith("left a process that keeps its output open"));
  });

  test("an operator that logs without end fails for that", async () => {
    expect(await run("--operator", "flood-operator", "git-missing-func-yaml")).toMatchObject({ code: 1 });
    expect(await sandbox.report()).toMatchObject(failedWith("logged without end"));
  });

  test.each([
    ["cli", "cli-list-empty"],
    ["operator", "git-missing-func-yaml"],
  ])("the token that the %s prints is shown nowhere, and ends with the run", async (role, scenario) => {
    const { code, stdout, stderr } = await run(`--${role}`, `debug-${role}`, scenario);
    expect(code).toBe(1);
    using kube = KubeClient.fromFile(join(sandbox.dir, `${role}-kubeconfig`));
    const signature = kube.current.user.token.split(".")[2];

    const results = join(sandbox.dir, "results");
    const files = (await readdir(results, { recursive: true, withFileTypes: true })).filter((file) => file.isFile());
    const texts = await Promise.all(files.map((file) => readFile(join(file.parentPath, file.name), "utf8")));
    expect(texts.join()).toContain("[redacted]");
    expect([stdout, stderr, ...texts].filter((text) => text.includes(signature))).toEqual([]);

    // The API server remembers a good token for ten seconds.
    const status = () =>
      kube.request({ path: "/api" }).then(
        () => 200,
        (error) => error.status,
      );
    await expect.poll(status, { timeout: 60_000 }).toBe(401);
  });
});

const canMount = (await runProcess("unshare", ["-Urm", "true"], { env: process.env })).code === 0;
const mounted = (options) => [
  "unshare",
  "-Urm",
  "sh",
  "-c",
  `mount -t tmpfs -o ${options} none "$TMPDIR" && exec "$@"`,
];

test.for([
  ["Raise ulimit -n", ["sh", "-c", 'ulimit -n 64 && exec "$@"']],
  ["may open only 512 files", ["sh", "-c", 'ulimit -n 512 && exec "$@"']],
  ["is mounted noexec", mounted("noexec,size=1g")],
  ["MiB free, and a run needs 256 MiB", mounted("size=50m")],
])("doctor and run give exit 3 and say: %s", async ([cause, [file, ...wrapper]], { skip }) => {
  skip(file === "unshare" && !canMount, "this machine has no user namespaces");
  await using temp = await Sandbox.create({});
  for (const args of [["doctor"], ["run", "--scenario", "cli-list-empty"]]) {
    const command = [...wrapper, "sh", process.execPath, packagePath("bin", "func-conformance.js"), ...args];
    const { code, stdout, stderr } = await runProcess(file, command, {
      env: { ...process.env, TMPDIR: temp.dir },
      cwd: sandbox.dir,
    });
    expect([code, stdout + stderr]).toEqual([3, expect.stringContaining(cause)]);
  }
});
