// An operator cannot be asked for its version, so that is read from its bytes, its image's name or its manifest.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { OperatorManifest } from "./operator-manifest.ts";
import type { SubjectChoice } from "./subjects.ts";

export interface OperatorFacts {
  name: string;
  version: string;
  /** Its Go module or its image, and its version, by which a descriptor recognizes it. */
  identity: string;
  electsOnlyInPod: boolean;
}

export async function identifyOperator(
  { operator, operatorImage }: SubjectChoice,
  manifest: OperatorManifest | undefined,
): Promise<OperatorFacts> {
  if (operator) return identifyBinary(basename(operator), await readFile(operator));
  if (!operatorImage)
    return { name: "the installed operator", version: "unknown", identity: "", electsOnlyInPod: false };
  const labelled = manifest?.deployment.metadata.labels?.["app.kubernetes.io/version"];
  const version =
    /:([^/:@]+)(@|$)/.exec(operatorImage.replace(/@.*/, ""))?.[1] ?? labelled ?? operatorImage.split("@")[1];
  return {
    name: operatorImage,
    version: version ?? "latest",
    identity: operatorImage.replace(/@.*/, ""),
    electsOnlyInPod: false,
  };
}

export function identifyBinary(name: string, bytes: Buffer): OperatorFacts {
  const hash = `sha256:${createHash("sha256").update(bytes).digest("hex").slice(0, 12)}`;
  const { module = "", version } = goModuleOf(bytes);
  return {
    name,
    version: version ?? hash,
    identity: `${module} ${version ?? ""}`,
    // controller-runtime by default reads its Lease's namespace from a pod's files.
    electsOnlyInPod: bytes.includes("please specify LeaderElectionNamespace"),
  };
}

/** Go records the main module in a binary as a line of text, with its version if it was built from a checkout. */
function goModuleOf(bytes: Buffer): { module?: string; version?: string } {
  const MARK = "\nmod\t";
  for (let at = bytes.indexOf(MARK); at >= 0; at = bytes.indexOf(MARK, at + 1)) {
    const [, module, version] =
      /^\nmod\t([\w.~/-]+)\t(?:(v[\w.+-]+)|\(devel\))\t/.exec(bytes.toString("latin1", at, at + 400)) ?? [];
    if (module) return { module, version };
  }
  return {};
}
