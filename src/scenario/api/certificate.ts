import type { KeyPair } from "../../net/certificates.ts";

/** A certificate for these hosts, from a new authority that nothing trusts yet. */
export async function serverCertificate(hosts: string[]): Promise<KeyPair & { ca: string }> {
  // Few scenarios need the library, which is slow to load.
  const { createCertificateAuthority } = await import("../../net/certificates.ts");
  const authority = await createCertificateAuthority("func-conformance scenario");
  return { ...(await authority.issueServer(hosts)), ca: authority.cert };
}
