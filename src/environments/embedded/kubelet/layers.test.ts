import { randomBytes } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { Header, type HeaderData } from "tar/header";
import { afterAll, expect, test } from "vitest";
import { layerFromFiles } from "../../../oci/layers.ts";
import { digestOf } from "../../../oci/model.ts";
import { unpackLayer } from "./layers.ts";
import { assembleRoot } from "./root.ts";

const top = await realpath(await mkdtemp(join(tmpdir(), "layers-")));
afterAll(() => rm(top, { recursive: true, force: true }));

type Entry = HeaderData & { content?: string };

function archiveOf(entries: Entry[]): Buffer {
  const blocks = entries.flatMap(({ content = "", ...data }) => {
    const header = Buffer.alloc(512);
    new Header({ type: "File", mode: 0o644, size: content.length, ...data }).encode(header);
    return [header, Buffer.from(content), Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

async function rootOf(...archives: Entry[][]): Promise<string> {
  const dir = await mkdtemp(join(top, "image-"));
  const layers = await Promise.all(
    archives.map((entries, at) => unpackLayer([archiveOf(entries)], join(dir, `${at}`))),
  );
  await assembleRoot(layers, join(dir, "root"));
  return join(dir, "root");
}

test("upper layers replace, add to and white out lower ones", async () => {
  const root = await rootOf(
    ["a/kept", "a/gone", "a/changed", "b/old", "c/inner"].map((path) => ({ path, content: "lower" })),
    [],
    ["a/.wh.gone", "a/changed", "a/empty", "b/.wh..wh..opq", "b/new", "c"].map((path) => {
      return { path, content: /wh|empty/.test(path) ? "" : "upper" };
    }),
  );
  const names = await readdir(root, { recursive: true });
  expect(names.sort()).toEqual(["a", "a/changed", "a/empty", "a/kept", "b", "b/new", "c"]);
  expect(await readFile(join(root, "a/changed"), "utf8")).toBe("upper");
});

test("an absolute link leads into the root, even across layers", async () => {
  const root = await rootOf(
    [{ path: "opt/library/index.js", content: "found" }],
    [{ path: "app/node_modules/library", type: "SymbolicLink", linkpath: "/opt/library" }],
  );
  expect(await readFile(join(root, "app/node_modules/library/index.js"), "utf8")).toBe("found");
});

test("node_modules is shared when one layer supplies it, and merged when two do", async () => {
  const root = await rootOf(
    [{ path: "one/node_modules/a" }, { path: "two/node_modules/a" }],
    [{ path: "two/node_modules/b" }],
  );
  expect((await lstat(join(root, "one/node_modules"))).isSymbolicLink()).toBe(true);
  expect(await readdir(join(root, "two/node_modules"))).toEqual(["a", "b"]);
});

test("no entry is written, and no link leads, outside the layer", async () => {
  const path = fc.array(fc.constantFrom("..", "a", "b", "", "beside"), { minLength: 1, maxLength: 3 });
  const text = path.map((parts) => parts.join("/") || "a");
  const entry = fc.oneof(
    fc.record({ path: text, content: fc.constant("written") }),
    fc.record({ path: text, type: fc.constantFrom("SymbolicLink" as const, "Link" as const), linkpath: text }),
  );
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 5 }), async (entries) => {
    const outer = await mkdtemp(join(top, "outer-"));
    const dir = join(outer, "layer");
    await writeFile(join(outer, "beside"), "untouched");
    await mkdir(dir);
    // Entries that contradict each other may be refused.
    await unpackLayer([archiveOf(entries)], dir).catch(() => {});
    expect(await readdir(outer)).toEqual(["beside", "layer"]);
    expect(await readFile(join(outer, "beside"), "utf8")).toBe("untouched");
    for (const name of ["a", "b", "beside", "a/a", "a/b", "b/a"].map((known) => join(dir, known)).filter(existsSync)) {
      expect(`${await realpath(name)}/`).toContain(`${dir}/`);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  ["cut short", archiveOf([{ path: "a", content: "x".repeat(5000) }]).subarray(0, 60)],
  ["not an archive", Buffer.alloc(2048, "text")],
])("a layer that is %s is refused", async (name, archive) => {
  await expect(unpackLayer([archive], join(top, name))).rejects.toThrow();
});

test.each([true, false])("large and small files arrive whole from a stream (compressed: %s)", async (compress) => {
  const small = Array.from({ length: 500 }, (_, at) => [`many/${at}`, randomBytes(at * 7)]);
  const files = { a: randomBytes(3_000_001), ...Object.fromEntries(small), z: Buffer.alloc(2 ** 21, "z") };
  const layer = await layerFromFiles({ ...files, a: { content: files.a, executable: true } }, { compress });
  const [archive, dir] = [join(top, `${compress}.tar.gz`), join(top, `streamed-${compress}`)];
  await writeFile(archive, await layer.open());
  expect(digestOf(gunzipSync(await readFile(archive)))).toBe(layer.diffId);

  await unpackLayer(createReadStream(archive), dir);

  for (const [path, content] of Object.entries(files)) {
    expect(digestOf(await readFile(join(dir, path))), path).toBe(digestOf(content));
  }
  expect((await lstat(join(dir, "a"))).mode & 0o100).toBe(0o100);
});
