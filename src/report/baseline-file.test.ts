import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attempt, check, checked, failed, miss, NO_LEAK, record, withChecks } from "../../test/support/sample-run.ts";
import { UsageError } from "../util/errors.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "../verdict/judge.ts";
import { parseBaseline, readBaseline, writeBaseline } from "./baseline-file.ts";
import { factsOf } from "./wording.ts";

async function fileWith(content: string | Buffer) {
  const file = join(await scratchDir(), "known.yaml");
  await writeFile(file, content);
  return file;
}

const ONE = "schemaVersion: 2\nscenarios:\n  - id: a\n    check: main\n    signature: refusé\n";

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
  ["schemaVersion: 3", /schemaVersion: .*expected 2/],
  [ONE.replace("    check: main\n", ""), /scenarios\[0\]\.check: expected the name of the check/],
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
      const run = record([
        failed("a", first),
        failed("a", second),
        checked("b", `a log: ${second}`),
        withChecks("c", miss(`x${first}`, second)),
      ]);
      await writeBaseline(file, judge(run));
      expect(judge(run, { baseline: await readBaseline(file) }).verdict).toBe("passed");
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a baseline names its func-utils, and a run with another says how to pin it", async () => {
  const file = await fileWith(ONE);
  const { subjects } = record([]);
  const runWith = (funcUtils) => record([attempt("a")], { subjects: { ...subjects, funcUtils } });
  await writeBaseline(file, judge(runWith("utils@sha256:1")));
  const baseline = await readBaseline(file);
  const facts = (funcUtils) => Object.fromEntries(factsOf(judge(runWith(funcUtils), { baseline })));

  expect(facts("utils@sha256:2")).toMatchObject({
    "func-utils": "utils@sha256:2",
    "Written with": expect.stringContaining("--func-util utils@sha256:1"),
  });
  expect(facts("utils@sha256:1")).not.toHaveProperty("Written with");
});

test("rewriting keeps what still holds or was not run, with its links, notes and comments", async () => {
  const file = await fileWith(`# Ours.

schemaVersion: 2
signatureVersion: 3
scenarios:
  # About fixed.
  - { id: a, check: fixed, signature: old, link: &bug "https://example.com/1" }
  # About holds.
  - { id: a, check: holds, signature: old, link: *bug, note: soon }
  - { id: a, check: changed, signature: old, link: *bug }
  - { id: a, check: blocked, signature: old }
  - { id: a, check: racy, signature: old, intermittent: true }
  - { id: erred, check: main, signature: old }
  - { id: not-run, check: main, signature: old }
  - { id: retired, check: taken over, signature: old, note: moves }
`);
  const misses = [miss("holds", "old"), miss("changed", "new"), miss("taken over", "old")];
  const a = attempt("a", {
    checks: [check("fixed"), check("blocked", "blocked"), check("racy"), ...misses],
    replaces: ["retired"],
  });
  const erred = attempt("erred", { status: "error" });
  await writeBaseline(file, judge(record([a, erred, checked("c", "a log"), checked("b", "a log")])));
  expect(await readFile(file, "utf8")).toBe(`# Ours.

schemaVersion: 2
signatureVersion: 3
scenarios:
  - {id: a, check: blocked, signature: old}
  - id: a
    check: changed
    signature: new
  # About holds.
  - {id: a, check: holds, signature: old, link: https://example.com/1, note: soon}
  - {id: a, check: racy, signature: old, intermittent: true}
  - {id: a, check: taken over, signature: old, note: moves}
  - {id: erred, check: main, signature: old}
  - {id: not-run, check: main, signature: old}
invariants:
  - id: no-leak
    place: a log
    signature: password
    seenIn: [b, c]
`);
});

test.each([
  ["scenario", "abcdefgh"],
  ["run", "abcde"],
] as const)("with the reach %s, a violation is listed for the scenarios %s, over several runs", async (reach, ids) => {
  const file = join(await scratchDir(), "known.yaml");
  const write = (leaking: string, ...others: ReturnType<typeof checked>[]) => {
    const attempts = [...[...leaking].map((id) => checked(id, "a log")), ...others];
    return writeBaseline(file, judge(record(attempts, { invariants: [{ ...NO_LEAK, reach }] })));
  };
  await write("abcdefgz");
  await write("h", checked("z"));
  expect((await readBaseline(file)).invariants).toMatchObject([{ seenIn: [...ids] }]);
});

test("a new file takes links from the previous baseline", async () => {
  const file = join(await scratchDir(), "new.yaml");
  const scenarios = [{ id: "a", check: "main", signature: "no", link: "https://example.com/1" }];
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

test("a baseline neither judges nor records a run with another runtime", async () => {
  const [usual, forGo] = [await fileWith(ONE), await fileWith("")];
  const run = (runtime) => record([failed("a", "another cause")], { runtime });
  await writeBaseline(forGo, judge(run("go")));
  const baselines = { usual: await readBaseline(usual), go: await readBaseline(forGo) };

  expect(judge(run("go"), { baseline: baselines.go }).verdict).toBe("passed");
  expect(judge(run("node"), { baseline: baselines.usual }).verdict).toBe("failed");
  expect(() => judge(run(undefined), { baseline: baselines.go })).toThrow("is for runs with --runtime go");
  expect(() => judge(run("go"), { baseline: baselines.usual })).toThrow("is for runs without --runtime go");
  await expect(writeBaseline(usual, judge(run("go")))).rejects.toThrow(UsageError);
  expect(await readFile(usual, "utf8")).toBe(ONE);
});
