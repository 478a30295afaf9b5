import type { RegistryClient } from "../../../../oci/client.ts";
import { RegistryError, UntrustedRegistry } from "../../../../oci/errors.ts";
import type { ImageReference } from "../../../../oci/reference.ts";
import type { Env } from "../../../../process/group.ts";
import { messageOf } from "../../../../util/errors.ts";
import { buildahLogin, clientFor } from "../registry.ts";

export interface Access {
  env: Env;
  tlsVerify: boolean;
  authFile: string | undefined;
  /** The certificates of `--cert-dir`. */
  ca: string | undefined;
}

/** Does the work as containers/image would: with no plain HTTP, even to this machine, unless verification is off. */
export async function visit<T>(
  image: ImageReference,
  { tlsVerify, authFile, ca, env }: Access,
  doing: string,
  work: (client: RegistryClient) => Promise<T>,
): Promise<T> {
  const settings = { insecure: !tlsVerify, localHttps: true, ca, userAgent: "Buildah/stand-in" };
  using client = clientFor(image, { ...settings, credentials: () => login });
  const login = buildahLogin(image, authFile, env);
  try {
    return await work(client);
  } catch (error) {
    throw new Error(`${doing}: ${inItsWords(error)}`);
  }
}

function inItsWords(error: unknown): string {
  if (!(error instanceof RegistryError)) return messageOf(error);
  const { kind, host, status, message } = error;
  const pinging = `pinging container registry ${host}: Get "https://${host}/v2/"`;
  if (error instanceof UntrustedRegistry) {
    return `${pinging}: x509: certificate signed by unknown authority (${message})`;
  }
  if (kind === "tls") return `${pinging}: http: server gave HTTP response to HTTPS client`;
  if (kind === "authorization")
    return `${status === 401 ? "unauthorized: authentication required" : "denied"} (${message})`;
  return message;
}
