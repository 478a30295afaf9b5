import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { describeSubjects } from "./describe.ts";
import { descriptorFor, emptyConfig, readSubjectConfig } from "./descriptor.ts";
import { skipReason, withLatestMiddleware } from "./features.ts";
import { identifyBinary } from "./operator-identity.ts";
import { prepareSubjects } from "./prepare.ts";
import { withRuntime } from "./runtime-support.ts";

// Whether this machine can give an operator /git-repos has tests of its own, and must not decide these.
vi.mock("./clone-directory.ts", () => ({
  cloneDirectoryProblem: async () => undefined,
  whyNoPrivateDirectory: async () => undefined,
}));

let dir: string;
let count = 0;
beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "features-"));
});
afterAll(() => rm(dir, { recursive: true }));

async function file(text) {
  const path = join(dir, `file-${count++}`);
  await writeFile(path, text, { mode: 0o755 });
  return path;
}

const cli = (knative, help) =>
  file(`#!/bin/sh\nif [ "$1" = version ]; then echo '{"knative":"${knative}"}'; else echo '${help}'; fi\n`);
const binary = (version) => `\x7fELF\nmod\tnot a module\n\nmod\tgithub.com/functions-dev/func-operator\t${version}\t\n`;
const info = { features: [], whyMissing: {}, images: { node: "localhost/node" } };

async function subjects(choice, fields = [], env = { PATH: dir }) {
  const prepared = await prepareSubjects(choice, dir, env, new AbortController().signal);
  return describeSubjects(prepared, { info, fields, referenceImage: "localhost/reference", hasPods: false });
}

test("a release is recognized, which records what it lacks and promises what it has", async () => {
  const found = await subjects({ cli: await cli("knative-v1.22.2", "--remote") });

  expect(found.features.disclaimed).toContain("cli:sync");
  expect(found.features.promised.filter((feature) => feature.startsWith("cli:"))).toEqual([
    "cli:engine",
    "cli:pipeline-files",
    "cli:prompts",
    "cli:raw",
    "cli:keda",
  ]);
  expect(found.localBuild).toEqual({ runtime: "go", flags: ["--builder", "host"] });
  expect(skipReason(["cli:build"], found, info)).toContain('"go" is not on PATH');
  expect(skipReason(["cli:remote-build"], found, info)).toContain("--func-util");
});

test.each([
  ["cli", '{"knative":"knative-v1.21.4"}', undefined],
  ["cli", '{"knative":"knative-v1.22.2-3-gabc1234"}', "func@1.22"],
  ["cli", '{"knative": "knative-v1.23.0-25-gc18d6045a"}', "func@1.23"],
  ["cli", '{"knative":"v1.100.0"}', "func@1.24"],
  ["operator", "github.com/functions-dev/func-operator v0.1.1-0.20260102030405-abcdef123456", "func-operator@0.1.0"],
  ["operator", "github.com/functions-dev/func-operator v0.3.3-0.20260102030405-abcdef123456", "func-operator@0.3"],
  ["operator", "ghcr.io/functions-dev/func-operator v1.0.0", "func-operator@0.3"],
  ["operator", "github.com/functions-dev/func-operator v0.0.0-20260102030405-abcdef123456", "func-operator@other"],
  ["operator", "ghcr.io/functions-dev/func-operator latest", "func-operator@other"],
])("the %s %s takes the nearest descriptor before it", async (kind, identity, name) => {
  expect((await descriptorFor(kind, emptyConfig()[kind], identity)).descriptor).toBe(name);
});

test("a feature that a recognized CLI has lost is still promised, unless the config file says that it lacks it", async () => {
  const choice = { cli: await cli("knative-v1.23.0-25-gc18d6045a", "--remote") };
  const { features } = await subjects(choice);
  expect([features.promised.includes("cli:sync"), features.present.includes("cli:sync")]).toEqual([true, false]);

  const excused = await subjects({ ...choice, config: await file("cli: { lacks: [cli:sync] }") });
  expect(excused.features.promised).not.toContain("cli:sync");
});

test("the values of the config file's variables are secrets, but for plain settings and the shortest", async () => {
  const config = await file(
    '{ cli: { env: { A: hunter2, B: "TRUE", C: abc, LEVEL: error, DB_PASS: tiger } }, operator: { env: { D: "1234" } } }',
  );
  expect((await subjects({ config })).userSecrets).toEqual(["hunter2", "tiger", "1234"]);
});

