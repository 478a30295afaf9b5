import "reflect-metadata"; // @peculiar/x509 throws unless this is loaded first.
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

/** PEM texts, named as `node:tls` wants them. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateAuthority extends KeyPair {
  /** For these host names and IP addresses. */
  issueServer(hosts: string[]): Promise<KeyPair>;
  /** Kubernetes reads the common name as the user, and the organisations as groups. */
  issueClient(commonName: string, organizations?: string[]): Promise<KeyPair>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

/** A new authority with EC keys. It and its certificates are valid from yesterday for a year. */
export async function createCertificateAuthority(name: string): Promise<CertificateAuthority> {
  const issuer = [{ CN: [name] }];
  const own = await generateKeys();
  const sign = async (
    subject: x509.JsonName,
    keys: webcrypto.CryptoKeyPair,
    extensions: x509.Extension[],
  ): Promise<KeyPair> => {
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer,
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + 365 * DAY_MS),
      signingAlgorithm: ALGORITHM,
      publicKey: keys.publicKey,
      signingKey: own.privateKey,
      extensions,
    });
    const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });
    return { cert: `${certificate.toString("pem")}\n`, key: String(key) };
  };
  const issue = async (subject: x509.JsonName, usage: string, ...more: x509.Extension[]): Promise<KeyPair> =>
    sign(subject, await generateKeys(), [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([usage]),
      ...more,
    ]);

  return {
    ...(await sign(issuer, own, [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ])),
    issueServer: (hosts) =>
      issue(
        [{ CN: [`${name} server`] }],
        x509.ExtendedKeyUsage.serverAuth,
        new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
      ),
    issueClient: (commonName, organizations = []) =>
      issue(
        [...organizations.map((group) => ({ O: [group] })), { CN: [commonName] }],
        x509.ExtendedKeyUsage.clientAuth,
      ),
  };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}
