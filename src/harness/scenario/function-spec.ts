import type { FunctionObject } from "../subjects/function-api.ts";

/** What a Function should say, whichever schema says it. Secrets are given by name. */
export interface FunctionIntent {
  /** `operator` asks for the first deploy and the removal too, and needs `operator:first-deploy`. */
  owner?: "operator" | "cli" | undefined;
  url: string;
  branch?: string | undefined;
  /** A tag, a full ref or a commit. Needs `operator:revision`. */
  revision?: string | undefined;
  /** Needs `operator:subdirectory`, and has no place in `spec.source`. */
  dir?: string | undefined;
  gitSecret?: string | undefined;
  /** The prefix of image names. With `spec.repository`, func.yaml decides instead. */
  registry?: string | undefined;
  registrySecret?: string | undefined;
  insecure?: boolean | undefined;
  /** Needs `operator:auto-update`. */
  autoUpdate?: boolean | undefined;
}

/** Writes the intent in the schema whose fields the installed CRD keeps. */
export function specFor(intent: FunctionIntent, fields: string[]): FunctionObject["spec"] {
  const { url, branch, revision, dir, registry: path, insecure, autoUpdate: autoUpdateMiddleware } = intent;
  const ref = (name: string | undefined): { name: string } | undefined => (name === undefined ? undefined : { name });
  const authSecretRef = ref(intent.gitSecret);
  const login = ref(intent.registrySecret);

  if (intent.owner === "operator" || !fields.includes("spec.repository")) {
    return {
      source: { repositoryUrl: url, reference: revision ?? branch, authSecretRef },
      registry: path || login ? { path, insecure, authSecretRef: login } : undefined,
      autoUpdateMiddleware,
    };
  }
  const place =
    fields.includes("spec.repository.branch") && revision === undefined
      ? { branch, path: dir }
      : { revision: revision ?? branch, dir };
  return {
    repository: { url, ...place, authSecretRef },
    registry: login && { authSecretRef: login },
    autoUpdateMiddleware,
  };
}
