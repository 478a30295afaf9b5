// Three incompatible schemas share the API version `functions.dev/v1alpha1`. A new one is one more adapter.
import type { FunctionObject } from "./function-api.ts";

type Spec = FunctionObject["spec"];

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

interface FunctionSchema {
  /** A field that only this schema has. */
  field: string;
  /** Whether it has a place for all that the intent asks for. */
  expresses(intent: FunctionIntent): boolean;
  write(intent: FunctionIntent): Spec;
  /** Nothing if the spec is in another schema. */
  read(spec: Spec): Omit<FunctionIntent, "registrySecret" | "autoUpdate"> | undefined;
}

const secretRef = (name: string | undefined): { name: string } | undefined =>
  name === undefined ? undefined : { name };

function repositorySpec(intent: FunctionIntent, place: Spec["repository"]): Spec {
  const login = secretRef(intent.registrySecret);
  return {
    repository: { url: intent.url, ...place, authSecretRef: secretRef(intent.gitSecret) },
    registry: login && { authSecretRef: login },
    autoUpdateMiddleware: intent.autoUpdate,
  };
}

/** func-operator v0.2 and v0.3. */
const withBranch: FunctionSchema = {
  field: "spec.repository.branch",
  expresses: ({ owner, revision }) => owner !== "operator" && revision === undefined,
  write: (intent) => repositorySpec(intent, { branch: intent.branch, path: intent.dir }),
  read: ({ repository }) => {
    if (!repository || (repository.revision ?? repository.dir) !== undefined) return undefined;
    const { url = "", branch, path, authSecretRef } = repository;
    return { owner: "cli", url, branch, dir: path, gitSecret: authSecretRef?.name };
  },
};

/** func-operator's API from v0.4. */
const withRevision: FunctionSchema = {
  field: "spec.repository.revision",
  expresses: ({ owner }) => owner !== "operator",
  write: (intent) => repositorySpec(intent, { revision: intent.revision ?? intent.branch, dir: intent.dir }),
  read: ({ repository }) => {
    if (!repository) return undefined;
    // A CRD that keeps both spellings can hold a mixture.
    const { url = "", branch, revision, path, dir = path, authSecretRef } = repository;
    return { owner: "cli", url, branch, revision, dir, gitSecret: authSecretRef?.name };
  },
};

/** func-operator v0.1. */
const withSource: FunctionSchema = {
  field: "spec.source",
  expresses: () => true,
  write: ({ url, branch, revision, gitSecret, registry: path, insecure, registrySecret, autoUpdate }) => ({
    source: { repositoryUrl: url, reference: revision ?? branch, authSecretRef: secretRef(gitSecret) },
    registry: path || registrySecret ? { path, insecure, authSecretRef: secretRef(registrySecret) } : undefined,
    autoUpdateMiddleware: autoUpdate,
  }),
  read: ({ source, registry }) =>
    source && {
      owner: "operator",
      url: source.repositoryUrl ?? "",
      branch: source.reference,
      gitSecret: source.authSecretRef?.name,
      registry: registry?.path,
      insecure: registry?.insecure,
    },
};

const schemas = [withBranch, withRevision, withSource];

/** Writes the intent in the first schema that can say it, of those whose fields the installed CRD keeps. */
export function specFor(intent: FunctionIntent, fields: string[]): Spec {
  const able = schemas.filter((schema) => schema.expresses(intent));
  // With none of them installed, the API server's refusal says what is missing.
  return (able.find(({ field }) => fields.includes(field)) ?? able[0] ?? withSource).write(intent);
}

/** What a Function says, whichever schema it is in. */
export function intentOf({ spec }: Pick<FunctionObject, "spec">): FunctionIntent {
  const source = schemas.map((schema) => schema.read(spec)).find(Boolean);
  const registrySecret = spec.registry?.authSecretRef?.name;
  return { url: "", ...source, registrySecret, autoUpdate: spec.autoUpdateMiddleware };
}
