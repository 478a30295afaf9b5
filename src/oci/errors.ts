import { throughProxy } from "../net/proxy.ts";
import { codeOf, messageOf } from "../util/errors.ts";

export type RegistryErrorKind =
  | "dns"
  | "tls"
  | "connection"
  | "timeout"
  /** HTTP 401 or 403. */
  | "authorization"
  | "not-found"
  /** Any other HTTP status. */
  | "status"
  /** The answer is not what a registry may send, or does not match its digest. */
  | "content";

export class RegistryError extends Error {
  override name = "RegistryError";
  readonly kind: RegistryErrorKind;
  readonly host: string;
  readonly status: number | undefined;
  /** The answer's Retry-After header. */
  retryAfter: string | undefined;

  constructor(kind: RegistryErrorKind, host: string, detail: string, status?: number) {
    super(`registry ${host}: ${detail}`);
    this.kind = kind;
    this.host = host;
    this.status = status;
  }
}

/** The registry speaks TLS, with a certificate that nothing here vouches for. */
export class UntrustedRegistry extends RegistryError {
  constructor(host: string, error: unknown) {
    super("tls", host, `its TLS certificate is not trusted: ${messageOf(error)}`);
  }
}

/** An index has images, but none for the platform that was asked for. */
export class NoImageForPlatform extends RegistryError {
  constructor(host: string, image: string, platform: string) {
    super("content", host, `${image} has no image for ${platform}`);
  }
}

/** Says at which stage a connection failed. */
export function connectionError(host: string, error: unknown, proxy?: URL): RegistryError {
  if (error instanceof RegistryError) return error;
  const code = codeOf(error) ?? "";
  if (/^(ENOTFOUND|EAI_)/.test(code) && !proxy) return new RegistryError("dns", host, `DNS lookup failed (${code})`);
  if (/CERT|SIGNATURE|ISSUER/.test(code)) return new UntrustedRegistry(host, error);
  if (/^(EPROTO|ERR_SSL|ERR_TLS)/.test(code)) {
    return new RegistryError("tls", host, `TLS handshake failed (${code}); it may speak only plain HTTP`);
  }
  const detail = `connection${throughProxy(proxy)} failed: ${messageOf(error)}`;
  return Object.assign(new RegistryError("connection", host, detail), { cause: error });
}

export function statusError(host: string, doing: string, status: number, said: string): RegistryError {
  const answer = `HTTP ${status}${said ? ` ${said}` : ""}`;
  if (status === 401 || status === 403) {
    return new RegistryError("authorization", host, `not authorized to ${doing}: ${answer}`, status);
  }
  return new RegistryError(status === 404 ? "not-found" : "status", host, `could not ${doing}: ${answer}`, status);
}
