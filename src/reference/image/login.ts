import type { Credentials } from "../../credentials/credentials.ts";
import { RegistryClient } from "../../oci/client.ts";
import type { Repository } from "../../oci/reference.ts";

/** Credentials from a docker config, or a bearer token from the command line. */
export type Login = Credentials | { kind: "registry-token"; token: string };

export interface Connection {
  /** The one host, if any, whose certificate is not verified and which may speak plain HTTP. */
  insecureHost?: string | undefined;
  /** PEM certificates to trust besides Node's own. */
  ca?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** A client that presents the login to this one repository, and is anonymous everywhere else. */
export function clientFor(target: Repository, login: Login, { insecureHost, ca, signal }: Connection): RegistryClient {
  return new RegistryClient({
    ca,
    signal,
    userAgent: "func-ref",
    insecure: (host) => host === insecureHost,
    credentials: ({ host, repository }) => {
      if (host !== target.host || repository !== target.repository || login.kind === "anonymous") return undefined;
      if (login.kind === "password") return { username: login.username, password: login.password };
      return login.kind === "identity-token" ? { identityToken: login.token } : { registryToken: login.token };
    },
  });
}
