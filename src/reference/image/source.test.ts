// What of a project goes into its image, and how it starts.
import { readdir, rm, symlink, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { writeFiles } from "../../../test/support/reference.ts";
import { runOrThrow } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import type { Context } from "../cli/context.ts";
import { ignoredByGit } from "../cli/local-git.ts";
import { refuseAbsentContent } from "./absent-content.ts";
import { installDependencies } from "./install.ts";
import { launchOf } from "./project.ts";
import { stageSource } from "./stage.ts";
import { readStartScript } from "./start-script.ts";

const env = { PATH: process.env.PATH };
const context = { env, signal: new AbortController().signal } as unknown as Context;
const git = (cwd: string, ...args: string[]) => runOrThrow("git", args, { cwd, env });
const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, ""]));

async function staged(dir: string) {
  const to = await scratchDir();
  await stageSource(dir, to, await ignoredByGit(dir, context));
  const entries = await readdir(to, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() ? relative(to, join(entry.parentPath, entry.name)) : [])).sort();
}

test("what git ignores stays out, wherever the rule is written, unless it is tracked or asked for", async () => {
  const root = await scratchDir({
    ".gitignore": "*.pem\n/fn/notes/\nlib\ndist\n",
    "shared-ignore": "  private.txt\n!dist\n!.env.example\n",
    "fn/a [b]/.gitignore": "/top\n*.log\n!keep.log\nsub/x\n",
    ...empty(
      "fn/index.js",
      "fn/key.pem",
      "fn/a [b]/k [1].pem",
      "fn/notes/a",
      "fn/lib/forced.js",
      "fn/dist/out.js",
      "fn/private.txt",
      "fn/mine",
      "fn/root.log",
    ),
    ...empty("fn/.env", "fn/.env.local", "fn/.env.example", "fn/my.environment.js"),
    ...empty(...["top", "keep.log", "deep/top", "deep/a.log", "sub/x", "deep/sub/x"].map((path) => `fn/a [b]/${path}`)),
  });
  await symlink("../shared-ignore", join(root, "fn", ".funcignore"));
  await git(root, "init");
  await writeFiles(root, { ".git/info/exclude": "mine\n" });
  await git(root, "add", "-f", "fn/lib/forced.js");
  const below = ["a [b]/deep/sub/x", "a [b]/deep/top", "a [b]/keep.log"];

  expect(await staged(join(root, "fn"))).toEqual([
    ".env.example",
    ...below,
    "dist/out.js",
    "index.js",
    "lib/forced.js",
    "my.environment.js",
    "root.log",
  ]);
  await rm(join(root, ".git"), { recursive: true });
  expect(await staged(join(root, "fn", "a [b]"))).toEqual(["deep/sub/x", "deep/top", "k [1].pem", "keep.log"]);
  expect((await staged(join(root, "fn"))).filter((path) => /^a .*[^m]$/.test(path))).toEqual(below);
});

test("the rules above a function hold although git has never seen it, but not if they ignore all of it", async () => {
  const root = await scratchDir({
    ".gitignore": "*.pem\n/scratch\n",
    ...empty("new/index.js", "new/key.pem", "scratch/fn/index.js"),
  });
  await git(root, "init");
  expect(await staged(join(root, "new"))).toEqual(["index.js"]);
  expect(await staged(join(root, "scratch", "fn"))).toEqual(["index.js"]);
});

test("an ignore file in UTF-16, as PowerShell writes it, is obeyed", async () => {
  const dir = await scratchDir(empty("index.js", "private.txt"));
  await writeFile(join(dir, ".funcignore"), "\uFEFFprivate.txt\r\n", "utf16le");
  expect(await staged(dir)).toEqual(["index.js"]);
});

test("an ignore file that leads nowhere is refused", async () => {
  const dir = await scratchDir();
  await symlink("gone", join(dir, ".funcignore"));
  await expect(staged(dir)).rejects.toThrow(".funcignore is neither a file nor a link to one");
});

