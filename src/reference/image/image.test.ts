import { readdir, readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../util/scratch-dir.ts";
import { installDependencies } from "./install.ts";
import { shippedMiddleware } from "./middleware.ts";
import { launchOf, needsNpm } from "./project.ts";
import { stageSource } from "./stage.ts";

test("staging leaves out what is ignored, and what no rule can bring back", async () => {
  const kept = { "index.js": "", "lib/func.yaml": "" };
  const dropped = { ".env": "", "docs/a.md": "", "func.yaml": "", ".npmrc": "", "node_modules/a/index.js": "" };
  const rules = { ".gitignore": "\uFEFF.env\r\n", ".funcignore": "docs/\r\n!.npmrc" };
  const staged = await scratchDir();
  await stageSource(await scratchDir({ ...kept, ...dropped, ...rules }), staged);
  expect((await readdir(staged, { recursive: true })).sort()).toEqual(["index.js", "lib", "lib/func.yaml"]);
});

test("a link out of the function is refused by name", async () => {
  const source = await scratchDir();
  await symlink("../elsewhere", join(source, "shared"));
  await expect(stageSource(source, await scratchDir())).rejects.toThrow("shared is a link that leads outside");
});

test("the middleware alone needs no npm", () => {
  expect(needsNpm({ dependencies: { "faas-js-runtime": "^3.0.2" }, scripts: { start: "x" } })).toBe(false);
  expect(needsNpm({ dependencies: { other: "1" } })).toBe(true);
  expect(needsNpm({ scripts: { build: "tsc" } })).toBe(true);
});

test("the start script names the entry and its settings", async () => {
  const scripts = { start: "FUNC_LOG_LEVEL=info FUNC_PORT=1 faas-js-runtime ./build/main.js" };
  const files = { "package.json": { main: "index.js", scripts }, "index.js": "" };
  await expect(launchOf(await scratchDir(files))).rejects.toThrow("the function has no build/main.js");
  const built = await scratchDir({ ...files, "build/main.js": "" });
  expect(await launchOf(built)).toEqual({ entry: "build/main.js", env: { FUNC_LOG_LEVEL: "info" } });
});

test("the newest middleware is chosen by number, and an unknown one is refused", async () => {
  const home = await scratchDir({ "middleware/9.0.0.tar.gz": "", "middleware/10.0.0.tar.gz": "" });
  expect(shippedMiddleware(home).version).toBe("10.0.0");
  expect(() => shippedMiddleware(home, "../x")).toThrow("is not shipped; there are 9.0.0, 10.0.0");
});

test("a build script gets its tools and variables, and neither they nor a second middleware stay", async () => {
  const manifest = {
    scripts: { build: "node -e \"require('compiler')\"" },
    dependencies: { "faas-js-runtime": "file:vendor/faas-js-runtime", library: "file:vendor/library" },
    devDependencies: { compiler: "file:vendor/compiler" },
  };
  const vendored = ["faas-js-runtime", "library", "compiler"].map((name) => [
    `vendor/${name}/package.json`,
    { name, version: "1.0.0" },
  ]);
  const dir = await scratchDir({
    ...Object.fromEntries(vendored),
    "package.json": manifest,
    "vendor/compiler/index.js": 'require("fs").writeFileSync("out.txt", process.env.FLAVOUR);',
  });
  const env = { PATH: process.env.PATH, HOME: await scratchDir() };

  await installDependencies(dir, { env: { FLAVOUR: "plain" }, npmrc: "offline=true" }, { env });

  expect(await readFile(join(dir, "out.txt"), "utf8")).toBe("plain");
  expect((await readdir(join(dir, "node_modules"))).filter((name) => !name.startsWith("."))).toEqual(["library"]);
  expect(await readdir(dir)).not.toContain(".npmrc");
  expect(JSON.parse(await readFile(join(dir, "package.json"), "utf8"))).toEqual(manifest);
});
