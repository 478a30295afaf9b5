import { existsSync } from "node:fs";
import { chmod, mkdir, mkdtemp, stat, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { removeTree } from "./remove.ts";

// Root may remove anything.
test.skipIf(process.getuid() === 0)("read-only directories go, and what a link points at is left alone", async () => {
  const dir = await mkdtemp(join(tmpdir(), "remove-test-"));
  onTestFinished(() => removeTree(dir));
  const [locked, outside] = [join(dir, "tree", "locked"), join(dir, "outside")];
  await mkdir(locked, { recursive: true });
  await mkdir(outside, { mode: 0o500 });
  await writeFile(join(locked, "file"), "");
  await symlink(outside, join(locked, "link"));
  await chmod(locked, 0o500);

  await removeTree(join(dir, "tree"));

  expect(existsSync(join(dir, "tree"))).toBe(false);
  expect((await stat(outside)).mode & 0o777).toBe(0o500);
});
