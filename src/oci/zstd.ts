import { Readable } from "node:stream";
import { Decompress } from "fzstd";
import type { Blob } from "./model.ts";

/** A layer as `tar` reads it, which undoes gzip by itself and not zstd. */
export async function withoutZstd(layer: Blob): Promise<Readable> {
  const source = await layer.open();
  return layer.mediaType.endsWith("zstd") ? Readable.from(decompress(source)) : source;
}

async function* decompress(source: Readable): AsyncGenerator<Buffer> {
  const ready: Buffer[] = [];
  const zstd = new Decompress((bytes) => ready.push(Buffer.from(bytes)));
  for await (const chunk of source) {
    zstd.push(chunk);
    yield* ready.splice(0);
  }
  zstd.push(new Uint8Array(), true);
  yield* ready;
}
