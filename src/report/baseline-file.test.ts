import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attempt, checked, failed, record } from "../../test/support/sample-run.ts";
import { UsageError } from "../util/errors.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { parseBaseline, readBaseline, writeBaseline } from "./baseline.ts";
import { judge } from "./judge.ts";

async function fileWith(content: string | Buffer) {
  const file = join(await scratchDir(), "known.yaml");
  await writeFile(file, content);
  return file;
}

const ONE = "schemaVersion: 1\nscenarios:\n  - id: a\n    signature: refusé\n";

test.each([
  ["a BOM and CRLF", `\ufeff${ONE.replaceAll("\n", "\r\n")}`],
  ["bare CRs and a no-break space", ONE.replace("é", "é\u00a0").replaceAll("\n", "\r")],
  ["UTF-16", Buffer.from(`\ufeff${ONE}`, "utf16le")],
  ["document markers and an empty list", `---\n${ONE}invariants:\n---\n`],
  ["a folded signature", ONE.replace("refusé", ">\n      refusé")],
])("reads a baseline with %s", async (_, content) => {
  expect(await readBaseline(await fileWith(content))).toMatchObject({
    scenarios: [{ id: "a", signature: "refusé" }],
    invariants: [],
  });
});

test.each([
  ["", /it is empty/],
  ["scenarios: [", /line 1/],
  [`${ONE}---\n${ONE}`, /2 YAML documents/],
  ["schemaVersion: 2", /schemaVersion: .*expected 1/],
  [ONE.replace("signature", "signatur"), /scenarios\[0\]\.signature/],
  [`${ONE}    link: javascript:alert(1)`, /link: expected an http or https URL/],
  [`${ONE}scenarios: []`, /unique/],
  ["[".repeat(50_000), /nested more than 20 deep/],
  [" ".repeat(2 ** 20 + 1), /limit of 1024 KiB/],
])("refuses bad baseline %#, naming the cause", async (content, cause) => {
  const reading = readBaseline(await fileWith(content));
  await expect(reading).rejects.toThrow(UsageError);
  await expect(reading).rejects.toThrow(cause);
});

test("refuses a missing file and a directory", async () => {
  const dir = await scratchDir();
  await expect(readBaseline(join(dir, "none.yaml"))).rejects.toThrow(/does not exist/);
  await expect(readBaseline(dir)).rejects.toThrow(UsageError);
});

test("a damaged baseline is read or refused, and never crashes the reader", () => {
  fc.assert(
    fc.property(fc.nat(ONE.length), fc.string({ unit: fc.constantFrom(..."*&!:-[]{}|>#\n\t a1") }), (at, junk) => {
      try {
        expect(parseBaseline(ONE.slice(0, at) + junk + ONE.slice(at), "f").baseline.file).toBe("f");
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
    }),
    { seed: 1 },
  );
});

test("a run passes against the baseline written from it, whatever its reasons", async () => {
  const file = join(await scratchDir(), "new", "known.yaml");
  const reason = fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constantFrom("null", "1", "- a: b # c"));
  await fc.assert(
    fc.asyncProperty(reason, reason, async (first, second) => {
      const run = record([failed("a", first), failed("a", second), checked("b", second)]);
      await writeBaseline(file, judge(run));
      expect(judge(run, { baseline: await readBaseline(file) }).verdict).toBe("passed");
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("rewriting keeps what still holds or was not run, with its links, notes and comments", async () => {
  const file = await fileWith(`# Ours.

schemaVersion: 1
signatureVersion: 2
scenarios:
  # About fixed.
  - { id: fixed, signature: old, link: &bug "https://example.com/1" }
  # About holds.
  - { id: holds, signature: old, link: *bug, note: soon }
  - { id: changed, signature: old, link: *bug }
  - { id: not-run, signature: old }
  - { id: racy, signature: old, intermittent: true }
  - { id: erred, signature: old }
`);
  const erred = attempt("erred", { status: "error" });
  const run = [attempt("fixed"), failed("holds", "old"), failed("changed", "new"), attempt("racy"), erred];
  await writeBaseline(file, judge(record([...run, checked("b", "leak"), checked("a", "leak")])));
  expect(await readFile(file, "utf8")).toBe(`# Ours.

schemaVersion: 1
signatureVersion: 2
scenarios:
  - id: changed
    signature: new
  - {id: erred, signature: old}
  # About holds.
  - {id: holds, signature: old, link: https://example.com/1, note: soon}
  - {id: not-run, signature: old}
  - {id: racy, signature: old, intermittent: true}
invariants:
  - id: no-leak
    signature: leak
    seenIn: [a, b]
`);
});

test("rewriting gives old entries the signatures of today, and marks those of which the run says nothing", async () => {
  const file = await fileWith(`${ONE}    note: ours
  # About b.
  - id: b
    signature: wording that is gone
    intermittent: true
  - id: not-run
    signature: old
`);
  const run = record([failed("a", "refusé\nCause: panic: nil"), failed("b", "reworded", { cause: "exit 2" })]);
  await writeBaseline(file, judge(run));
  expect(await readFile(file, "utf8")).toBe(`schemaVersion: 1
signatureVersion: 2
scenarios:
  - id: a
    signature: "refusé | Cause: panic: nil"
    note: ours
  # About b.
  - id: b
    signature: exit 2
    intermittent: true
  - id: not-run
    signature: old
    signatureVersion: 1
invariants: []
`);
});

test("a new file takes links from the previous baseline", async () => {
  const file = join(await scratchDir(), "new.yaml");
  const scenarios = [{ id: "a", signature: "no", link: "https://example.com/1" }];
  await writeBaseline(file, judge(record([failed("a", "no")])), { file: "old.yaml", scenarios, invariants: [] });
  expect((await readBaseline(file)).scenarios).toMatchObject(scenarios);
});

test("neither an unfinished run nor a mistaken path costs a file", async () => {
  const [baseline, other] = [await fileWith(ONE), await fileWith("kind: Deployment\n")];
  await expect(writeBaseline(baseline, judge(record([attempt("a")], { error: "interrupted" })))).rejects.toThrow(
    /did not finish/,
  );
  await expect(writeBaseline(other, judge(record([attempt("a")])))).rejects.toThrow(/not a baseline/);
  expect([await readFile(baseline, "utf8"), await readFile(other, "utf8")]).toEqual([ONE, "kind: Deployment\n"]);
});
