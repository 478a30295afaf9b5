import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { commit, inspect, stagingDir } from "../../environments/tools/cache.ts";
import { parseImageReference } from "../../oci/reference.ts";
import { messageOf } from "../../util/errors.ts";
import { containerOf, type OperatorManifest, parseOperatorManifest, versionLabelOf } from "../operator-manifest.ts";
import type { ReleaseName } from "./names.ts";
import { cachePath, readAsset, type Source } from "./source.ts";

export interface OperatorRelease {
  version: string;
  manifest: OperatorManifest;
  manifestFile: string;
  /** With its digest. */
  image: string;
}

const MANIFEST = "func-operator.yaml";

/** A release of the operator is its install manifest, which names its image by digest. */
export async function fetchOperator(source: Source, release: ReleaseName): Promise<OperatorRelease> {
  const { parsed, text } = await readAsset(source, release, MANIFEST, (yaml, address) => {
    try {
      return describe(parseOperatorManifest(yaml, MANIFEST), release);
    } catch (error) {
      // No fault of the command line.
      throw new Error(`${address} is not the manifest of that release: ${messageOf(error)}`);
    }
  });
  const manifestFile = cachePath(source, text, MANIFEST);
  if ((await inspect(manifestFile)) !== "intact") {
    await using staging = await stagingDir(source.cacheDir);
    await writeFile(join(staging.path, MANIFEST), text);
    await commit(join(staging.path, MANIFEST), manifestFile);
  }
  return { ...parsed, manifestFile };
}

function describe(manifest: OperatorManifest, release: ReleaseName): Omit<OperatorRelease, "manifestFile"> {
  const image = containerOf(manifest).image ?? "";
  if (!parseImageReference(image).digest) throw new Error(`its image ${image} has no digest to be checked against`);
  const [, version] = /^v?(\d+\.\d+\.\d+)$/.exec(versionLabelOf(manifest) ?? "") ?? [];
  if (!version) throw new Error("its Deployment has no version among its labels");
  if (![version, "latest"].includes(release.version)) throw new Error(`it is labelled v${version}`);
  return { version, manifest, image };
}
