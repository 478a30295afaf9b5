import { describe, expect, test } from "vitest";
import { readSecret } from "../credentials/reader.ts";
import { UsageError } from "../util/errors.ts";
import { parseInput, readSecrets } from "./input.ts";

const image = { host: "registry.example.com", repository: "team/hello" };
const entries = { "registry.example.com": { username: "ci", password: "fäke" } };
const config = JSON.stringify({ auths: entries });
const encoded = Buffer.from(config).toString("base64");
const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "pull" }, type: "kubernetes.io/dockerconfigjson" };
const stored = { ...secret, data: { ".dockerconfigjson": encoded } };
const head = `apiVersion: v1\nkind: Secret\nmetadata:\n  name: pull\ntype: kubernetes.io/dockerconfigjson\n`;
const yaml = `${head}stringData:\n  .dockerconfigjson: |\n    ${config}\n`;
const pretty = (value: unknown): string => `${JSON.stringify(value, null, 4)}\n`;

const FORMS = {
  "YAML with stringData": yaml,
  "YAML with data": `${head}data:\n  .dockerconfigjson: ${encoded}\n`,
  "wrapped base64": `${head}data:\n  .dockerconfigjson: |\n    ${encoded.slice(0, 40)}\n    ${encoded.slice(40)}\n`,
  "stringData over data": `${yaml}data:\n  .dockerconfigjson: e30=\n`,
  "kubectl get": yaml.replace(
    "metadata:",
    "metadata:\n  creationTimestamp: 2026-01-02T03:04:05Z\n  labels:\n    day: 2026-01-02",
  ),
  "a rendered chart": `---\n# Source: a.yaml\n---\nkind: ConfigMap\ndata: {a: 1, a: 2}\n---\nkind: Secret\napiVersion: other.io/v1\n---\n${yaml}...\n---\n`,
  "anchors and merge keys": yaml.replace(
    "metadata:",
    "metadata:\n  annotations: &labels {a: b}\n  labels:\n    <<: *labels",
  ),
  JSON: pretty(stored),
  "JSON values in a row": pretty({ kind: "ConfigMap" }) + pretty(stored),
  "a List": pretty({ apiVersion: "v1", kind: "List", items: [{ kind: "Service" }, null, stored] }),
  "a SecretList": pretty({
    apiVersion: "v1",
    kind: "SecretList",
    items: [{ ...stored, kind: undefined, apiVersion: undefined }],
  }),
  "a docker config": JSON.stringify({ auths: entries, currentContext: "desktop" }, null, "\t"),
  "a legacy docker config": pretty(entries),
};

const SAVED_AS: Record<string, (text: string) => Buffer> = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with a mark and CRLF": (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`),
  CR: (text) => Buffer.from(text.replaceAll("\n", "\r")),
  "PowerShell's UTF-16": (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "big-endian UTF-16": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
};

describe.each(Object.entries(FORMS))("%s", (_, text) => {
  test.each(Object.entries(SAVED_AS))("saved as %s", (_, save) => {
    const { secrets } = parseInput(save(text), "file");
    expect(secrets.map((one) => [one.flaw, readSecret(one, image)])).toMatchObject([
      [undefined, { credentials: { kind: "password", username: "ci", password: "fäke" } }],
    ]);
  });
});

test.each([
  [`${head}stringData:\n  .dockerconfigjson: ${config}\n`, "put the JSON in quotes"],
  [`${head}data:\n  .dockerconfigjson: '${config}'\n`, "belongs under stringData"],
  [yaml.replace("  name: pull\n", ""), "metadata.name is missing"],
  [yaml.replace("apiVersion: v1\n", ""), "apiVersion is missing"],
  [yaml.replace("v1", "core/v1"), "apiVersion must be v1"],
  [yaml.replace("kind: Secret\n", ""), "kind is missing"],
  [yaml.replace("kind: Secret", "kind: secret"), "kind must be Secret"],
  [`${yaml}namespace: team\n`, "cannot have namespace"],
  [yaml.replace("metadata:", "metadata:\n  lables: {}"), "cannot have metadata.lables"],
  [pretty({ apiVersion: "v1", kind: "List", items: [{ items: [stored] }] }), "no List inside a List"],
  [pretty([stored]), "no bare array"],
  [pretty({ kind: "List", items: [stored] }), "the List around it needs apiVersion"],
])("slip %# is understood, and kept as the API server's refusal", (text, flaw) => {
  const [found = {}] = parseInput(Buffer.from(text), "file").secrets;
  expect(found).toMatchObject({ flaw: expect.stringContaining(flaw) });
  expect(readSecret(found, image)).toMatchObject({ credentials: { username: "ci" } });
});

