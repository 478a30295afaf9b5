import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "./decode.ts";

const utf16 = (text) => Buffer.from(text, "utf16le");
const utf32 = (text) => Buffer.from(Uint32Array.from(text, (char) => char.codePointAt(0)).buffer);

test.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a mark", (text) => Buffer.from(`\uFEFF${text}`)],
  ["UTF-16LE with a mark", (text) => utf16(`\uFEFF${text}`)],
  ["UTF-16BE with a mark", (text) => utf16(`\uFEFF${text}`).swap16()],
])("%s is read", (_, save) => {
  const texts = fc.string({ unit: "grapheme" }).filter((text) => !/[\0\uFFFD\uFEFF]/.test(text));
  fc.assert(
    fc.property(texts, (text) => decodeText(save(text)) === text),
    { seed: 1 },
  );
});

test("a replacement character that a report quotes is text like any other", () => {
  expect(decodeText(Buffer.from("log: \uFFFD"))).toBe("log: \uFFFD");
});

const text = "user: ci\npassword: fäke\n";
test.each([
  ["Windows-1252", Buffer.from(text, "latin1"), 2],
  ["UTF-8 that is cut short", Buffer.from("a: ä").subarray(0, -1), 1],
  ["UTF-16LE without a mark", utf16("a: b"), 1],
  ["UTF-16BE without a mark", utf16(text).swap16(), 1],
  ["UTF-16 with half a character", utf16(`\uFEFF${text}\uD83D`), 3],
  ["UTF-16 with an odd byte", utf16(`\uFEFF${text}a`).subarray(0, -1), 3],
  ["UTF-32LE", utf32(`\uFEFF${text}`), 1],
  ["UTF-32BE", utf32(`\uFEFF${text}`).swap32(), 1],
])("%s is refused", (_, bytes, line) => {
  expect(() => decodeText(bytes)).toThrow(`is not text in UTF-8, or in UTF-16 with a byte order mark (line ${line})`);
});
