import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { Sandbox } from "../../../test/support/harness.ts";
import { startTestMirror, type TestMirror } from "../../../test/support/releases.ts";
import { listen } from "../../net/listen.ts";
import { machinePlatform } from "../../oci/model.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { packagePath } from "../../util/package-root.ts";
import { checkChoice } from "../choice.ts";
import { prepareSubjects } from "../prepare.ts";
import { pinnedReleases, SubjectFetcher } from "./fetcher.ts";

const FUNC = "/github.com/knative/func/releases/download/knative-v1.22.2";
const OPERATOR = "/github.com/functions-dev/func-operator/releases/download/v0.2.1/func-operator.yaml";
const arch = machinePlatform.architecture;
const MANIFEST = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: functions.functions.dev }
spec: { versions: [{ name: v1alpha1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    control-plane: controller-manager
  name: controller-manager
  namespace: system
spec:
  template:
    spec:
      serviceAccountName: manager
      containers:
        - command: [/manager]
          name: manager
          image: controller:latest
`;
// A published func has no "knative-" before its version.
const func = (version) => `#!/bin/sh\necho '{"version":"v0.49.2","knative":"v${version}"}'\n`;
const text = (file) => readFile(file, "utf8");

let sandbox: Sandbox;
let mirror: TestMirror;
let env: Record<string, string>;
let operatorDigest: string;
let funcUtil: string;

beforeEach(async () => {
  sandbox = await Sandbox.create(process.env);
  mirror = await startTestMirror(sandbox.dir);
  env = { ...mirror.env, FUNC_CONFORMANCE_CACHE_DIR: join(sandbox.dir, "cache"), PATH: process.env.PATH };
  mirror.releaseFunc("1.22.2", func("1.22.2"));
  const layers = [{ "func-util": "util!" }, { deploy: { symlink: "func-util" } }];
  funcUtil = `ghcr.io/knative/func-utils@${await mirror.push("knative/func-utils:v2", layers)}`;
  operatorDigest = await mirror.releaseOperator("0.2.1", "manager 0.2.1", MANIFEST);
  mirror.requests.length = 0;
});
afterEach(async () => {
  await mirror[Symbol.asyncDispose]();
  await sandbox[Symbol.asyncDispose]();
});

const fetcher = (options = {}) =>
  new SubjectFetcher({ kind: "embedded", env, display: { step() {} }, platform: { os: "linux", arch }, ...options });
const fetch = async (choice, options = { kind: "embedded" }) =>
  fetcher(options).fetch(await checkChoice(choice, options.kind ?? "embedded", env));
const refusal = (choice, options?) =>
  fetch(choice, options).then(
    () => undefined,
    (error) => ({ exit: error instanceof UsageError ? 2 : 3, message: messageOf(error) }),
  );
const exit = (code, message) => ({ exit: code, message: expect.stringMatching(message) });
const prepare = (choice) => prepareSubjects(choice, sandbox.dir, env, new AbortController().signal);

describe("a release", () => {
  const pair = { cli: "func@v1.22.2", operatorCli: "func@1.22.2", operator: "func-operator@0.2.1" };

  test("is fetched once, and its name chooses its descriptor", async () => {
    const choice = await fetch(pair);
    expect(await Promise.all([choice.cli, choice.funcUtil, choice.operator].map(text))).toEqual([
      func("1.22.2"),
      "util!",
      "manager 0.2.1",
    ]);
    expect(await prepare(choice)).toMatchObject({
      cli: { name: "func", descriptor: { descriptor: "func@1.22" } },
      operatorCli: { version: "v1.22.2" },
      operator: { name: "func-operator", version: "v0.2.1", descriptor: { descriptor: "func-operator@0.2" } },
    });
    expect(mirror.requests.splice(0).filter((url) => url !== "registry")).toEqual([
      `${FUNC}/checksums.txt`,
      `${FUNC}/func_linux_${arch}`,
      OPERATOR,
    ]);
    expect(await fetch(pair)).toEqual(choice);
    expect(mirror.requests).toEqual([]);
  });

  test("of the operator can drive the func in its image, or else drives the CLI under test", async () => {
    const args = "args: [--disable-func-cli-update=true, --func-cli-path=/func]";
    await mirror.releaseOperator(
      "0.3.2",
      "manager 0.3.2",
      MANIFEST.replace("name: manager\n", `$&          ${args}\n`),
    );
    const driven = async (operator) => {
      const { operatorCli, funcUtil } = await fetch({ cli: "func@1.22.2", operator, operatorCli: "from-image" });
      return Promise.all([operatorCli, funcUtil].map(text));
    };
    expect(await driven("func-operator@0.3.2")).toEqual(["a build of func's main", "util!"]);
    expect(await driven("func-operator@0.2.1")).toEqual([func("1.22.2"), "util!"]);
  });

  test("that was changed in the cache is fetched again", async () => {
    const { cli, operator, operatorManifest } = await fetch(pair);
    const files = [cli, operator, operatorManifest];
    const before = await Promise.all(files.map(text));
    for (const file of files) await writeFile(file, "damaged");
    await fetch(pair);
    expect(await Promise.all(files.map(text))).toEqual(before);
  });

  test("latest is asked for by each command, holds throughout one, and is named by its version", async () => {
    const latest = { cli: "func@latest", operator: "func-operator@latest" };
    const earlier = fetcher();
    const old = { cli: "func@1.22.2", operator: "func-operator@0.2.1", funcUtil };
    expect(pinnedReleases(await earlier.fetch(latest))).toEqual(old);
    mirror.releaseFunc("1.30.0", func("1.30.0"));
    await mirror.releaseOperator("0.9.0", "manager 0.9.0", MANIFEST);
    expect(pinnedReleases(await earlier.fetch(latest))).toEqual(old);

    const choice = await fetch(latest);
    expect(pinnedReleases(choice)).toEqual({ cli: "func@1.30.0", operator: "func-operator@0.9.0", funcUtil });
    // A release that no descriptor knows takes the nearest before it.
    expect((await prepare(choice)).operator).toMatchObject({
      version: "v0.9.0",
      descriptor: { cloneDirectory: "/git-repos", descriptor: "func-operator@0.3" },
    });
  });

  test("on a cluster is the image that its manifest pins, and nothing is pulled here", async () => {
    const choice = await fetch({ cli: pair.cli, operator: pair.operator }, { kind: "kind" });
    expect(choice).toMatchObject({
      operator: undefined,
      funcUtil: undefined,
      operatorImage: `${mirror.team.host}/functions-dev/func-operator@${operatorDigest}`,
    });
    expect(mirror.requests).not.toContain("registry");
  });

  test("keeps a pinned func-utils after its tag has moved, and then needs no registry", async () => {
    const moved = await mirror.push("knative/func-utils:v2", [{ "func-util": "newer" }]);
    const pinned = await fetch({ cli: pair.cli, funcUtil });
    expect([await text(pinned.funcUtil), pinned.funcUtils]).toEqual(["util!", funcUtil]);
    expect((await fetch({ cli: pair.cli })).funcUtils).toBe(`ghcr.io/knative/func-utils@${moved}`);

    mirror.requests.length = 0;
    expect(await fetch({ cli: pair.cli, funcUtil })).toEqual(pinned);
    expect(mirror.requests).toEqual([]);
  });

  test.each([
    ["abc", /^--func-util: .*sha256:abc/],
    ["0".repeat(64), /^cannot pull .*func-utils@sha256:0{64}/],
  ])("refuses a func-utils with the digest %s", async (digest, message) => {
    const choice = { cli: pair.cli, funcUtil: `ghcr.io/knative/func-utils@sha256:${digest}` };
    expect(await refusal(choice)).toEqual(exit(2, message));
  });

  test("leaves the user's func-util in place", async () => {
    expect((await fetch({ cli: pair.cli, funcUtil: process.execPath })).funcUtil).toBe(process.execPath);
    expect(mirror.requests).not.toContain("registry");
  });

  test("comes through the proxy that the variables name", async () => {
    const asked = [];
    const server = createServer(({ url }, response) => {
      asked.push(url);
      response.end(mirror.files.get(new URL(url).pathname));
    });
    await using proxy = await listen(server);
    env.FUNC_CONFORMANCE_DOWNLOAD_MIRROR = "http://mirror.invalid";
    env.HTTP_PROXY = `http://127.0.0.1:${proxy.port}`;
    expect(await text((await fetch({ cli: pair.cli })).cli)).toBe(func("1.22.2"));
    expect(asked).toContain(`http://mirror.invalid${FUNC}/checksums.txt`);
  });

  test("on macOS is a CLI without remote builds, or an operator for kind", async () => {
    const mac = { platform: { os: "darwin", arch } };
    const choice = await fetch({ cli: pair.cli }, mac);
    expect(choice).toMatchObject({ funcUtil: undefined, whyNoFuncUtil: expect.stringContaining("--env kind") });
    expect(mirror.requests).toContain(`${FUNC}/func_darwin_${arch}`);
    expect(await refusal({ operator: pair.operator }, mac)).toEqual(exit(2, /for Linux.*--env kind/));
    const other = { platform: { os: "freebsd", arch } };
    expect(await refusal({ cli: pair.cli }, other)).toEqual(exit(2, /no build for freebsd/));
  });

  test("that does not exist is bad usage", async () => {
    expect(await refusal({ cli: "func@9.9.9" })).toEqual(exit(2, /no release func@9\.9\.9.*knative-v9\.9\.9/));
    expect(await refusal({ operator: "func-operator@9.9.9" })).toEqual(exit(2, /no release func-operator@9\.9\.9/));
  });

  test.each([
    ["a binary that was swapped", `${FUNC}/func_linux_${arch}`, () => "other", /has the checksum/],
    ["a page in place of the checksums", `${FUNC}/checksums.txt`, () => "<html>", /not func's list/],
    ["a page in place of the manifest", OPERATOR, () => "<html>", /not the manifest/],
    ["an image without a digest", OPERATOR, (own) => own.replace(/@sha256:\w+/, ":0.2.1"), /no digest/],
    ["a digest that is not there", OPERATOR, (own) => own.replace(/:\w{64}/, `:${"0".repeat(64)}`), /cannot pull/],
    ["another release's manifest", OPERATOR, (own) => own.replace("v0.2.1", "v0.2.0"), /labelled v0\.2\.0/],
  ])("with %s blames neither the user nor a subject", async (_what, path, change, message) => {
    mirror.files.set(path, change(mirror.files.get(path)));
    expect(await refusal(pair)).toEqual(exit(3, message));
    expect(await readdir(join(sandbox.dir, "cache", "staging")).catch(() => [])).toEqual([]);
  });

  test("is not held to an error page that came before it", async () => {
    const own = mirror.files.get(OPERATOR);
    mirror.files.set(OPERATOR, "<html>");
    expect(await refusal(pair)).toEqual(exit(3, /not the manifest/));
    mirror.files.set(OPERATOR, `\uFEFF${String(own).replaceAll("\n", "\r\n")}`);
    expect(await refusal(pair)).toBeUndefined();
  });
});

describe("--operator-image on embedded", () => {
  const NAME = "functions-dev/own:pr-1";
  async function choiceOf(command = "[/manager]", image = `ghcr.io/${NAME}`) {
    const operatorManifest = join(sandbox.dir, "install.yaml");
    await writeFile(operatorManifest, MANIFEST.replace("[/manager]", command));
    return { operatorImage: image, operatorManifest };
  }

  test("follows a tag that has moved, and names the digest", async () => {
    for (const content of ["first", "second"]) {
      const digest = await mirror.push(NAME, [{ manager: content }]);
      const choice = await fetch(await choiceOf());
      expect([await text(choice.operator), choice.operatorImage]).toEqual([content, undefined]);
      expect(choice.origins.operator.version).toBe(`pr-1 (${digest.slice(0, 19)})`);
    }
  });

  test("knows upstream's image by its tag, which has no v", async () => {
    const choice = await fetch(await choiceOf(undefined, "ghcr.io/functions-dev/func-operator:0.2.1"));
    expect((await prepare(choice)).operator.descriptor.descriptor).toBe("func-operator@0.2");
  });

  test.each([
    ["in the top layer", "[/manager]", [{ manager: "old" }, { manager: "it" }, {}], {}],
    ["that is the entry point", "[]", [{ "app/op": "it" }], { Entrypoint: ["./op", "-v"], WorkingDir: "/app" }],
    ["on PATH", "[op]", [{ "b/op": "it" }], { Env: ["PATH=/a:/b"] }],
    [
      "behind links",
      "[/bin/op]",
      [{ "usr/bin/v1": "it", "usr/bin/op": { symlink: "v1" } }, { bin: { symlink: "usr/bin" } }],
      {},
    ],
    ["behind a link that climbs", "[/manager]", [{ manager: { symlink: "../../etc/passwd" }, "etc/passwd": "it" }], {}],
    ["beside an opaque whiteout", "[/a/op]", [{ "a/op": "old" }, { "a/.wh..wh..opq": "", "a/op": "it" }], {}],
  ])("runs the program %s", async (_where, command, layers, config) => {
    await mirror.push(NAME, layers, { config });
    expect(await text((await fetch(await choiceOf(command))).operator)).toBe("it");
  });

  test.each([
    ["a program that was removed", "[/manager]", [{ manager: "old" }, { ".wh.manager": "" }], {}, /holds no program/],
    ["a link to itself", "[/manager]", [{ manager: { symlink: "manager" } }], {}, /holds no program/],
    ["no command", "[]", [{ manager: "it" }], {}, /no entry point/],
    ["an interpreter's command", "[node, op.js]", [{}], {}, /more than a program.*--env kind/],
    ["a loader of its own", "[/manager]", [{ manager: "\x7fELF/lib/ld-own.so.1\0" }], {}, /ld-own.*--env kind/],
    ["another CPU", "[/manager]", [{}], { platform: { os: "linux", architecture: "mips" } }, /mips.*--env kind/],
  ])("refuses an image with %s", async (_what, command, layers, recipe, message) => {
    await mirror.push(NAME, layers, recipe);
    expect(await refusal(await choiceOf(command))).toEqual(exit(2, message));
  });

  test("refuses a tag that does not exist", async () => {
    expect(await refusal(await choiceOf())).toEqual(exit(2, /cannot pull.*Check the tag/));
  });

  test("uses the login that crane finds, where the registry wants one", async () => {
    await mirror.push("team/op:1", [{ manager: "it" }]);
    const { host, account } = mirror.team;
    const choice = await choiceOf(undefined, `${host}/team/op:1`);
    env.FUNC_CONFORMANCE_TOOLS_DIR = join(sandbox.dir, "tools");
    await mkdir(env.FUNC_CONFORMANCE_TOOLS_DIR);
    const crane = (script) => writeFile(join(sandbox.dir, "tools", "crane"), `#!/bin/sh\n${script}`, { mode: 0o755 });
    await crane("exit 1");
    expect(await refusal(choice)).toEqual(exit(2, /docker login/));
    await crane(`echo '${JSON.stringify({ Username: account.username, Secret: account.password })}'`);
    expect(await text((await fetch(choice)).operator)).toBe("it");
  });
});

describe("run", () => {
  const run = (cli) => sandbox.run(["run", "--scenario", "cli-list-empty", "--cli", cli], mirror.env);

  test("tests the latest release, and reports its version and a command that pins it", async () => {
    const script = `[ "$1" = version ] || exec node '${packagePath("bin", "func-ref.js")}' "$@"`;
    mirror.releaseFunc("1.23.1", func("1.23.1").replace("\n", `\n${script}\n`));
    const { code, stdout, stderr } = await run("func@latest");
    expect(code, stdout + stderr).toBe(0);
    expect(await sandbox.report()).toMatchObject({
      subjects: { cli: { name: "func", version: "v1.23.1" }, funcUtils: funcUtil },
      scenarios: [{ status: "passed", rerun: expect.stringContaining("--cli func@1.23.1") }],
    });
  });

  test("exits with 2 for a release that does not exist, and with 3 and a report for one that it cannot fetch", async () => {
    expect(await run("func@9.9.9")).toMatchObject({ code: 2, stderr: expect.stringContaining("no release") });
    mirror.files.set(`${FUNC}/checksums.txt`, "<html>");
    expect((await run("func@1.22.2")).code).toBe(3);
    expect(await sandbox.report()).toMatchObject({ verdict: "error", error: expect.stringContaining("checksums.txt") });
    expect(await sandbox.environments()).toEqual([]);
  });
});
