import fc from "fast-check";
import { expect, test } from "vitest";
import { LongText } from "./long-text.ts";
import { Names } from "./names.ts";
import { seal } from "./seal.ts";
import { decodeRecord, encodeRecord } from "./storage.ts";

function names(): Names {
  const all = new Names();
  all.name("git-token-x7k2p", "namespace");
  all.name("127.0.0.1:4000", "registry");
  all.name("127.0.0.1:4001", "registry");
  all.credential("s3cr3t-pass", "registry-password");
  return all;
}
const log = (text, time = 0) => ({ source: "operator", time, text });
const change = (object) => ({ source: "object", time: 0, type: "modified", object });
const stored = (entries, hidden?) => decodeRecord(seal(entries, names(), hidden).record);

test("what the harness made has its stable name, and nothing else is touched", () => {
  expect(stored([log("git-token-x7k2p-images at 127.0.0.1:4001, not 127.0.0.1:40001, with 500m")])).toEqual([
    log("<namespace>-images at <registry-2>, not 127.0.0.1:40001, with 500m"),
  ]);
});

test("no credential, Secret's value or secret of the user's is stored, in a text or in a key", () => {
  const data = { a: btoa("me:s3cr3t-pass"), b: btoa("unheard-of"), c: btoa("unheard-of") };
  const files = { source: "files", time: 0, files: { "tmp/s3cr3t-pass": { mode: "644" } } };

  const [secret, line, left] = stored(
    [change({ kind: "Secret", metadata: {}, data }), log('"s3cr3t-pass" unheard-of users-own'), files],
    ["users-own"],
  );

  expect(secret.object.data).toEqual({
    a: "[redacted:value-1 with registry-password]",
    b: "[redacted:value-2]",
    c: "[redacted:value-2]",
  });
  expect(line.text).toBe('"[redacted:registry-password]" [redacted] [redacted]');
  expect(Object.keys(left.files)).toEqual(["tmp/[redacted:registry-password]"]);
});

test("a source that overflows keeps its start and its end, and pushes out no other", () => {
  const lines = Array.from({ length: 2_500 }, (_, n) => log(`line ${n}`, n));

  const kept = stored([...lines, { source: "step", time: 1_200, summary: "Push" }]);

  expect(kept.slice(999, 1_003)).toMatchObject([
    { text: "line 999" },
    { source: "gap", of: "operator", count: 500 },
    { summary: "Push" },
    { text: "line 1500" },
  ]);
});

test("every version of an object comes back as it was", () => {
  const version = fc.dictionary(
    fc.constantFrom("a", "b/c", "~"),
    fc.jsonValue({ maxDepth: 2, stringUnit: "grapheme-ascii" }),
  );
  fc.assert(
    fc.property(fc.array(version, { maxLength: 5 }), (specs) => {
      const objects = JSON.parse(JSON.stringify(specs.map((spec) => ({ metadata: { uid: "1" }, spec }))));
      expect(decodeRecord(encodeRecord(objects.map(change))).map(({ object }) => object)).toEqual(objects);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("output without end keeps its ends, and a credential in the part that is cut is still found", () => {
  const text = new LongText(names().credentials);
  const filler = `${"x".repeat(1023)}\n`.repeat(1024);
  for (const chunk of ["first\n", filler, "s3cr3t-pass\n", filler, filler, "last\n"]) text.add(chunk);

  expect(text.credentials).toEqual(["registry-password"]);
  expect(`${text}`).toMatch(/^first\n[x\n]+\[… cut …\]\n[x\n]+last\n$/);
});
