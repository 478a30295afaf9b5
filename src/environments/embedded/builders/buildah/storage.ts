import { createReadStream, createWriteStream, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { digestOf, type Layer, type RunConfig } from "../../../../oci/model.ts";
import { formatImageReference, parseImageReference } from "../../../../oci/reference.ts";

export interface BuiltImage {
  config: RunConfig;
  layers: Layer[];
  created: string;
}

/** The images that `bud` has built, for `push` to find. */
export class Storage {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
    mkdirSync(dir, { recursive: true });
  }

  /** The same layer, read from here. */
  async keep(layer: Layer): Promise<Layer> {
    const { mediaType, digest, size, diffId } = layer;
    await pipeline(await layer.open(), createWriteStream(this.#file(digest)));
    return this.#stored({ mediaType, digest, size, diffId });
  }

  /** Returns the image's id. */
  save(names: string[], image: BuiltImage): string {
    const text = JSON.stringify(image);
    for (const name of names) writeFileSync(this.#record(name), text);
    return digestOf(text).replace("sha256:", "");
  }

  load(name: string): BuiltImage {
    if (!existsSync(this.#record(name))) throw new Error(`${name}: image not known`);
    const image: BuiltImage = JSON.parse(readFileSync(this.#record(name), "utf8"));
    return { ...image, layers: image.layers.map((layer) => this.#stored(layer)) };
  }

  #stored(layer: Omit<Layer, "open">): Layer {
    return { ...layer, open: () => createReadStream(this.#file(layer.digest)) };
  }

  #record(name: string): string {
    return this.#file(digestOf(formatImageReference({ tag: "latest", ...parseImageReference(name) })));
  }

  #file(digest: string): string {
    return join(this.dir, digest.replace(":", "-"));
  }
}
