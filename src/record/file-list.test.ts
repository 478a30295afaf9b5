import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { chunk } from "es-toolkit";
import { expect, test } from "vitest";
import { layerFromFiles } from "../oci/layers.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { CorruptLayer, listDirectory, listLayer } from "./file-list.ts";
import { Credentials } from "./redact.ts";

const credentials = new Credentials();
credentials.add("s3cr3t-pass", "npm-token");
const { signal } = new AbortController();

test("a layer's files are listed with their modes, and searched", async () => {
  const layer = await layerFromFiles({
    "app/.npmrc": "token=s3cr3t-pass",
    "app/start": { content: "", executable: true },
    "app/link": { symlink: "start" },
  });

  expect(await listLayer(layer, { credentials }, signal)).toEqual({
    credentials: ["npm-token"],
    files: {
      "app/": { mode: "755" },
      "app/.npmrc": { mode: "644", text: expect.stringContaining("[redacted:npm-token]") },
      "app/start": { mode: "755", digest: "e3b0c44298fc", text: "" },
      "app/link": { mode: "755", target: "start" },
    },
  });
});

test.each([10, 3 * 1024 ** 2])("a directory's file is searched to its end, after %i bytes", async (size) => {
  const dir = await scratchDir();
  await writeFile(join(dir, "cache"), `${"\0".repeat(size)}s3cr3t-pass`);

  const { cache } = await listDirectory(dir, { credentials, searchAll: true });

  expect(cache).toMatchObject({ credentials: ["npm-token"], digest: expect.any(String) });
});

test.each(["gzip", "zstd"])("a layer that only claims to be %s is corrupt", async (compression) => {
  const layer = {
    mediaType: `tar+${compression}`,
    open: async () => Readable.from([Buffer.from("plain text ".repeat(9))]),
  };

  await expect(listLayer(layer, { credentials }, signal)).rejects.toBeInstanceOf(CorruptLayer);
});

test("a file that names the run's directory has no digest, wherever its chunks end", async () => {
  const runDir = "/tmp/run-1";
  const whole = await layerFromFiles({ compiled: `\0 built in ${runDir}/work`, copied: "\0 built in /tmp/run-2" });
  const tar = gunzipSync(await buffer(await whole.open()));
  const layer = {
    mediaType: "tar",
    open: async () => Readable.from(chunk([...tar], 7).map((bytes) => Buffer.from(bytes))),
  };

  const { files } = await listLayer(layer, { credentials, madeAnew: [runDir] }, signal);

  expect(files).toEqual({ compiled: { mode: "644" }, copied: { mode: "644", digest: expect.any(String) } });
});