test("a submodule or an LFS file without its content is refused, unless it is ignored", async () => {
  const dir = await scratchDir({
    ".gitattributes": "*.bin filter=lfs\n",
    "model.bin": "version https://git-lfs.github.com/spec/v1\n",
  });
  await git(dir, "init");
  await git(dir, "add", ".");
  await git(dir, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},vendor/lib`);

  await expect(refuseAbsentContent(dir, context)).rejects.toThrow("vendor/lib is a git submodule");
  await writeFiles(dir, { ".funcignore": "vendor" });
  await expect(refuseAbsentContent(dir, context)).rejects.toThrow("model.bin is in Git LFS");
  await writeFiles(dir, { ".funcignore": "", "vendor/lib/index.js": "", "model.bin": "weights" });
  await expect(refuseAbsentContent(dir, context)).resolves.toBeUndefined();
});

test.each([
  [{ main: "src/app" }, "src/app.js", {}],
  [{ main: "./src" }, "src/index.js", {}],
  [{ version: "1.2.3" }, "index.js", { npm_package_version: "1.2.3" }],
  [
    { main: "index.js", scripts: { start: "npx faas-js-runtime --log-level debug --port 1 src/app" } },
    "src/app.js",
    { FUNC_LOG_LEVEL: "debug" },
  ],
  [
    {
      scripts: { start: `A="b c" B=x=y node ./node_modules/faas-js-runtime/bin/cli.js . --include-raw --bodyLimit=9` },
    },
    "index.js",
    { A: "b c", B: "x=y", FUNC_INCLUDE_RAW: "true", FUNC_BODY_LIMIT: "9" },
  ],
])("%j starts %s", async (manifest, entry, env) => {
  const dir = await scratchDir({
    "package.json": JSON.stringify(manifest),
    ...empty("index.js", "src/app.js", "src/index.js"),
  });
  expect(await launchOf(dir)).toEqual({ entry, env });
});

test.each([
  [{ main: "src/gone" }, "the function has no src/gone"],
  [{ scripts: { start: "faas-js-runtime ../outside.js" } }, "the function has no ../outside.js"],
  [{ scripts: { start: "node other.js" } }, "start script in package.json runs something other than faas-js-runtime"],
  [{ scripts: { start: "node -r dotenv/config node_modules/.bin/faas-js-runtime index.js" } }, "runs something other"],
  [{ scripts: { start: "node migrate.js && faas-js-runtime index.js" } }, "start script in package.json needs a shell"],
  [{ scripts: { start: "A=$B faas-js-runtime index.js" } }, "needs a shell"],
  [{ scripts: { start: "faas-js-runtime index.js --raw" } }, "has an option that is not one of"],
  [{ scripts: { prestart: "node migrate.js", start: "faas-js-runtime index.js" } }, "has a prestart script"],
])("%j is refused", async (manifest, message) => {
  const dir = await scratchDir({ "fn/package.json": JSON.stringify(manifest), ...empty("fn/index.js", "outside.js") });
  await expect(launchOf(join(dir, "fn"))).rejects.toThrow(message);
});

test("a quoted value in the start script is read as it was written, and any script is read or refused", () => {
  const property = fc.property(fc.string(), (text) => {
    const value = text.replaceAll("'", "");
    expect(readStartScript({ start: `A='${value}' faas-js-runtime a` })).toEqual({ file: "a", env: { A: value } });
    expect(() => readStartScript({ start: `x${text}` })).toThrow(UsageError);
  });
  fc.assert(property, { seed: 1 });
});

test("npm's cause is told, and not its usage", async () => {
  const dir = await scratchDir({
    "package.json": '{"name": "fn", "dependencies": {"lib": "file:lib"}}',
    "package-lock.json": '{"name": "fn", "lockfileVersion": 3, "packages": {"": {"name": "fn"}}}',
    "lib/package.json": '{"name": "lib", "version": "1.0.0"}',
  });
  const install = installDependencies(
    dir,
    { env: {}, npmrc: "offline=true" },
    { env: { ...env, HOME: await scratchDir() } },
  );
  await expect(install).rejects.toThrow(/Missing: lib@1.0.0 from lock file$/);
});
