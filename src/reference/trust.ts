import { existsSync, readFileSync } from "node:fs";
import type { Env } from "../process/group.ts";

/** The certificates to trust besides the usual ones: those in SSL_CERT_FILE, as upstream, and in NODE_EXTRA_CA_CERTS. */
export function extraCertificates(env: Env): string | undefined {
  const files = new Set([env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS]);
  const pems = [...files].flatMap((file) => (file && existsSync(file) ? readFileSync(file, "utf8") : []));
  // Only certificates: the text is handed on to remote builds, and such a file may also hold a private key.
  const certificates = new Set(pems.join("\n").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g));
  return [...certificates].join("\n") || undefined;
}
