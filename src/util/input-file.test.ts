import { expect, test } from "vitest";
import * as z from "zod";
import { fileWith } from "../../test/support/secrets.ts";
import { readBaseline } from "../report/baseline-file.ts";
import { readSettings, refuseDeepNesting } from "./input-file.ts";

const read = async (content) => readSettings(await fileWith(content), z.unknown());
const text = "# ours\nname: Zoë\n";

test.each([
  ["CR", text.replaceAll("\n", "\r")],
  ["UTF-16 and CRLF", Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le")],
])("settings saved with %s are read", async (_, content) => {
  expect(await read(content)).toEqual({ name: "Zoë" });
});

test("settings in Windows-1252 are refused, not misread", async () => {
  await expect(read(Buffer.from(text, "latin1"))).rejects.toThrow(/is not text in UTF-8.*line 2/);
});

test("a document that would fill the memory is refused before it is built", () => {
  expect(() => refuseDeepNesting(`[${"1,".repeat(500_000)}]`)).toThrow("more than 300,000 YAML tokens");
});

test("a blank note or link in a baseline counts as none", async () => {
  const file = await fileWith("schemaVersion: 1\nscenarios:\n- id: a\n  signature: b\n  note:\n  link:\n");
  expect((await readBaseline(file)).scenarios).toEqual([{ id: "a", signature: "b", signatureVersion: 1 }]);
});
