import { RegistryError } from "../../../oci/errors.ts";
import type { Repository } from "../../../oci/reference.ts";
import { type Connection, clientFor } from "../../image/login.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { connectionTo } from "./connection.ts";
import { type Candidate, pushLogins, withFirstAccepted } from "./logins.ts";

export interface PushAccess extends Candidate {
  connection: Connection;
}

/**
 * Finds a login that may push, before any time is spent on a build. Where only the cluster is going to push, the
 * registry's name may be one that only the cluster can resolve, and the first login is then taken untried.
 */
export function findPushAccess(
  flags: Flags,
  { reference, insecure }: { reference: Repository; insecure: boolean },
  pusher: "cli" | "cluster",
  context: Context,
): Promise<PushAccess> {
  const connection = connectionTo(reference.host, insecure, context);
  return withFirstAccepted(pushLogins(flags, reference, context), async (candidate) => {
    using client = clientFor(reference, candidate.login, connection);
    try {
      await client.checkPushAccess(reference);
    } catch (error) {
      const kind = error instanceof RegistryError ? error.kind : undefined;
      if (kind === "tls") {
        throw new Error(`${(error as Error).message}; name its CA in SSL_CERT_FILE, or pass --registry-insecure`);
      }
      if (kind !== "dns" || pusher === "cli") throw error;
      context.say(`Warning: ${reference.host} cannot be resolved from here, so its credentials were not checked`);
    }
    return { ...candidate, connection };
  });
}