test("a name picks one Secret, or names a docker config", () => {
  const two = Buffer.from(`${yaml}---\n${yaml.replace("pull", "other")}`);
  expect(parseInput(two, "file", "other").secrets).toMatchObject([{ metadata: { name: "other" } }]);
  expect(parseInput(Buffer.from(config), "file", "mine").secrets).toMatchObject([{ metadata: { name: "mine" } }]);
  expect(() => parseInput(two, "file", "third")).toThrow("file holds no Secret named third");
});

const bomb = (use: (alias: string) => string): string =>
  Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} ${use(`*a${n}`)}`).reduce(
    (all, line) => `${all}\n${line}`,
    "a0: &a0 {k: v}",
  );

test.each([
  ["nothing", "# only a comment\n", "file is empty"],
  ["a docker config with a comment", `// mine\n${config}`, /not valid (YAML or )?JSON/],
  ["other kinds", "kind: ConfigMap\n", "holds no Secret and is no docker config"],
  [
    "a syntax error",
    `${head}data: "fäke\n  - x: [`,
    /^file is not valid YAML or JSON at line \d+, column \d+ \([a-z ]+\)$/,
  ],
  [
    "a number for a label",
    yaml.replace("metadata:", "metadata:\n  labels: {v: 1.0}"),
    "each value in metadata.labels must be a string",
  ],
  ["a list for data", `${head}data: [a]\n`, "file: in Secret pull, data must be a map"],
  ["binary data", "\x1f\x08\0\0\0", "is not text"],
  [
    "Windows-1252",
    Buffer.from(yaml, "latin1"),
    "file is not text in UTF-8, or in UTF-16 with a byte order mark (line 8)",
  ],
  ["deep JSON", "[".repeat(101) + "]".repeat(101), "nested more than 100"],
  ["deep flow YAML", `a: ${"[".repeat(2 ** 20)}`, "nested more than 100"],
  ["deep block YAML", "- ".repeat(2 ** 20), "nested more than 100"],
  ["a circular alias", "a: &a [*a]", "nested more than 100"],
  ["an unknown alias", "a: *fäke", /^file is not valid .* \(unidentified alias\)$/],
  ["an alias bomb", bomb((alias) => `[${alias}, ${alias}]`), "once its aliases are expanded"],
  ["a merge bomb", bomb((alias) => `{<<: [${alias}, ${alias}]}`), "once its aliases are expanded"],
  ["a circular merge", "a: &a {<<: *a}", "nested more than 100"],
  ["large aliases", `a: &a ${"x".repeat(2 ** 20)}\nb: [${"*a,".repeat(10)}]`, "once its aliases are expanded"],
])("%s is refused", (_, text, message) => {
  const parse = (): unknown => parseInput(Buffer.from(text), "file");
  expect(parse).toThrow(message);
  expect(parse).toThrow(UsageError);
});

test("input just within the limits is read", () => {
  const text = `${yaml}deep: ${"[".repeat(99)}1${"]".repeat(99)}\na: &a 1\nb: [${"*a,".repeat(100)}]`;
  expect(parseInput(Buffer.from(text), "file").secrets).toHaveLength(1);
});

test("an endless or missing file is refused", async () => {
  await expect(readSecrets("/dev/zero", image)).rejects.toThrow("/dev/zero: it is larger than the limit of 8192 KiB");
  await expect(readSecrets("/no/such/file", image)).rejects.toThrow("cannot read /no/such/file: no such file");
});
