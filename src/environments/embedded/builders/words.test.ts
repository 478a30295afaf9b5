import fc from "fast-check";
import { expect, test } from "vitest";
import { parseDockerfile } from "./buildah/dockerfile.ts";
import { splitWords } from "./words.ts";

test("any value that s2i quotes is read back", () => {
  fc.assert(
    fc.property(fc.array(fc.string()), (values) => {
      const text = values.map((value) => `A="${value.replace(/["$\\]/g, "\\$&")}"`).join(" ");
      expect(splitWords(text, new Map())).toEqual(values.map((value) => `A=${value}`));
    }),
    { seed: 1 },
  );
});

test("variables are replaced only where they are given, and never in single quotes", () => {
  expect(splitWords(`$A "$A b" '$A'`, new Map([["A", "1"]]))).toEqual(["1", "1 b", "$A"]);
  expect(splitWords("a=$A")).toEqual(["a=$A"]);
  expect(() => splitWords('a="b')).toThrow("matching");
});

test("a Dockerfile's lines are joined across comments and CRLF", () => {
  expect(parseDockerfile("from a\r\n\r\nLABEL a=1 \\\r\n# why\r\n b=2\r\n")).toEqual([
    { keyword: "FROM", text: "a" },
    { keyword: "LABEL", text: "a=1  b=2" },
  ]);
});

test("any label that s2i quotes survives the Dockerfile's parser", () => {
  fc.assert(
    fc.property(fc.array(fc.string(), { minLength: 1 }), (values) => {
      const pairs = values.map((value) => `"A"="${value.replace(/["$\\]/g, "\\$&")}"`);
      const [, label] = parseDockerfile(`FROM a\nLABEL ${pairs.join(" \\\n  ")}\nUSER 1\n`);
      expect(splitWords(label?.text ?? "", new Map())).toEqual(values.map((value) => `A=${value}`));
    }),
    { seed: 1 },
  );
});

test.each([
  ["FROM a\nADD x y", "the instruction ADD"],
  ["FROM a\nCOPY --chown=1 x y", "COPY --chown"],
  ["FROM a\nRUN cat <<END\nx\nEND", "RUN with a here-document"],
  ["# escape=`\nFROM a", "the escape directive"],
  ["FROM a\nFROM b", "build stages"],
])("%j is refused by name", (text, what) => {
  expect(() => parseDockerfile(text)).toThrow(`does not support ${what}; use --env kind`);
});