test("a descriptor that is named promises its features, but cannot supply one that is visibly absent", async () => {
  const config = await file("cli: { descriptor: func@1.23.1 }");

  const { features } = await subjects({ cli: await cli("knative-v1.24.0", "--image-pull-secret"), config });

  expect(features.promised).toEqual(expect.arrayContaining(["cli:sync", "cli:pull-secret"]));
  expect(features.present).toContain("cli:pull-secret");
  expect(features.present).not.toContain("cli:sync");
});

test("the config file's features overrule what is seen, in both directions", async () => {
  const config = await file("features: { cli:sync: true, cli:pull-secret: false }");

  const { features } = await subjects({ cli: await cli("knative-v1.22.2", "--image-pull-secret"), config });

  expect(features.present).toContain("cli:sync");
  expect(features.disclaimed).toContain("cli:pull-secret");
});

test.each([
  ["v0.1.0", true],
  ["v0.1.2+dirty", false],
  ["(devel)", true],
])("whether operator %s does the first deploy comes from its descriptor, or else is guessed", async (version, does) => {
  const { features } = await subjects({ operator: await file(binary(version)) }, ["spec.source"]);

  expect(features.present.includes("operator:first-deploy")).toBe(does);
  expect(features.unavailable).toContain("operator:manifest");
});

test("the latest middleware of an operator in a pod is not assumed", async () => {
  const needs = ["operator:latest-middleware"];
  const unknown = await subjects({ operatorInstalled: true });
  expect(skipReason(needs, unknown, info)).toContain("operator.latestMiddleware");

  const config = await file("operator: { latestMiddleware: 3.1.0 }");
  for (const known of [withLatestMiddleware(unknown, "3.1.0"), await subjects({ operatorInstalled: true, config })])
    expect([skipReason(needs, known, info), known.latestMiddleware.operator]).toEqual([undefined, "3.1.0"]);
});

test("an operator is named by the version that Go recorded, or else by a hash", () => {
  expect(identifyBinary("manager", Buffer.from(binary("v0.3.2"))).version).toBe("v0.3.2");
  expect(identifyBinary("manager", Buffer.from(binary("(devel)"))).version).toMatch(/^sha256:\w{12}$/);
});

test.each([
  ["a pull request", binary("v0.3.3-0.20260801000000-0123456789ab")],
  [
    "cmd/main.go",
    "\npath\tcommand-line-arguments\ndep\tk8s.io/api\tv0.35.0\th1:x\ndep\tgithub.com/functions-dev/func-operator\t(devel)\t\n",
  ],
])("upstream's operator gets its clone directory when it is built from %s", async (_source, bytes) => {
  expect((await subjects({ operator: await file(bytes) })).operator.cloneDirectory).toBe("/git-repos");
});

test("only the reference gets the reference's variables", async () => {
  const found = await subjects({ cli: await cli("knative-v1.22.2", ""), operator: await file(binary("v0.3.2")) });

  expect(Object.values(found.operatorCli.env)).toContain("localhost/reference");
  expect(Object.values({ ...found.cli.env, ...found.operator.env })).not.toContain("localhost/reference");
});

test.each([
  ["cli: { descriptor: func@0.1 }", 'there is no descriptor "func@0.1". There are: func-ref, func@1.22, func@1.23'],
  ["cli: { has: [cli:sync], lacks: [cli:sync] }", "lists cli:sync under both cli.has and cli.lacks"],
  ["cli: { has: [operator:ssh] }", "cli.has[0]"],
])("%s is refused", async (text, message) => {
  await expect(readSubjectConfig(await file(text))).rejects.toThrow(message);
});

test("a runtime is of no use without a CLI that builds it and a toolchain, whatever the config file says", async () => {
  const versions = JSON.stringify({ middlewareVersions: { node: { http: "3.0.2" }, go: { http: "v0.22.0" } } });
  const func = await file(`#!/bin/sh\necho '${versions}'\n`);
  const config = await file("features: { operator:builds: true }");
  const found = await subjects({ operatorCli: func, funcUtil: func, config });
  const why = (runtime) => skipReason(["operator:builds"], withRuntime(found, runtime), info);

  expect(why("node")).toBeUndefined();
  expect(why("go")).toBe('this machine cannot build go functions: "go" is not on PATH');
  expect(why("python")).toContain("builds no python functions");
  expect(withRuntime(found, "go").latestMiddleware.operator).toBe("v0.22.0");
});
