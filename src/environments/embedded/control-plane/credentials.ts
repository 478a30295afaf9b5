import { generateKeyPairSync } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { newToken } from "../../../credentials/tokens.ts";
import { createCertificateAuthority, type KeyPair } from "../../../net/certificates.ts";

/** Relative to the control plane's directory. */
export const files = {
  ca: "ca.crt",
  serverCert: "server.crt",
  serverKey: "server.key",
  clientCert: "client.crt",
  clientKey: "client.key",
  serviceAccountKey: "service-accounts.key",
  tokens: "tokens.csv",
} as const;

export interface Credentials {
  /** The administrator's. Unlike a certificate, a token also works through a proxy. */
  token: string;
  /** For a server on 127.0.0.1 that the API server trusts. */
  tls: KeyPair & { ca: string };
}

export async function writeCredentials(dir: string): Promise<Credentials> {
  const token = newToken();
  const authority = await createCertificateAuthority("func-conformance");
  const server = await authority.issueServer(["127.0.0.1", "localhost"]);
  const client = await authority.issueClient("kube-apiserver-kubelet-client");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const contents = {
    [files.ca]: authority.cert,
    [files.serverCert]: server.cert,
    [files.serverKey]: server.key,
    [files.clientCert]: client.cert,
    [files.clientKey]: client.key,
    [files.serviceAccountKey]: privateKey.export({ type: "sec1", format: "pem" }),
    [files.tokens]: `${token},func-conformance,func-conformance,system:masters\n`,
  };
  for (const [name, content] of Object.entries(contents)) await writeFile(join(dir, name), content, { mode: 0o600 });
  return { token, tls: { ...server, ca: authority.cert } };
}
