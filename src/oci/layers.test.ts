import { mkdir, mkdtemp, readFile, readlink, rm, stat, symlink, utimes, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { extract } from "tar";
import { afterEach, beforeEach, expect, test } from "vitest";
import { indexArchive, layerFromArchive, layerFromDirectory, layerFromFiles } from "./layers.ts";
import type { Layer } from "./model.ts";

let dir: string;
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), "layers-"));
});
afterEach(() => rm(dir, { recursive: true, force: true }));

async function save(layer: Layer) {
  await writeFile(join(dir, "layer.tar.gz"), await layer.open());
  return join(dir, "layer.tar.gz");
}

test("a directory's layer depends on names, contents, links and the executable bit alone", async () => {
  await mkdir(join(dir, ".git"));
  await writeFile(join(dir, "run"), "#!/bin/sh\n", { mode: 0o700 });
  await writeFile(join(dir, "data"), "text", { mode: 0o600 });
  await utimes(join(dir, "data"), 1, 1);
  await symlink("data", join(dir, "link"));

  const { digest } = await layerFromDirectory(dir, { at: "/opt/app", include: (path) => path !== ".git" });

  const files = { "/opt/app/link": { symlink: "data" }, "opt/app/data": "text" };
  const run = (executable: boolean) => ({ ...files, "opt/app/run": { content: "#!/bin/sh\n", executable } });
  expect(await layerFromFiles(run(true))).toMatchObject({ digest });
  expect(await layerFromFiles(run(false))).not.toMatchObject({ digest });
});

test("long names, other alphabets and long links survive", async () => {
  const name = `${"d".repeat(150)}/${"ü".repeat(90)}`;
  const file = await save(
    await layerFromFiles({ [name]: { content: "x", executable: true }, link: { symlink: name } }),
  );
  await extract({ file, cwd: dir, strict: true });

  expect(await readlink(join(dir, "link"))).toBe(name);
  expect(await readFile(join(dir, name), "utf8")).toBe("x");
  expect((await stat(join(dir, name))).mode & 0o100).not.toBe(0);
});

test("a ready archive has the same digests with an index, without one, and with a stale one", async () => {
  for (const content of ["old", "new"]) {
    const layer = await layerFromFiles({ file: content });
    const expected = { digest: layer.digest, diffId: layer.diffId, size: layer.size };
    const file = await save(layer);
    expect(await layerFromArchive(file)).toMatchObject(expected);
    await indexArchive(file);
    expect(await layerFromArchive(file)).toMatchObject(expected);
  }
});

test("a file that is no archive is named", async () => {
  await writeFile(join(dir, "page.tar.gz"), "<html>");
  await expect(layerFromArchive(join(dir, "page.tar.gz"))).rejects.toThrow("page.tar.gz is not a gzip archive");
});
