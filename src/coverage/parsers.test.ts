import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../util/errors.ts";
import { bitsOf, hasBit, joinReaches } from "./coverage.ts";
import { readDiff } from "./diff.ts";
import { readCounters, readMeta } from "./go-files.ts";
import { readGoLines } from "./go-text.ts";

const settings = { seed: 27, numRuns: 300 };
const lines = fc.array(fc.constantFrom("a", "", "-- b", "++ c", "@@ d", "\\ e", "\té", "Only in x: y"), {
  maxLength: 20,
});
const diffOf = (before, after, context) =>
  createTwoFilesPatch("a/x.go", "b/x.go", `${before.join("\n")}\n`, after.join("\n"), "", "", { context });

test("each line of a diff has the text that its number has in the file", () => {
  const property = fc.property(lines, lines, fc.nat(3), (before, after, context) => {
    const [change, ...others] = readDiff(diffOf([...before, "old"], [...after, "new"], context));
    expect(others).toEqual([]);
    for (const { sign, text, oldNumber, newNumber } of change.hunks.flat()) {
      if (sign !== "+") expect([...before, "old"][oldNumber - 1]).toBe(text);
      if (sign !== "-") expect([...after, "new"][newNumber - 1]).toBe(text);
    }
  });
  fc.assert(property, settings);
});

test("a damaged diff is read or refused as bad input", () => {
  const property = fc.property(lines, lines, fc.nat(200), fc.nat(9), fc.string(), (before, after, at, gone, put) => {
    const text = diffOf(before, after, 1);
    try {
      readDiff(text.slice(0, at) + put + text.slice(at + gone));
    } catch (error) {
      expect(error).toBeInstanceOf(UsageError);
    }
  });
  fc.assert(property, settings);
});

test("comments and spacing change no line's meaning, and nothing in a string is taken for one", () => {
  const token = fc.constantFrom("é", "{", "a/b", '"//"', '"\\"/*"', "'\"'", "`/* \\`", "`\n// x\n`");
  const gap = fc.constantFrom(" ", "\t ", ' /* " ` */ ', " /**/ ");
  const property = fc.property(fc.array(fc.tuple(token, gap), { minLength: 1 }), (parts) => {
    const texts = `${parts.flat().join("")} // \` /*`.split("\n");
    const { lines: read, endsIn } = readGoLines(texts);
    const meanings = read.map(({ meaning, isInside }) => Buffer.from(meaning.slice(isInside ? 1 : 0), "latin1"));
    expect(meanings.join("\n")).toBe(parts.map(([word]) => word).join("\n"));
    expect(read.map(({ shape }) => shape.length)).toEqual(texts.map((text) => Buffer.byteLength(text)));
    expect(endsIn).toBe("code");
  });
  fc.assert(property, settings);
});

const leb128 = (number) => (number < 128 ? [number] : [(number % 128) + 128, ...leb128(Math.floor(number / 128))]);
const uint32 = fc.nat(2 ** 32 - 1);

test("counters are read whole, and a file that is cut short is refused", () => {
  const counted = fc.record({ packageIndex: uint32, functionIndex: uint32, counts: fc.array(uint32) });
  const property = fc.property(fc.array(counted, { minLength: 1 }), fc.nat(9), fc.nat(), (all, args, cut) => {
    const header = Buffer.alloc(48 + Math.ceil(args / 4) * 4);
    header.write("0063776d01", "hex");
    header[24] = 2;
    header.writeUInt32LE(all.length, 32);
    header.writeUInt32LE(args, 44);
    const numbers = all.flatMap((one) => [one.counts.length, one.packageIndex, one.functionIndex, ...one.counts]);
    const bytes = Buffer.concat([header, Buffer.from(numbers.flatMap(leb128))]);
    expect(readCounters(bytes)).toEqual(all);
    expect(() => readCounters(bytes.subarray(0, cut % bytes.length))).toThrow();
  });
  fc.assert(property, settings);
});

test("a meta file of another kind or version is refused, as is one that claims more than it holds", () => {
  expect(() => readMeta(Buffer.from("mode: set\n"))).toThrow("no meta file");
  expect(() => readMeta(Buffer.from("0063766d02000000", "hex"))).toThrow("version 2");
  const property = fc.property(fc.uint8Array({ maxLength: 300 }), (rest) => {
    const header = Buffer.from(`0063766d01000000${"00".repeat(8)}ffffffff`, "hex");
    expect(() => readMeta(Buffer.concat([header, rest]))).toThrow(RangeError);
  });
  fc.assert(property, settings);
});

test("joined reaches hold each block of any of them, and no other", () => {
  const property = fc.property(fc.array(fc.array(fc.nat(99)), { minLength: 1 }), fc.nat(99), (all, block) => {
    const { program } = joinReaches(all.map((blocks) => ({ program: { bits: bitsOf(blocks), lost: false } })));
    expect(hasBit(program.bits, block)).toBe(all.flat().includes(block));
  });
  fc.assert(property, settings);
});
