// An operator cannot be asked for its version, so that is read from its bytes, its image's name or its manifest.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { type OperatorManifest, versionLabelOf } from "./operator-manifest.ts";
import type { FetchedChoice } from "./subjects.ts";

export interface OperatorFacts {
  name: string;
  version: string;
  /** Its Go module or its image, and its version, by which a descriptor recognizes it. */
  identity: string;
  electsOnlyInPod: boolean;
}

export async function identifyOperator(
  { operator, operatorImage, origins }: FetchedChoice,
  manifest: OperatorManifest | undefined,
): Promise<OperatorFacts> {
  const installed = { name: "the installed operator", version: "unknown", identity: "", electsOnlyInPod: false };
  const ofImage = operatorImage ? identifyImage(operatorImage, manifest) : installed;
  const own = operator ? identifyBinary(basename(operator), await readFile(operator)) : ofImage;
  if (!origins?.operator) return own;
  const { name, version, identity, release } = origins.operator;
  return { ...own, name, version, identity: release ? identity : `${identity}\n${own.identity}` };
}

export function identifyImage(image: string, manifest: OperatorManifest | undefined): OperatorFacts {
  const [name = "", digest] = image.split("@");
  const [, repository, tag] = /^(.*?)(?::([^/:]+))?$/s.exec(name) ?? [];
  const version = tag ?? (manifest && versionLabelOf(manifest)) ?? digest ?? "latest";
  return { name: image, version, identity: `${repository} ${version}`, electsOnlyInPod: false };
}

export function identifyBinary(name: string, bytes: Buffer): OperatorFacts {
  const hash = `sha256:${createHash("sha256").update(bytes).digest("hex").slice(0, 12)}`;
  const { module = "", version } = goModuleOf(bytes);
  return {
    name,
    version: version ?? hash,
    identity: `${module} ${version ?? ""}`,
    // controller-runtime by default reads its Lease's namespace from a pod's files.
    electsOnlyInPod: bytes.includes("\ndep\tsigs.k8s.io/controller-runtime\t"),
  };
}

/**
 * Go records the main module in a binary as a line of text, with its version if it was built from a checkout. Where it
 * was given files to build, as by upstream's Makefile and Dockerfile, the module is the dependency that has no version.
 */
export function goModuleOf(bytes: Buffer): { module?: string; version?: string } {
  const lines = {
    "\nmod\t": /^\nmod\t([\w.~/-]+)\t(?:(v[\w.+-]+)|\(devel\))\t/,
    "\ndep\t": /^\ndep\t([\w.~/-]+)\t\(devel\)\t/,
  };
  for (const [mark, line] of Object.entries(lines)) {
    for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + 1)) {
      const [, module, version] = line.exec(bytes.toString("latin1", at, at + 400)) ?? [];
      if (module) return { module, version };
    }
  }
  return {};
}
