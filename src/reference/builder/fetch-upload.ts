import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { readImage } from "../../oci/images.ts";
import { sourceKeyName } from "./request.ts";
import { unseal } from "./sealed-source.ts";
import { registryClient, type Step } from "./step.ts";

/** Unpacks a source that the CLI has sent through the registry. */
export async function fetchUpload(step: Step): Promise<void> {
  const { sourceImage } = step.request;
  const key = await readFile(join(step.paths.sourceKey, sourceKeyName(sourceImage)), "utf8");
  using client = registryClient(step);
  const { layers } = await readImage(client, sourceImage);
  await mkdir(step.dir, { recursive: true });
  for (const layer of layers) await unseal(await layer.open(), key, step.dir);
  console.log(`Unpacked ${sourceImage}`);
}
