import { existsSync, readFileSync } from "node:fs";
import type { Connection } from "../../image/login.ts";
import type { Context } from "../context.ts";

/** Trusts the certificates in SSL_CERT_FILE, as upstream's CLI does, and in NODE_EXTRA_CA_CERTS. */
export function connectionTo(host: string, insecure: boolean, { env, signal }: Context): Connection {
  const files = new Set([env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS]);
  const pems = [...files].flatMap((file) => (file && existsSync(file) ? readFileSync(file, "utf8") : []));
  // Only certificates: the text is handed on to remote builds, and such a file may also hold a private key.
  const certificates = new Set(pems.join("\n").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g));
  return { insecureHost: insecure ? host : undefined, ca: [...certificates].join("\n") || undefined, signal };
}
