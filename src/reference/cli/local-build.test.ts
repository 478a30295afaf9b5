import { readdir, symlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../util/scratch-dir.ts";
import { launchOf } from "../image/project.ts";
import type { Context } from "./context.ts";
import { Flags } from "./flags.ts";
import { keepBuild, keptBuild } from "./kept-build.ts";
import { buildLocally, installSettingsOf } from "./local-build.ts";
import { loadLocalFunction, rememberRemote } from "./local-function.ts";
import { templateFiles } from "./templates.ts";

const require = createRequire(import.meta.url);

test("a new TypeScript function compiles to a handler that answers", async () => {
  const files = templateFiles({ name: "hello", runtime: "typescript", template: "http", middleware: "3.0.2" });
  // To stay offline: this repository's compiler and Node types, and the little of the middleware's that is used.
  const types = dirname(dirname(require.resolve("@types/node/package.json")));
  const manifest = JSON.parse(files["package.json"] ?? "");
  manifest.scripts.build = `node "${require.resolve("typescript/lib/tsc.js")}" --typeRoots "${types}"`;
  manifest.dependencies = { "faas-js-runtime": "file:middleware" };
  manifest.devDependencies = {};
  const dir = await scratchDir({
    ...files,
    "package.json": JSON.stringify(manifest),
    ".npmrc": "offline=true",
    "middleware/package.json": '{"name": "faas-js-runtime", "version": "3.0.2"}',
    "middleware/index.d.ts": "export interface Context { method: string; log: { info(text: string): void } }",
  });
  const env: Context["env"] = { PATH: process.env.PATH, HOME: await scratchDir() };
  const context = { env, cwd: dir, home: dir, signal: new AbortController().signal, print: () => {}, say: () => {} };
  const [flags, local] = [new Flags([], [], {}, {}), await loadLocalFunction(dir)];

  const built = await keepBuild(dir, undefined, (into) => buildLocally(flags, local, into, context));

  const { entry } = await launchOf(built.dir);
  expect(entry).toBe("build/index.js");
  expect(await require(join(built.dir, entry)).handle({ method: "GET", log: { info: () => {} } })).toBe("OK");
});

test("an .npmrc that is a link is not read, and that is said", async () => {
  const dir = await scratchDir({ "func.yaml": "name: a\nruntime: node", token: "secret" });
  await symlink("token", join(dir, ".npmrc"));
  const said: string[] = [];
  const settings = await installSettingsOf(await loadLocalFunction(dir), { env: {}, say: (line) => said.push(line) });
  expect([settings.npmrc, said]).toEqual(["", [expect.stringContaining(".npmrc is a symbolic link")]]);
});

test("a link in place of .func or of the kept build is refused, and its target is untouched", async () => {
  const outside = await scratchDir({ "built/commit": "" });
  const [dir, inner] = [await scratchDir(), await scratchDir({ ".func/.gitignore": "" })];
  await symlink(outside, join(dir, ".func"));
  await symlink(join(outside, "built"), join(inner, ".func", "built"));

  await expect(keepBuild(dir, "", async () => {})).rejects.toThrow(".func is a symbolic link");
  await expect(rememberRemote(dir, true)).rejects.toThrow(".func is a symbolic link");
  await expect(keptBuild(dir)).rejects.toThrow(".func is a symbolic link");
  await expect(keptBuild(inner)).rejects.toThrow("built is a symbolic link");
  expect(await readdir(outside, { recursive: true })).toEqual(["built", "built/commit"]);
});
