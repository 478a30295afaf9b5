import { RegistryError } from "../../../oci/errors.ts";
import type { Repository } from "../../../oci/reference.ts";
import { type Connection, clientFor } from "../../image/login.ts";
import { asUpstream } from "../as-upstream.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { connectionTo } from "./connection.ts";
import { AllRefused, type Candidate, pushLogins, upstreamPushLogins, withFirstAccepted } from "./logins.ts";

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
  const upstream = asUpstream(context);
  const logins = (upstream ? upstreamPushLogins : pushLogins)(flags, reference, context);
  return withFirstAccepted(logins, async (candidate) => {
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
  }).catch((error) => {
    if (!upstream || !(error instanceof AllRefused)) throw error;
    // Upstream's func never says what was refused. It asks for a login, and an operator's empty stdin ends that.
    context.print(
      `Please provide credentials for image repository '${reference.host}/${reference.repository}'.\nUsername: `,
    );
    throw new Error("EOF");
  });
}
