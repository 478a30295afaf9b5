import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";

const sandbox = await Sandbox.create(process.env);
afterAll(() => sandbox[Symbol.asyncDispose]());
await writeFile(join(sandbox.dir, "plain"), "kind: ConfigMap\napiVersion: v1\nmetadata: { name: a }\n");
await writeFile(join(sandbox.dir, "typo.yaml"), "\uFEFFfeatures:\r\n  operator:shh: true\r\n");
await writeFile(join(sandbox.dir, "deep.yaml"), "[".repeat(50_000));

test.each([
  ["run --nonsense", "unknown option"],
  ["run --env cloud", "embedded, kind, existing"],
  ["run --suite nope", 'no suite "nope"'],
  ["run --scenario handover", "Did you mean: engine-handover-pack, engine-handover-s2i, secret-handover,"],
  ["run --profile strict", "contract, all"],
  ["run --require cli:snyc", 'no feature "cli:snyc"'],
  ["run --shard 3/2", "I from 1 to N"],
  ["run --repeat 0", "from 1 to 999"],
  ["run --mutant nope", 'no mutant "nope"'],
  ["run --name ../x", "lower-case letters"],
  ["run --name never-started", 'no environment named "never-started"'],
  ["run --cli ./absent", 'no file "./absent"'],
  ["run --operator-image=", "--operator-image is empty"],
  ["run --env kind --operator-installed --keep --name never-started", "a new kind cluster has no operator"],
  ["run --cli plain", "not executable"],
  ["run --operator-image localhost/op:1", "needs --operator-manifest"],
  ["run --operator-installed", "needs --env kind or --env existing"],
  ["run --cli func@1.22", "Name one as func@"],
  ["run --operator func@1.22.2", "is no release of func-operator"],
  ["run --operator func-operator@0.3.2 --operator-manifest plain", "brings its own manifest"],
  ["run --env kind --operator func-operator@0.3.2 --operator-cli func@1.22.2", "a pod brings its own CLI"],
  ["run --operator plain --operator-installed", "only one of"],
  ["run --operator-manifest plain", "does not hold the CRD"],
  ["run --operator-manifest deep.yaml", "nested more than"],
  ["run --config typo.yaml", "operator:shh"],
  ["run --config deep.yaml", "nested more than"],
  ["run --context staging", "for --env existing"],
  ["run --report-dir plain/results", "cannot write reports"],
  ["run --env existing", "--context"],
])("%s exits with 2 and names the cause", async (line, cause) => {
  const { code, stderr } = await sandbox.run(line.split(" "));
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await sandbox.environments()).toEqual([]);
});

test("list --json prints the public fields of each scenario", async () => {
  const { code, stdout } = await sandbox.run(["list", "--json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toContainEqual({
    id: "secret-handover",
    suite: "secrets",
    title: expect.any(String),
    level: "must",
    basis: "documented",
    source: expect.stringContaining("README.md"),
    judges: ["cli", "operator", "operatorCli"],
    harm: "outage",
    replaces: [],
  });
});
