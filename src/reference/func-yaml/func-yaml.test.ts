import { mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratchDir } from "../../util/scratch-dir.ts";
import {
  editFuncYaml,
  faultsOf,
  loadFuncYaml,
  loadGlobalConfig,
  NoFunctionError,
  parseFuncYaml,
  saveFuncYaml,
} from "./index.ts";

const HEAD = "specVersion: 0.36.0\nname: hello\nruntime: node\n";

test("scalars keep the text that was written", () => {
  const f = parseFuncYaml(
    `${HEAD}build: {git: {revision: 1.10}}\nrun: {envs: [{name: A, value: 007}, {name: B, value: ""}]}`,
  );
  expect(f.build.git.revision).toBe("1.10");
  expect(f.run.envs).toEqual([
    { name: "A", value: "007" },
    { name: "B", value: "" },
  ]);
});

test("an old flat file is migrated, and its comments move with their keys", () => {
  const old = `version: 0.19.0
name: hello
runtime: node
namespace: team
builder: example.test/builder
build: local
# why we need this
envs:
- name: A
  value: b
volumes:
- path: /data
  presistentVolumeClaim: {claimName: data}
invocation: {format: cloudevent}
options: {scale: {min: 1}}
annotations: {}
git: {}
`;
  expect(parseFuncYaml(old)).toMatchObject({
    specVersion: "0.36.0",
    invoke: "cloudevent",
    build: { builderImages: { pack: "example.test/builder" } },
    run: { envs: [{ name: "A", value: "b" }], volumes: [{ persistentVolumeClaim: { claimName: "data" } }] },
    deploy: { namespace: "team", options: { scale: { min: 1 } } },
  });
  const edited = editFuncYaml(old, {});
  expect(edited).toContain("  # why we need this\n  envs:");
  expect(parseFuncYaml(edited)).toEqual(parseFuncYaml(old));
});

test("the keys of 0.37 and 0.38 are read, and written back under their own names", () => {
  const later = "specVersion: 0.38.0\nname: a\nruntime: go\nscale: {max: 3}\nbuild:\n  source: {url: u, dir: d}\n";
  expect(parseFuncYaml(later)).toMatchObject({
    build: { git: { url: "u", contextDir: "d" } },
    deploy: { options: { scale: { max: 3 } } },
  });
  expect(parse(editFuncYaml(later, { "build.git.contextDir": "e" })).build).toEqual({ source: { url: "u", dir: "e" } });
});

test("an edit keeps comments, unknown keys and CRLF", () => {
  const file = (lines: string) => `# top\n${HEAD}mine: [1.10, 0x1F]\n${lines}`.replaceAll("\n", "\r\n");
  const before = file(
    "registry: a # ours\nrun:\n  envs:\n  - name: A # first\n    value: x\n  - name: B\n    value: y\ndeploy:\n",
  );
  const edits = { registry: "b", "run.envs": [{ name: "A", value: "no" }], "deploy.managementDisabled": true };
  expect(editFuncYaml(before, edits)).toBe(
    file(
      'registry: b # ours\nrun:\n  envs:\n  - name: A # first\n    value: "no"\ndeploy:\n  managementDisabled: true\n',
    ),
  );
});

test.each([
  ["", "expected a mapping with a name and a runtime"],
  ["name: a\n", "runtime: expected the function's runtime"],
  ["specVersion: new\nname: a\nruntime: go", "specVersion: expected a version such as 0.36.0"],
  [`${HEAD}name: b`, "not valid YAML at line 4 (duplicate key)"],
  [`${HEAD}---\n${HEAD}`, "holds several documents"],
  [`${HEAD}deploy: {options: {scale: {min: -1}}}`, "deploy.options.scale.min: expected a whole number"],
  [`${HEAD}run: {envs: A}`, "run.envs: expected a list"],
  [`${HEAD}x: ${"[".repeat(20_000)}`, "nested more than 32"],
  [`${HEAD}x: &x [*x]`, "nested more than 32"],
  [`${HEAD}#${"x".repeat(300_000)}`, "larger than 256 KiB"],
  [`${HEAD}a: &a [${"x,".repeat(9)}]\nb: &b [${"*a,".repeat(20)}]\nc: [${"*b,".repeat(20)}]`, "alias count"],
])("bad file %# is refused", (text, message) => {
  expect(() => parseFuncYaml(text)).toThrow(message);
});

test("unknown keys are listed, and none of upstream's own is among them", () => {
  const text = `${HEAD}envs: [a]\nbuild: {pvcSize: 1Gi}\nrun: {envs: [{name: A, vaule: b}]}\ndeploy: {serviceAccount: a, annotations: {any: b}}`;
  expect(parseFuncYaml(text).unknownKeys).toEqual(["envs", "run.envs.0.vaule", "deploy.serviceAccount"]);
});

