import { join } from "node:path";
import { expect, test } from "vitest";
import { runOrThrow } from "../process/group.ts";
import { bundleExecutables } from "./bundle.ts";
import { scratchDir } from "./scratch-dir.ts";

async function bundleAndRun(imported: string): Promise<string> {
  const dir = await scratchDir({
    "library.cjs": 'exports.word = "hello";',
    "ours.mjs": 'export { word } from "./library.cjs";',
    "main.mjs": `console.log((await import("./${imported}")).word);`,
  });
  await bundleExecutables({ entries: { main: join(dir, "main.mjs") }, outDir: join(dir, "out") });
  return await runOrThrow(process.execPath, [join(dir, "out", "main.js")], { env: {} });
}

test("a CommonJS library keeps its names when it is loaded through a module", async () => {
  expect(await bundleAndRun("ours.mjs")).toBe("hello\n");
});

test("an import() of the library itself, which would lose them, is refused", async () => {
  await expect(bundleAndRun("library.cjs")).rejects.toThrow("library.cjs is CommonJS");
});
