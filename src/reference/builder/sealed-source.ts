// An uploaded source passes through the function's registry, which others may read and which may never delete it. So it is
// encrypted there, with a key that only the build's Secret holds, and only until the build has ended.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { extract } from "tar/extract";
import { Parser } from "tar/parse";
import { layerFromFiles } from "../../oci/layers.ts";
import type { Layer } from "../../oci/model.ts";

// A key is used once, and the image's digest vouches for the content.
const CIPHER = "aes-256-ctr";
const COUNTER = Buffer.alloc(16);

/** The result is an ordinary layer with one file, since some registries look inside. */
export async function seal(source: Layer): Promise<{ sealed: Layer; key: string }> {
  const key = randomBytes(32);
  const encrypted = await pipeline(await source.open(), createCipheriv(CIPHER, key, COUNTER), buffer);
  return {
    sealed: await layerFromFiles({ "source.sealed": encrypted }, { compress: false }),
    key: key.toString("hex"),
  };
}

export async function unseal(sealed: Readable, key: string, into: string): Promise<void> {
  const decipher = createDecipheriv(CIPHER, Buffer.from(key, "hex"), COUNTER);
  await Promise.all([
    pipeline(sealed, new Parser({ strict: true, onReadEntry: (entry) => void entry.pipe(decipher) })),
    pipeline(decipher, extract({ cwd: into, strict: true, preserveOwner: false })),
  ]);
}