test.each([
  ["run: {envs: [{name: A, value: a}, {name: A, value: b}]}", "run.envs.1 sets A a second time"],
  ["run: {envs: [{name: A}]}", "run.envs.0 needs a value"],
  ["build: {buildEnvs: [{value: a}]}", "build.buildEnvs.0 needs a name"],
  ["build: {buildEnvs: [{name: 1 A, value: a}]}", "build.buildEnvs.0.name is not a valid name"],
  ["build: {builder: docker}", "build.builder must be"],
  ["run: {volumes: [{path: /a, secret: s}, {path: /a/, secret: t}]}", "run.volumes.1 needs a path of its own"],
  ["run: {volumes: [{path: /a, secret: s, configMap: c}]}", "run.volumes.0 needs"],
  ["run: {volumes: [{path: /a, emptyDir: {medium: memory}}]}", "run.volumes.0.emptyDir.medium"],
  ["deploy: {labels: [{key: a/b/c}]}", "deploy.labels.0.key"],
  ["deploy: {labels: [{key: a.test/b, value: two words}]}", "deploy.labels.0.value"],
  ["deploy: {options: {scale: {min: 2, max: 1}}}", "scale.max must not be less than min"],
  ["deploy: {options: {resources: {limits: {cpu: 0.5, memory: 256MB}}}}", "resources.limits.memory must be a quantity"],
  ["domain: Example.Test", "domain must be"],
  ["invoke: event", "invoke must be"],
])("%s opens, and has one fault", (text, fault) => {
  expect(faultsOf(parseFuncYaml(HEAD + text))).toEqual([expect.stringContaining(fault)]);
});

test("the global config is read like func.yaml, and a wrong value is named", async () => {
  const file = join(await scratchDir(), "config.yaml");
  const load = (content: string | Buffer) => writeFile(file, content).then(() => loadGlobalConfig(file));
  const text = '\uFEFF---\r\nnamespace: 007\r\nregistryInsecure: "true"\r\nverbose: true\r\n---\r\n';
  expect(await load(Buffer.from(text, "utf16le"))).toEqual({ namespace: "007", registryInsecure: true });
  expect(await load("# nothing yet")).toEqual({});
  await expect(load("registry: [a]")).rejects.toThrow("config.yaml: registry: expected text");
  await expect(load("registry=a")).rejects.toThrow("config.yaml: expected a mapping");
});

test("any value that is written is read back, by us and by a YAML 1.1 reader", () => {
  const awkward = fc.constantFrom("1.10", "yes", "~", "null", "", "a: b", "a\nb", "2020-01-01", "{{ env:X }}", "0o7");
  fc.assert(
    fc.property(fc.oneof(awkward, fc.string()), (value) => {
      const edited = editFuncYaml(HEAD, { "run.envs": [{ name: "A", value }] });
      expect(parseFuncYaml(edited).run.envs).toEqual([{ name: "A", value }]);
      expect(parse(edited, { version: "1.1" }).run.envs).toEqual([{ name: "A", value }]);
    }),
    { seed: 1 },
  );
});

test("saving keeps the file's mode and leaves nothing beside it", async () => {
  const dir = await scratchDir();
  await writeFile(join(dir, "func.yaml"), Buffer.from(`\uFEFF${HEAD}`, "utf16le"), { mode: 0o640 });
  await saveFuncYaml(dir, { "deploy.namespace": "team" });
  expect((await loadFuncYaml(dir)).deploy.namespace).toBe("team");
  expect((await stat(join(dir, "func.yaml"))).mode & 0o777).toBe(0o640);
  expect(await readdir(dir)).toEqual(["func.yaml"]);
});

test("saving what is already there does not touch the file", async () => {
  const dir = await scratchDir();
  await writeFile(join(dir, "func.yaml"), `${HEAD}registry:    a`);
  await saveFuncYaml(dir, { registry: "a", image: undefined });
  expect(await readFile(join(dir, "func.yaml"), "utf8")).toBe(`${HEAD}registry:    a`);
});

test("a missing file and a link out of the repository are told apart", async () => {
  const dir = await scratchDir();
  const repository = join(dir, "repository");
  await mkdir(repository);
  await expect(loadFuncYaml(repository)).rejects.toThrow(NoFunctionError);
  await writeFile(join(dir, "outside"), HEAD);
  await symlink("../outside", join(repository, "func.yaml"));
  await expect(loadFuncYaml(repository, repository)).rejects.toThrow("outside the repository");
});
