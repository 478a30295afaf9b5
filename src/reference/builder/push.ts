import { writeFile } from "node:fs/promises";
import { readImage } from "../../oci/images.ts";
import { pushFunctionImage } from "../image/assemble.ts";
import { shippedMiddleware } from "../image/middleware.ts";
import { parsePlatform } from "../image/platform.ts";
import { registryClient, type Step } from "./step.ts";

export async function push(step: Step): Promise<void> {
  const { request, paths, dir, home } = step;
  const { archive, version } = shippedMiddleware(home, request.middlewareVersion);
  using client = registryClient(step);
  const { digest, pinned } = await pushFunctionImage(client, request.imageName, {
    dir,
    base: await readImage(client, request.baseImage, parsePlatform(request.platform)),
    middleware: { archive, version: request.middlewareLabel || version },
    commit: request.commit,
    created: request.timestamp === "true" ? new Date() : undefined,
  });
  await writeFile(paths.digestResult, digest);
  console.log(`Pushed ${pinned}`);
}
