import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { descendantsOf, processes, Sandbox } from "../../test/support/harness.ts";
import { DaemonClient } from "../daemon/client.ts";
import { keptEnvironments } from "../daemon/records.ts";
import { defaultCacheDir, ensureTools } from "../environments/tools/index.ts";
import { listen } from "../net/listen.ts";
import { runOrThrow } from "../process/group.ts";
import { runContext } from "../run/context.ts";
import { learnLatestMiddleware } from "../run/latest-middleware.ts";
import { packagePath } from "../util/package-root.ts";

describe("with a kept environment", () => {
  const name = ["--name", `test-${process.pid}`];
  let sandbox: Sandbox;
  let exported: Record<string, string>;
  const script = async (file, body) => writeFile(join(sandbox.dir, file), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  const run = (args, env) => sandbox.run(["run", ...name, ...args.split(" ")], env);

  beforeAll(async () => {
    sandbox = await Sandbox.create(process.env);
    const { stdout, stderr, code } = await sandbox.run(["env", "up", "--json", ...name]);
    expect(code, stderr).toBe(0);
    exported = JSON.parse(stdout).env;
  });
  afterAll(async () => {
    await sandbox.run(["env", "down", ...name]);
    await sandbox[Symbol.asyncDispose]();
  });

  test("its exports let a shell deploy and call a function", async () => {
    const { stdout } = await sandbox.run(["env", "up", ...name]);
    const steps =
      "func-ref create -l node hi && cd hi && func-ref deploy && kubectl get ksvc -o name && func-ref invoke";
    const env = { PATH: "/usr/bin:/bin", HOME: sandbox.dir };
    const output = await runOrThrow("sh", ["-ec", `${stdout}\n${steps}`], { env, cwd: sandbox.dir });
    expect(output).toContain("service.serving.knative.dev/hi");
    expect(Object.keys(exported)).toEqual(expect.arrayContaining(["KUBECONFIG", "DOCKER_CONFIG", "FUNC_REGISTRY"]));
  });

  test("the reference operator is left running for a run that uses it, and comes back after another", async () => {
    const operator = async () => {
      const signs = [sandbox.dir, packagePath("dist", "reference"), "--func-cli-path"];
      const found = (await processes()).filter(({ command }) => signs.every((sign) => command.includes(sign)));
      // For a moment, each child that it starts has the same command line.
      return found.filter(({ parent }) => !found.some(({ pid }) => pid === parent));
    };
    const before = await operator();
    expect(before).not.toEqual([]);
    expect((await run("--scenario deploy-from-git")).code).toBe(0);
    expect(await operator()).toEqual(before);

    expect((await run("--scenario deploy-from-git --mutant opaque-registry-secret")).code).toBe(0);
    await expect.poll(operator, { timeout: 60_000 }).not.toEqual([]);
    expect((await operator()).map(({ pid }) => pid)).not.toContain(before[0].pid);
    // The daemon bundled that mutant.
    const record = (await keptEnvironments(defaultCacheDir(process.env))).find((kept) => kept.name === name[1]);
    expect((await descendantsOf(record.pid)).filter(({ command }) => command.includes("esbuild"))).toEqual([]);
  });

  test("the Opaque Secret fails secret-handover with both formats in the reason", async () => {
    expect((await run("--scenario secret-handover --mutant opaque-registry-secret")).code).toBe(1);
    const reason = expect.stringMatching(/Opaque.*config\.json.*kubernetes\.io\/dockerconfigjson.*\.dockerconfigjson/);
    expect(await sandbox.report()).toMatchObject({ scenarios: [{ id: "secret-handover", status: "failed", reason }] });
  });

  test.each(["--cli", "--operator"])("%s that does not start is reported with its own output", async (flag) => {
    await script("broken", "echo 'libfoo.so is missing' >&2; exit 7");
    expect((await run(`--scenario deploy-from-git ${flag} ./broken`)).code).toBe(1);
    const reason = expect.stringMatching(/did not start.* 7\..*libfoo\.so is missing/s);
    expect(await sandbox.report()).toMatchObject({ scenarios: [{ status: "failed", reason }] });
  });

  test("a value from the config file's variables is shown nowhere, even if the subject never starts", async () => {
    await script("telling", 'echo "cannot use $MY_TOKEN" >&2; exit 7');
    await writeFile(join(sandbox.dir, "token.yaml"), "cli: { env: { MY_TOKEN: hunter2hunter2 } }");
    const { stdout, stderr } = await run("--scenario deploy-from-git --cli ./telling --config token.yaml");
    const shown = stdout + stderr + JSON.stringify(await sandbox.report());
    expect(shown).toContain("cannot use");
    expect(shown).not.toContain("hunter2");
  });

  test("a recognized CLI that has lost a feature fails the run", async () => {
    await script("lesser", `node '${packagePath("bin", "func-ref.js")}' "$@" | sed /--management-disabled/d`);
    expect((await run("--scenario cli-list-empty --cli ./lesser")).code).toBe(1);
    expect(await sandbox.report()).toMatchObject({ missingFeatures: [{ feature: "cli:sync" }] });
  });

  test("a mutant in a file whose edit does not apply is an error that names it", async () => {
    const edits = [{ file: "src/reference/cli/main.ts", find: "no such words", replace: "" }];
    await writeFile(join(sandbox.dir, "stale.yaml"), JSON.stringify({ defect: "d", edits }));
    const { code, stdout } = await run("--scenario cli-list-empty --mutant stale.yaml");
    expect([code, stdout]).toEqual([3, expect.stringContaining("mutant stale.yaml no longer applies")]);
  });

  test("an operator can be asked which middleware is the latest", async () => {
    const real = `node '${packagePath("bin", "func-ref.js")}' "$@"`;
    await script("newer", `[ "$1" = version ] || exec ${real}; ${real} | sed 's/"3\\.0\\.2"/"3.1.0"/'`);
    const record = (await keptEnvironments(defaultCacheDir(process.env))).find((kept) => kept.name === name[1]);
    using daemon = await DaemonClient.connect(record);
    const subjects = await daemon.call("useSubjects", { operatorCli: join(sandbox.dir, "newer") });

    const unknown = { ...subjects.byRuntime.node, whyUnavailable: { "operator:latest-middleware": "it is a pod" } };
    const asking = { ...subjects, byRuntime: { ...subjects.byRuntime, node: unknown } };
    const context = runContext(
      daemon,
      await daemon.call("status"),
      { ...asking, latestMiddleware: { cli: "", operator: "" } },
      {},
    );
    const { latestMiddleware } = await learnLatestMiddleware(context, daemon);

    await daemon.call("releaseSubjects");
    expect(latestMiddleware.operator).toBe("3.1.0");
  });

  test("a missing feature is a skip with the reason, and skips alone are no pass", async () => {
    await writeFile(join(sandbox.dir, "subjects.yaml"), "features: { cli:sync: false }");
    expect((await run("--scenario secret-handover --config subjects.yaml")).code).toBe(2);
    const reason = "needs a CLI that creates Functions (cli:sync)";
    expect(await sandbox.report()).toMatchObject({ scenarios: [{ status: "skipped", reason }] });
  });

  test("an operator and a CLI that are slow but correct pass", async () => {
    await script("slow-cli", `[ "$1" != deploy ] || sleep 6; exec node '${packagePath("bin", "func-ref.js")}' "$@"`);
    const { code, stdout } = await run("--scenario middleware-outdated-rebuild --operator-cli ./slow-cli");
    expect(code, stdout).toBe(0);
  });

  test("a CLI that prints the right answer without asking the cluster has not earned a pass", async () => {
    await script("idle", `case "$1" in list) echo '[{"name":"hello","runtime":"node"}]';; *) echo '{}';; esac`);
    expect((await run("--scenario cli-list-runtime --cli ./idle")).code).toBe(1);
    const reason = expect.stringContaining("The CLI was not seen to take part");
    expect(await sandbox.report()).toMatchObject({ scenarios: [{ status: "failed", reason }] });
  });

  test("a hanging CLI is ended at its deadline, with its children", async () => {
    const real = `exec node '${packagePath("bin", "func-ref.js")}' "$@"`;
    await script("hangs", `if [ "$2" = --image ]; then sleep 600 & echo $! >'${sandbox.dir}/child'; wait; fi; ${real}`);
    const { code } = await run("--scenario secret-handover --cli ./hangs", { FUNC_CONFORMANCE_PATIENCE: "0.2" });
    expect(code).toBe(1);
    const reason = expect.stringContaining("func deploy did not finish.");
    expect(await sandbox.report()).toMatchObject({ scenarios: [{ status: "failed", reason }] });
    const child = Number(await readFile(join(sandbox.dir, "child"), "utf8"));
    const isAlive = async () => (await processes()).some(({ pid }) => pid === child);
    await expect.poll(isAlive, { timeout: 60_000 }).toBe(false);
  });

  test("a run that is refused cannot abort the one that has the environment", async () => {
    const record = (await keptEnvironments(defaultCacheDir(process.env))).find((kept) => kept.name === name[1]);
    using first = await DaemonClient.connect(record);
    using second = await DaemonClient.connect(record);
    await first.call("useSubjects", {});

    expect(await run("--scenario deploy-from-git")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("another run is using"),
    });
    await expect(second.call("useSubjects", {})).rejects.toThrow("another run is using");
    await second.call("abort", "by the second");
    await first.call("begin", "still-runs", "none");

    await first.call("abort", "by the first");
    await expect(first.call("begin", "too-late", "none")).rejects.toThrow("by the first");
    await first.call("releaseSubjects");
  });

  test("vitest in the checkout gives a scenario the same verdict, with its line and a baseline", async () => {
    const baseline = join(sandbox.dir, "known.json");
    const vitest = (settings) =>
      execa("node_modules/.bin/vitest", ["run", "suites/secrets/handover", "-t", "secret-handover:"], {
        cwd: packagePath(),
        reject: false,
        env: {
          NO_COLOR: "1",
          FUNC_CONFORMANCE_NAME: name[1],
          FUNC_CONFORMANCE_MUTANT: "opaque-registry-secret",
          FUNC_CONFORMANCE_REPORT_DIR: join(sandbox.dir, "results"),
          ...settings,
        },
      });

    const failed = await vitest({ FUNC_CONFORMANCE_WRITE_BASELINE: baseline });
    expect(failed.exitCode, failed.stderr).toBe(1);
    const { scenarios } = await sandbox.report();
    expect(scenarios).toMatchObject([{ id: "secret-handover", status: "failed" }]);
    const [{ location }] = scenarios[0].attempts;
    expect(location).toMatch(/^suites\/secrets\/handover\.test\.ts:\d+$/);
    expect(failed.stderr).toContain(`${location}:`);

    expect(scenarios[0].rerun).toContain("FUNC_CONFORMANCE_MUTANT=opaque-registry-secret");
    expect(scenarios[0].rerun).toContain("npx vitest run -t '(^| )secret-handover:'");

    expect((await vitest({ FUNC_CONFORMANCE_BASELINE: baseline })).exitCode).toBe(0);
    expect((await vitest({ FUNC_CONFORMANCE_PROFILE: "strict" })).exitCode).toBe(2);
  });

  test("another cluster cannot be named for it", async () => {
    expect(await run("--context other")).toMatchObject({ code: 2, stderr: expect.stringContaining("already up") });
  });

  test("env down removes it, and status then says so", async () => {
    expect((await sandbox.run(["env", "status", ...name])).code).toBe(0);
    expect((await sandbox.run(["env", "down", ...name])).code).toBe(0);
    expect(await sandbox.environments()).toEqual([]);
    expect(await sandbox.run(["env", "status", "--json", ...name])).toMatchObject({
      code: 3,
      stdout: '{"running":false}\n',
    });
  });
});

