import { existsSync } from "node:fs";
import { chmod, mkdir, realpath, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../util/scratch-dir.ts";
import { diagnoseCache, workDirFor } from "./directories.ts";
import { askSsh, diagnoseGit } from "./programs.ts";

test.each(["my tmp", "a:b", "it's", "$HOME", "a|b", "a&b", "*", "a,b", "a\nb"])(
  "a temporary directory named %j gives way, also behind a link",
  async (name) => {
    const [top, other] = [await scratchDir(), await realpath(await scratchDir())];
    await mkdir(join(top, name));
    await symlink(name, join(top, "link"));

    for (const path of [name, "link"]) expect(await workDirFor(join(top, path), ["/absent", other])).toBe(other);
    await expect(workDirFor(join(top, name), ["/absent"])).rejects.toThrow("Set TMPDIR");
    expect(await workDirFor(other, [top])).toBe(other);
  },
);

test("a cache that does not exist yet is fine, and is not created", async () => {
  const cache = join(await scratchDir(), "a/b");
  expect([(await diagnoseCache(cache)).ok, existsSync(cache)]).toEqual([true, false]);
});

test("a cache below a file is named", async () => {
  const cache = join(await scratchDir({ file: "" }), "file/cache");
  expect(await diagnoseCache(cache)).toMatchObject({ ok: false, detail: expect.stringContaining(`${cache} cannot`) });
});

test.skipIf(process.getuid?.() === 0).each([".", "part"])("a cache whose %s is read-only is named", async (part) => {
  const cache = await scratchDir();
  await mkdir(join(cache, part), { recursive: true });
  await chmod(join(cache, part), 0o500);
  expect(await diagnoseCache(cache)).toMatchObject({ ok: false, detail: expect.stringContaining("EACCES") });
});

async function pathWith(name, script) {
  const PATH = await scratchDir(script ? { [name]: `#!/bin/sh\n${script}\n` } : {});
  if (script) await chmod(join(PATH, name), 0o755);
  return { PATH };
}

test.each([
  ["", "ssh is not on PATH"],
  ["echo No user exists for uid 4711 >&2; exit 255", "No user exists for uid 4711"],
  ["echo OpenSSH_8.2p1 Ubuntu-4, OpenSSL 1.1.1f >&2", "older than ssh 8.4"],
  ["echo OpenSSH_10.0p2, LibreSSL 3.3.6 >&2", undefined],
])("the ssh %j has the fault %j", async (script, fault) => {
  expect((await askSsh(await pathWith("ssh", script))).fault).toEqual(fault && expect.stringContaining(fault));
});

test.each([
  ["", "git is not on PATH"],
  ["echo git version 2.25.1", "older than git 2.28"],
  ["echo git version 2.45.2", "lacks git-http-backend"],
])("the git %j has the fault %j", async (script, fault) => {
  const finding = await diagnoseGit(await pathWith("git", script));
  expect(finding).toMatchObject({ ok: false, detail: expect.stringContaining(fault) });
});
