import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { shortage, watchDisk } from "./disk.ts";

test.each([
  [{}, undefined],
  [{ bavail: 256 }, "1 MiB are left"],
  [{ ffree: 3 }, "3 inodes are left"],
  [{ files: 0, ffree: 0 }, undefined],
  [{ blocks: 0, bavail: 0 }, undefined],
])("a roomy disk with %j lacks: %s", (changes, left) => {
  expect(shortage({ bsize: 4096, blocks: 1e6, bavail: 1e5, files: 1e6, ffree: 1e5, ...changes })).toBe(left);
});

test("a directory that has gone is reported without being asked", async () => {
  await using sandbox = await Sandbox.create({});
  const gone = join(sandbox.dir, "gone");
  const reports = [];
  using _watch = watchDisk(gone, (message) => reports.push(message));
  await expect.poll(() => reports[0], { timeout: 30_000 }).toContain(`cannot write to ${gone}`);
});
