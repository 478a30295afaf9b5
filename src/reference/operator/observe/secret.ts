import { type Secret, secrets } from "../../../kube/core.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Pass } from "../context.ts";
import { Problem } from "../problem.ts";

/** A Secret that has to exist. Absent and forbidden are different problems, with different cures. */
export async function requireSecret(pass: Pass, name: string, namespace = pass.namespace): Promise<Secret> {
  const secret = await pass.follow(secrets, { namespace, name }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new Problem("AuthSecretForbidden", `Secret ${name} may not be read: ${error.message}`, { retry: true });
  });
  if (secret) return secret;
  throw new Problem(
    "AuthSecretNotFound",
    `Auth secret not found: there is no Secret ${name} in namespace ${namespace}`,
  );
}

/** Changes whenever the Secret does, and says nothing about its content. */
export function versionOf(secret: Secret | undefined): string | undefined {
  return secret && `${secret.metadata.uid}/${secret.metadata.resourceVersion}`;
}
