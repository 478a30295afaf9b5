import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildGoSubject, goSource, hasGo } from "../../test/support/go.ts";
import { Sandbox } from "../../test/support/harness.ts";
import { runProcess } from "../process/group.ts";
import { counted, newCounterDirectory, PROBES } from "../subjects/counting.ts";
import { UsageError } from "../util/errors.ts";
import { Collector } from "./collector.ts";
import { type Coverage, joinReaches } from "./coverage.ts";
import { readDiff } from "./diff.ts";
import { selectByCoverage } from "./select.ts";
import { readCoverage, writeCoverage } from "./store.ts";

const SHOP = "shop/shop.go";
const ids = ["none", "plum", "apple", "pear", "help"];
const priced = ["none", "plum", "apple", "pear"];

const patch = (path, before, after, context = 3) =>
  `diff --git a/${path} b/${path}\n${createTwoFilesPatch(`a/${path}`, `b/${path}`, before, after, "", "", { context }).replace(/^=+\n/, "")}`;
const sourceOf = (path) => readFileSync(join(goSource, path), "utf8");
function edit(path, ...pairs) {
  const edited = pairs.reduce((text, [find, put]) => {
    expect(text).toContain(find);
    return text.replace(find, put);
  }, sourceOf(path));
  return patch(path, sourceOf(path), edited);
}
const newFile = (path, text) => patch(path, "", text).replace(`--- a/${path}`, "--- /dev/null");

