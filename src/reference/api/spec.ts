import * as z from "zod";

/** Rules that the API server checks with CEL, as pairs of an expression and what it says when that is false. */
function rules(...pairs: [rule: string, message: string][]): Record<string, unknown> {
  return { "x-kubernetes-validations": pairs.map(([rule, message]) => ({ rule, message })) };
}

const secretRef = z
  .object({
    name: z
      .string()
      .max(253)
      .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/),
  })
  .meta({ "x-kubernetes-map-type": "atomic" });

const gitUrl = z
  .string()
  .min(1)
  .max(2048)
  .meta({
    description: "The repository, as https://, http://, ssh:// or user@host:path.",
    ...rules(
      [
        "self.matches('^((https?|ssh)://[^-/[:space:]]|[[:alnum:]_][[:alnum:]._-]*@[[:alnum:]][[:alnum:].-]*:)[^[:space:]]+$')",
        "must be an https://, http:// or ssh:// URL, or user@host:path",
      ],
      [
        "!self.matches('^(https?://[^/]*@|ssh://[^/@]*:[^/]*@)')",
        "must not hold credentials; put them in the Secret that authSecretRef names",
      ],
    ),
  });

const gitRef = z
  .string()
  .max(255)
  .meta({
    description: "A branch, a tag, a full ref or a full commit id.",
    ...rules([
      "!self.matches('^[-/+]|[[:space:][:cntrl:]~^:?*]|[.][.]|@[{]|/$')",
      "must be the name of a branch or a tag, or a commit id",
    ]),
  });

const directory = z
  .string()
  .max(1024)
  .meta({
    description: "The directory that holds func.yaml. The repository's root by default.",
    ...rules(["!self.matches('^/|(^|/)[.][.](/|$)')", "must be a relative path inside the repository, without .."]),
  });

const gitSecretRef = secretRef
  .describe("A Secret with token, or username and password, or sshPrivateKey and known_hosts.")
  .optional();

const source = z
  .object({ repositoryUrl: gitUrl, reference: gitRef.optional(), authSecretRef: gitSecretRef })
  .describe("The source of a function that the operator owns: it deploys, redeploys and removes it.");

const repository = z
  .object({
    url: gitUrl,
    branch: gitRef.optional(),
    path: directory.optional(),
    revision: gitRef.optional(),
    dir: directory.optional(),
    authSecretRef: gitSecretRef,
  })
  .meta({
    description: "The source of a function that the CLI deploys. The operator only keeps its middleware current.",
    ...rules(
      ["!(has(self.branch) && has(self.revision))", "branch and revision mean the same; set only one"],
      ["!(has(self.path) && has(self.dir))", "path and dir mean the same; set only one"],
    ),
  });

const registry = z.object({
  path: z
    .string()
    .min(1)
    .max(255)
    .meta({
      description: "A prefix such as quay.io/team. The image is PATH/NAME:latest. By default func.yaml decides.",
      ...rules([
        "self.matches('^[[:alnum:]][[:alnum:]._-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*/?$')",
        "must be a registry and a lower-case path such as quay.io/team, with no scheme, tag or digest",
      ]),
    })
    .optional(),
  insecure: z.boolean().describe("Accept plain HTTP, and certificates that cannot be verified.").optional(),
  authSecretRef: secretRef.describe("A Secret of type kubernetes.io/dockerconfigjson.").optional(),
});

/** Accepts each of the three schemas that upstream has published as functions.dev/v1alpha1. */
export const functionSpec = z
  .object({
    source: source.optional(),
    repository: repository.optional(),
    registry: registry.optional(),
    autoUpdateMiddleware: z
      .boolean()
      .describe("Whether outdated middleware causes a rebuild. By default the operator's ConfigMap decides.")
      .optional(),
  })
  .meta(rules(["has(self.source) != has(self.repository)", "set exactly one of source and repository"]));

export type FunctionSpec = z.infer<typeof functionSpec>;
