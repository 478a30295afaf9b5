import { writeFile } from "node:fs/promises";
import { RegistryError } from "../../oci/errors.ts";
import { readImage } from "../../oci/images.ts";
import { parseImageReference } from "../../oci/reference.ts";
import { pushFunctionImage } from "../image/assemble.ts";
import { shippedMiddleware } from "../image/middleware.ts";
import { parsePlatform } from "../image/platform.ts";
import { registryClient, type Step } from "./step.ts";

export async function push(step: Step): Promise<void> {
  const { request, paths, dir, home } = step;
  const { archive, version } = shippedMiddleware(home, request.middlewareVersion);
  using client = registryClient(step);
  const [baseName, platform] = [parseImageReference(request.baseImage), parsePlatform(request.platform)];
  // The build's login is for its own registry, and is shown for the base only if that is refused without one.
  using neighbour =
    baseName.host === parseImageReference(request.imageName).host ? registryClient(step, baseName) : null;
  const base = await readImage(client, baseName, platform).catch((error) => {
    if (!neighbour || !(error instanceof RegistryError) || error.kind !== "authorization") throw error;
    return readImage(neighbour, baseName, platform);
  });
  const { digest, pinned } = await pushFunctionImage(client, request.imageName, {
    dir,
    base,
    chosenBase: request.chosenBase,
    middleware: { archive, version: request.middlewareLabel || version },
    commit: request.commit,
    created: request.timestamp === "true" ? new Date() : undefined,
  });
  await writeFile(paths.digestResult, digest);
  console.log(`Pushed ${pinned}`);
}