describe.skipIf(!hasGo)("with the coverage of a real Go program", () => {
  let sandbox: Sandbox;
  let coverage: Coverage;
  const select = (diff, from = ids, base = coverage) =>
    selectByCoverage(
      base,
      readDiff(diff),
      from.map((id) => ({ id, redoesKilledWork: id.startsWith("redoes") })),
    );

  beforeAll(async () => {
    sandbox = await Sandbox.create({});
    const [file, ...args] = counted([await buildGoSubject(sandbox.dir, "-cover")]);
    const counting = { dir: join(sandbox.dir, "counters"), uncovered: [] };
    const all = [...ids, "crash"];
    for (const [namespace, arg] of [...all.map((id) => [id, id]), [PROBES, "version"]]) {
      await runProcess(file, [...args, arg], { env: { GOCOVERDIR: newCounterDirectory(counting, namespace) } });
    }
    await writeCoverage(new Collector(counting).finish(all.map((id) => ({ id, namespace: id }))), sandbox.dir);
    coverage = await readCoverage(sandbox.dir);
  });
  afterAll(() => sandbox[Symbol.asyncDispose]());

  test.each([
    ["a statement", ["price *= 2", "price *= 3"], ["pear"]],
    ["a deletion", ["\t\tprice--\n", ""], ["apple"]],
    ["an insertion into a block", ["\t\tprice *= 2\n", "\t\tprice *= 2\n\t\tprice++\n"], ["pear"]],
    ["an insertion between blocks", ["\tprice := base\n", "\tprintln()\n\tprice := base\n"], ["plum", "apple", "pear"]],
    ["an insertion at the end of a case", ["\t\tprice--\n", "\t\tprice--\n\t\tprice--\n"], ["apple"]],
    ["a condition, with those who took the branch first", ['== "pear"', '== "plum"'], ["pear", "plum", "apple"]],
    ["a case, which all before it have tried", ['case "apple"', 'case "plum"'], ["apple", "none", "plum", "pear"]],
    ["a new case", ["\t\tprice--\n", '\t\tprice--\n\tcase "plum":\n\t\tprice = 0\n'], priced],
    ["a new else", ['item")\n\t}', 'item")\n\t} else {\n\t\tprintln()\n\t}'], priced],
    ["a signature on several lines", ["\tprice int,", "\tprice int64,"], ["plum", "apple", "pear"]],
    ["what follows a function literal", ["}, text)", "}, text+text)"], ["help"]],
    ["a blank line in a raw string", ["four\n", "four\n\n"], ["help"]],
    ["what looks like a comment in a raw string", ["four\n", "four\n// more\n"], ["help"]],
    ["a comment around lines that stay", ["\t\tprice--\n", "\t\t/*\n\t\tprice--\n\t\t*/\n"], ["apple"]],
    ["a comment", ["are dear", "cost more"], []],
    ["a comment after code", ["price := base", "price := base // at least"], []],
    ["a function's comment and a blank line", ["// Price says", "\n// Price tells"], []],
    ["an import", ['\t"strings"\n', '\t"sort"\n\t"strings"\n'], []],
  ])("%s", (_what, change, scenarios) => {
    expect(select(edit(SHOP, change))).toEqual({ scenarios, untested: [] });
  });

  test.each([
    ["a constant", () => edit(SHOP, ["base = 10", "base = 11"]), "shop/shop.go:9 is outside any function"],
    ["a new variable", () => edit(SHOP, ["func Help", "var x = Help()\n\nfunc Help"]), "outside any function"],
    ["a build constraint", () => edit(SHOP, ["package shop", "//go:build linux\n\npackage shop"]), "outside any"],
    ["another package by the same name", () => edit(SHOP, ["math/rand", "math/rand/v2"]), "an import of"],
    ["an import for its effects", () => edit(SHOP, ['\t"errors"\n', '\t_ "expvar"\n\t"errors"\n']), "an import of"],
    ["init", () => newFile("shop/init.go", "package shop\n\nfunc init() {\n\tprintln()\n}\n"), "declares init"],
    [
      "a method for an interface",
      () => newFile("shop/a.go", "package shop\n\nfunc (A) Len() int { return 0 }\n"),
      "Len",
    ],
    ["go.mod", () => edit("go.mod", ["1.20", "1.22"]), "go.mod is not Go source"],
    ["a page that a package may embed", () => newFile("shop/help.md", "text\n"), "shop/help.md"],
    ["a page where coverage knows no package", () => newFile("assets/help.md", "text\n"), "assets/help.md"],
    ["a file in a parent directory", () => createTwoFilesPatch("../x/go.mod", "../x/go.mod", "a\n", "b\n"), "go.mod"],
    ["a template's test", () => newFile("templates/go/a_test.go", "package a\n"), "templates/go/a_test.go"],
    [
      "a file with no coverage",
      () => patch("a/b.go", "package a\n\nvar b = 1\n", "package a\n\nvar b = 2\n"),
      "a/b.go",
    ],
    ["a file that diff only names", () => "Only in new/shop: more.go\n", "does not show what changes in shop/more.go"],
    ["a binary file", () => "Binary files old/shop/a.zip and new/shop/a.zip differ\n", "shop/a.zip"],
    ["a move", () => `diff --git a/${SHOP} b/x/shop.go\nrename from ${SHOP}\nrename to x/shop.go\n`, "has moved"],
    ["two commits to one file", () => edit(SHOP, ["*= 2", "*= 3"]).repeat(2), "more than once"],
  ])("%s selects everything", (_what, diff, why) => {
    const { scenarios, everything } = select(diff());
    expect(everything).toContain(why);
    expect(scenarios.toSorted()).toEqual(ids.toSorted());
  });

  test("tests, docs, CI files and a rename within a package select nothing", () => {
    const paths = ["shop/shop_test.go", "shop/testdata/a", "README.md", "docs/a.png", ".github/workflows/ci.yaml"];
    const rename = `diff --git a/${SHOP} b/shop/price.go\nrename from ${SHOP}\nrename to shop/price.go\n`;
    expect(select(paths.map((path) => newFile(path, "text\n")).join("") + rename)).toEqual({
      scenarios: [],
      untested: [],
    });
  });

  test("a new function is placed by its callers, and is untested without one that runs", () => {
    const functions = "package shop\n\nfunc two() int {\n\treturn one() * 2\n}\n\nfunc one() int { return 1 }\n";
    const more = newFile("shop/more.go", functions);
    expect(select(edit(SHOP, ["*= 2", "*= two()"]) + more)).toEqual({ scenarios: ["pear"], untested: [] });
    expect(select(edit(SHOP, ["rand.Int()", "two()"]) + more)).toEqual({
      scenarios: [],
      untested: [
        { file: SHOP, lines: "21" },
        { file: "shop/more.go", lines: "3-5, 7" },
      ],
    });
  });

  test("a deleted file selects whoever ran any of it", () => {
    const gone = patch("main.go", sourceOf("main.go"), "").replace("+++ b/main.go", "+++ /dev/null");
    const { scenarios, everything } = select(gone);
    expect([scenarios.toSorted(), everything]).toEqual([ids.toSorted(), undefined]);
  });

  test("a scenario whose process was killed, or that the base lacks, comes last and makes no line tested", () => {
    expect(select(edit(SHOP, ["*= 2", "*= 3"]), ["crash", "new", ...ids]).scenarios).toEqual(["pear", "crash", "new"]);
    expect(select(edit(SHOP, ["Int()", "Intn(9)"]), ["crash", ...ids])).toEqual({
      scenarios: ["crash"],
      untested: [{ file: SHOP, lines: "21" }],
    });
  });

  test("a scenario that does its killed work again is selected by what its other processes reach", () => {
    const { crash, apple } = coverage.scenarios;
    const scenarios = { ...coverage.scenarios, redoes: joinReaches([crash, apple]), "redoes-never": crash };
    const from = ["redoes", "redoes-never", "pear"];

    expect(select(edit(SHOP, ["*= 2", "*= 3"]), from, { ...coverage, scenarios }).scenarios).toEqual([
      "pear",
      "redoes-never",
    ]);
  });

  test("what the subjects are asked before any scenario concerns all", () => {
    expect(select(edit("main.go", ['"v1"', '"v2"'])).scenarios).toEqual(ids);
  });

  test("a program of the same module without coverage may reach anything", () => {
    const besides = (module) => ({ ...coverage, uncovered: [{ flag: "--func-util", module }] });
    const diff = edit(SHOP, ["*= 2", "*= 3"]);
    expect(select(diff, ids, besides("example.com/subject")).everything).toContain("--func-util");
    expect(select(diff, ids, besides("example.com/other")).scenarios).toEqual(["pear"]);
  });

  test.each([
    ["CRLF and a BOM", (diff) => `\uFEFF${diff.replaceAll("\n", "\r\n")}`],
    ["no prefixes", (diff) => diff.replace(/ [ab]\/shop/g, " shop")],
    ["two trees", (diff) => diff.replace(/^.*\n/, "").replace("a/", "/old/x/").replace("b/", "/new/y/")],
    [
      "two trees of repositories",
      (diff) => diff.replace(/^.*\n/, "").replace("a/", "a/repo/").replace("b/", "b/repo/"),
    ],
    ["a backup", (diff) => diff.replace(/^.*\n/, "").replace("a/shop/shop.go", "shop/shop.go.orig").replace("b/", "")],
  ])("a diff with %s reads the same", (_what, change) => {
    expect(select(change(edit(SHOP, ["*= 2", "*= 3"])))).toEqual({ scenarios: ["pear"], untested: [] });
  });

  test("a diff from another base is refused", () => {
    const moved = `// one\n// two\n${sourceOf(SHOP)}`;
    expect(() => select(patch(SHOP, moved, moved.replace("*= 2", "*= 3")))).toThrow(
      /does not fit the base: line \d+ of shop/,
    );
  });

  test("any edit of the base fits it, and less context never selects less", () => {
    const lines = sourceOf(SHOP).split("\n");
    const place = fc.nat(lines.length - 2);
    const property = fc.property(place, fc.nat(3), fc.array(place, { minLength: 1, maxLength: 3 }), (at, gone, put) => {
      const after = lines.toSpliced(at, gone, ...put.map((index) => `${lines[index]} + x`)).join("\n");
      const [narrow, wide] = [0, 99].map((context) => select(patch(SHOP, lines.join("\n"), after, context)));
      expect(wide.everything !== undefined || wide.scenarios.every((id) => narrow.scenarios.includes(id))).toBe(true);
    });
    fc.assert(property, { seed: 27, numRuns: 300 });
  });
});

test.each([
  ["", "the diff is empty"],
  ["hello\n", "no unified diff"],
  ["3c3\n< a\n---\n> b\n", "no unified diff"],
  ["--- a/x.go\n+++ b/x.go\n@@ -1,3 +1,3 @@\n a\n-b\n", "damaged"],
  ["@@ -1 +1 @@\n-a\n+b\n", "damaged"],
  ["diff --cc x.go\n--- a/x.go\n+++ b/x.go\n@@@ -1,1 -1,1 +1,1 @@@\n", "a merge"],
])("%j is refused", (text, message) => {
  expect(() => readDiff(text)).toThrow(UsageError);
  expect(() => readDiff(text)).toThrow(message);
});
