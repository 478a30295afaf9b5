import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../util/scratch-dir.ts";
import { refuseBrokenLinks, refuseOutsideDependencies } from "./local-dependencies.ts";

test.each(["file:../a", "../a", "..", "/opt/a", "~/a", "file:a.tgz", "link:../a", "git+file:///opt/a#v1", "./absent"])(
  "the dependency %s is refused by name",
  async (spec) => {
    const dir = await scratchDir();
    expect(() => refuseOutsideDependencies(dir, { optionalDependencies: { a: spec } })).toThrow(`a is ${spec},`);
  },
);

test("a directory in the function, a version and what only a developer needs are accepted", async () => {
  const dir = await scratchDir();
  await mkdir(join(dir, "lib"));
  const dependencies = { a: "file:lib", b: "./lib", c: "~1.2.0", d: "team/repository" };
  expect(() => refuseOutsideDependencies(dir, { dependencies, devDependencies: { e: "../e" } })).not.toThrow();
});

test("a link that npm made to something outside is refused at any depth", async () => {
  const dir = await scratchDir();
  await mkdir(join(dir, "lib/node_modules/@team"), { recursive: true });
  await symlink("..", join(dir, "lib/node_modules/inside"));
  await refuseBrokenLinks(dir);
  await symlink("../../../../shared", join(dir, "lib/node_modules/@team/shared"));
  await expect(refuseBrokenLinks(dir)).rejects.toThrow("shared is file:../shared,");
});
