// functions.dev/v1alpha1 has had three schemas under the one version, and a CRD silently drops the fields of the others.
import { posix } from "node:path";
import type { FunctionSpec } from "../../api/function.ts";
import { isCommit } from "../../git/index.ts";
import type { GitSettings } from "../source.ts";

export interface Handover {
  git: GitSettings;
  /** The image's name up to the function's own, where it has that form. */
  registryPrefix: string | undefined;
  insecure: boolean;
  /** Set only when the Function is to use the Secret that the CLI wrote. */
  registrySecret: string | undefined;
}

/** The fields that func owns, in each schema that can express them, likeliest first. `null` removes a field. */
export function ownedFields(handover: Handover, existing: FunctionSpec | undefined): object[] {
  const { git, registryPrefix, insecure, registrySecret } = handover;
  const gitSecret = git.secret ? { authSecretRef: { name: git.secret } } : {};
  const registry = registrySecret ? { authSecretRef: { name: registrySecret } } : undefined;
  const { branch, revision, path, dir } = existing?.repository ?? {};
  // Spelling the same directory differently would count as a change of the spec.
  const directory = existing && posix.join(path || dir || ".", ".") === git.dir ? (path ?? dir) : git.dir;
  const inRepository = (fields: object, others: string[]): object => {
    const removed = existing ? Object.fromEntries(others.map((other) => [other, null])) : {};
    return { repository: { url: git.url, ...fields, ...removed, ...gitSecret }, registry };
  };
  const branchAndPath = inRepository({ branch: git.ref, path: directory }, ["revision", "dir"]);
  const revisionAndDir = inRepository({ revision: git.ref, dir: directory }, ["branch", "path"]);
  const source = {
    source: { repositoryUrl: git.url, reference: git.ref, ...gitSecret },
    registry: { path: registryPrefix, insecure, ...registry },
  };
  const oldest = registryPrefix && git.dir === "." ? [source] : [];

  if (existing?.source) return oldest;
  const isNoBranch = git.ref !== undefined && (isCommit(git.ref) || git.ref.startsWith("refs/"));
  const prefersRevision = revision || dir || (isNoBranch && !branch && !path);
  return [...(prefersRevision ? [revisionAndDir, branchAndPath] : [branchAndPath, revisionAndDir]), ...oldest];
}
