import { mkdir } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { extract } from "tar/extract";
import { readImage } from "../../oci/images.ts";
import { registryClient, type Step } from "./step.ts";

/** Unpacks a source that the CLI has sent through the registry. */
export async function fetchUpload(step: Step): Promise<void> {
  using client = registryClient(step);
  const { layers } = await readImage(client, step.request.sourceImage);
  await mkdir(step.dir, { recursive: true });
  for (const layer of layers) {
    await pipeline(await layer.open(), extract({ cwd: step.dir, strict: true, preserveOwner: false }));
  }
  console.log(`Unpacked ${step.request.sourceImage}`);
}