test("a run uses neither the user's cluster, logins, git settings nor proxy, and leaves nothing", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const requests = [];
  await using trap = await listen(createServer((request, response) => requests.push(request.url) && response.end()));
  const address = `http://127.0.0.1:${trap.port}`;
  const home = join(sandbox.dir, "home");
  const files = {
    ".kube/config": JSON.stringify({
      "current-context": "a",
      clusters: [{ name: "a", cluster: { server: address } }],
      contexts: [{ name: "a", context: { cluster: "a" } }],
    }),
    ".docker/config.json": "not JSON",
    ".gitconfig": "not a git config",
  };
  for (const [file, text] of Object.entries(files)) {
    await mkdir(join(home, file, ".."), { recursive: true });
    await writeFile(join(home, file), text);
  }
  // The tools are fetched beforehand, since that may need the user's real proxy.
  await ensureTools(["etcd", "kube-apiserver", "kubectl", "crane"], { env: process.env });
  const env = {
    HOME: home,
    FUNC_CONFORMANCE_CACHE_DIR: defaultCacheDir(process.env),
    KUBECONFIG: join(home, ".kube/config"),
    FUNC_REGISTRY: `127.0.0.1:${trap.port}/mine`,
    ...Object.fromEntries(
      ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "ALL_PROXY"].map((key) => [key, address]),
    ),
    NO_PROXY: "",
  };

  const { code, stdout } = await sandbox.run(["run", "--scenario", "deploy-from-git"], env);

  expect(stdout).toMatch(/\n1 passed, 0 failed, 0 skipped\n$/);
  expect(code).toBe(0);
  expect(requests).toEqual([]);
  for (const [file, text] of Object.entries(files)) expect(await readFile(join(home, file), "utf8")).toBe(text);
  expect(await sandbox.environments()).toEqual([]);
});
