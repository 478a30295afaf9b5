// `kubectl label --local` reads a file with the code of `kubectl apply`, and prints the objects that it found.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { ensureTools } from "../environments/tools/index.ts";
import { runProcess } from "../process/group.ts";
import { decodeText } from "../util/decode.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { parseManifests } from "./manifests.ts";

let kubectl: string;
beforeAll(async () => {
  ({ kubectl } = await ensureTools(["kubectl"], { env: process.env }));
});

/** Resolves with whether kubectl took the file. */
async function expectSameAsKubectl(content) {
  const dir = await scratchDir();
  const file = join(dir, "manifest");
  await writeFile(file, content);
  const args = ["label", "--local", "--filename", file, "--output=json", "unset-"];
  const { code, stdout, stderr } = await runProcess(kubectl, args, { env: { HOME: dir } });
  const text = decodeText(await readFile(file));
  if (code !== 0) {
    expect(() => parseManifests(text, "file"), `${text}\n${stderr}`).toThrow(/^file/);
    return false;
  }
  const theirs = JSON.parse(`[${stdout.replaceAll("}\n{", "},{")}]`);
  for (const { metadata } of theirs) delete metadata.labels;
  expect(parseManifests(text, "file"), text).toEqual(theirs);
  return true;
}

const HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n";
const SCALARS =
  `y n Yes NO on oFF True ~ null Null nULL 0644 0o17 0O17 089 0x1F 0X1f -0x1 0b11 1_000 +1 -0 00 1e3 1E-2 1. .5 +.5
  1.2.3 1:30 12:30:45 1234e567 2020-01-02 2020-01-02T03:04:05Z 500m 0x _1 = << . e3 0.10 a#b é`.split(/\s+/);
const SPECS = [
  "a: 1\n  a: 2",
  "a: 1\n...",
  "on: 1\n  80: 2\n  0x10: 3\n  __proto__: 4\n  '<<': 5",
  "x: &x {a: 1, b: 2, 80: c}\n  z:\n    a: 0\n    <<: *x\n    b: 3\n    80: d",
  "x: &x {a: 1}\n  w: &w {a: 2, b: 2}\n  z: {<<: [*x, *w]}\n  v:\n    <<: *x\n    <<: *w",
  `x: &x [1]\n  z: [${"*x, ".repeat(150)}]`,
  'a: [\n  "b",\n  "c"\n  ]',
  "a: '{\n  \"b\": 1\n}'",
  'a: "b\\x41\\u00e9\n  c"',
  "a: |\n    b\n    --- c\n\n  d: >-\n    e\n    f\n  g: |+\n    h\n",
  "a: !!str 1\n  b: !!binary aGk=\n  c: !own d\n  e: !!float 1\n  f: !own {g: 1}\n  h: !!int '7'",
  "a:\tb # c\n  d: {e, f: }\n  items: [1]",
];

test("each plain value, and each form of YAML, means what it means to kubectl", async () => {
  const specs = [...SCALARS.map((text) => `a: ${text}`), ...SPECS];
  expect(await expectSameAsKubectl(specs.map((spec) => `${HEAD}spec:\n  ${spec}\n`).join("---\n"))).toBe(true);
});

test.each([
  `${HEAD}a: .inf`,
  `${HEAD}a: {{ b }}`,
  `${HEAD}a: {<<: 1}`,
  `${HEAD}a: &a 1\n---\n${HEAD}a: *a`,
  `${HEAD}--- a\n${HEAD}`,
  `${HEAD}---\ntext`,
  "- kind: Widget",
  "metadata: {name: a}",
])("%j is refused by both", async (text) => {
  expect(await expectSameAsKubectl(text)).toBe(false);
});

test("streams of objects and Lists give the objects that kubectl finds", async () => {
  const name = fc.nat(99).map((number) => ({ name: `n${number}` }));
  const object = fc.record({ apiVersion: fc.constant("v1"), kind: fc.constant("ConfigMap"), metadata: name });
  const list = (kind, item) =>
    fc.option(fc.array(item, { maxLength: 3 })).map((items) => ({ apiVersion: "v1", kind, items }));
  const value = fc.oneof(object, list("List", object), list("SecretList", fc.record({ metadata: name })));
  const json = fc.tuple(value, fc.constantFrom(0, 2, "\t")).map(([one, gap]) => JSON.stringify(one, null, gap));
  const scalar = fc.oneof(fc.constantFrom(...SCALARS), fc.stringMatching(/^[-+]?[0-9.][0-9_.:eExob]{0,4}[0-9]$/));
  const spec = fc.oneof(
    fc.constantFrom(...SPECS),
    fc.array(scalar, { minLength: 1 }).map((all) => `- ${all.join("\n  - ")}`),
  );
  const yaml = spec.map((text) => `${HEAD}spec:\n  ${text}`);
  const document = fc.oneof({ weight: 3, arbitrary: yaml }, json, fc.constantFrom("", "# only this", "null"));
  const joined = (part, ...gaps) =>
    fc
      .array(fc.tuple(part, fc.constantFrom(...gaps)), { minLength: 1, maxLength: 6 })
      .map((parts) => parts.flat().join(""));
  const stream = fc.oneof(joined(json, "", " ", "\n"), {
    weight: 3,
    arbitrary: joined(document, "\n---\n", "\n--- # next\n", "\n--- #\n---\n", "\n---  \n"),
  });
  const save = fc.constantFrom(
    (text) => text,
    (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  );
  let taken = 0;
  const property = fc.asyncProperty(stream, save, async (text, write) => {
    if (await expectSameAsKubectl(write(text))) taken++;
  });
  await fc.assert(property, { seed: 4081, numRuns: 40, endOnFailure: true });
  expect(taken).toBeGreaterThan(30);
});

test("a List inside a List is opened too, although kubectl 1.34 stops at it", () => {
  const [inner, outer] = ["inner", "outer"].map((name) => ({ apiVersion: "v1", kind: "Secret", metadata: { name } }));
  const list = (...items) => ({ apiVersion: "v1", kind: "List", items });
  expect(parseManifests(JSON.stringify(list(list(inner), outer)), "file")).toEqual([outer, inner]);
});
