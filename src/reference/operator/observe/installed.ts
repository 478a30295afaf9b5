import { pipeline } from "node:stream/promises";
import semver from "semver";
import { Parser } from "tar/parse";
import { isRecord, parseJson } from "../../../credentials/encoding.ts";
import type { Image } from "../../../oci/images.ts";
import type { Layer } from "../../../oci/model.ts";
import { MIDDLEWARE_LABEL } from "../../image/labels.ts";
import { MIDDLEWARE_PACKAGE } from "../../image/middleware.ts";

const UPSTREAMS_BUILDER = /^io\.(buildpacks|openshift\.s2i)\./;
const MANIFEST = `node_modules/${MIDDLEWARE_PACKAGE}/package.json`;
const MAX_MANIFEST_BYTES = 1024 * 1024;

/**
 * A Node function's labels, with the middleware that it has where that is older than they say. Upstream's builders
 * install what package.json asks for, and label the image with func's own version.
 */
export async function trueLabels({ config, layers }: Image): Promise<Record<string, unknown>> {
  const labels = config.config?.Labels ?? {};
  const claimed = semver.coerce(String(labels[MIDDLEWARE_LABEL] ?? ""));
  if (!claimed || !Object.keys(labels).some((name) => UPSTREAMS_BUILDER.test(name))) return labels;
  for (const layer of layers.toReversed()) {
    const installed = await versionIn(layer);
    if (installed) return semver.lt(installed, claimed) ? { ...labels, [MIDDLEWARE_LABEL]: installed } : labels;
  }
  return labels;
}

async function versionIn(layer: Layer): Promise<string | null> {
  const chunks: Buffer[] = [];
  const parser = new Parser({
    // A copy inside another package is not the one that starts the function.
    filter: (path, { size = 0 }) =>
      path.slice(path.indexOf("node_modules/")) === MANIFEST && size <= MAX_MANIFEST_BYTES && chunks.length === 0,
    onReadEntry: (entry) => void entry.on("data", (chunk) => chunks.push(chunk)),
  });
  await pipeline(await layer.open(), parser);
  const manifest = parseJson(Buffer.concat(chunks));
  return isRecord(manifest) ? semver.valid(String(manifest.version)) : null;
}
