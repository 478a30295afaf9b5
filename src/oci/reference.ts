import { UsageError } from "../util/errors.ts";

export interface Repository {
  /** With its port. Docker Hub is `docker.io`. */
  host: string;
  repository: string;
}

export interface ImageReference extends Repository {
  tag?: string | undefined;
  digest?: string | undefined;
}

// The grammar of github.com/distribution/reference. Its ports to JavaScript keep a pattern that is harmless in Go
// and backtracks for hours here on a name of 40 letters with a typing error, so it is written out without one.
const PARTS = /^(?<name>[^@]*?)(?::(?<tag>[^:/@]*))?(?:@(?<digest>.*))?$/s;
const HOST = /^([a-z0-9]+(-+[a-z0-9]+)*(\.[a-z0-9]+(-+[a-z0-9]+)*)*|\[[0-9a-f:]+\])(:\d+)?$/i;
const COMPONENT = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;
const MAX_NAME_LENGTH = 255;
const MAX_LENGTH = 528;

/** Reads a reference as Docker does: `node` is `docker.io/library/node`. A missing tag stays missing. */
export function parseImageReference(text: string): ImageReference {
  const invalid = (why: string): UsageError =>
    new UsageError(`${JSON.stringify(text.slice(0, MAX_LENGTH))} is not an image reference: ${why}`);
  if (text.length > MAX_LENGTH) throw invalid(`it is longer than ${MAX_LENGTH} characters`);
  if (text.includes("://")) throw invalid("it must not start with a scheme such as https://");

  const { name = "", tag, digest } = PARTS.exec(text)?.groups ?? {};
  const path = name.split("/");
  const named = path.length > 1 && /[.:]|^localhost$/.test(path[0] ?? "") ? path.shift() : undefined;
  const host = named === undefined || named === "index.docker.io" ? "docker.io" : named;
  if (host === "docker.io" && path.length === 1) path.unshift("library");
  const repository = path.join("/");

  if (!HOST.test(host) || !URL.canParse(`https://${host}`)) throw invalid("its registry is not a host name and port");
  if (/[A-Z]/.test(repository)) throw invalid("the repository name must be lowercase");
  if (!path.every((part) => COMPONENT.test(part))) {
    throw invalid("each part of the repository name must be letters and digits, joined by ., _ or -");
  }
  if (name.length > MAX_NAME_LENGTH) throw invalid(`its name is longer than ${MAX_NAME_LENGTH} characters`);
  if (tag !== undefined && !/^\w[\w.-]{0,127}$/.test(tag)) {
    throw invalid("a tag is 1 to 128 letters, digits, dots, hyphens and underscores, and starts with no dot or hyphen");
  }
  if (digest !== undefined && !isDigest(digest)) throw invalid("a digest is sha256: and 64 hexadecimal digits");
  return { host, repository, ...(tag ? { tag } : {}), ...(digest ? { digest } : {}) };
}

export function isDigest(text: unknown): text is string {
  return typeof text === "string" && /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/.test(text);
}

export function formatImageReference({ host, repository, tag, digest }: ImageReference): string {
  return `${host}/${repository}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

/** `host/repository@digest`, which names one image for ever. */
export function pinnedReference({ host, repository }: Repository, digest: string): string {
  return formatImageReference({ host, repository, digest });
}

/** Whether a host, with or without a port, is this machine by definition. */
export function isLoopbackHost(host: string): boolean {
  return /^((.+\.)?localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(host);
}

/** The hosts that may speak plain HTTP without being declared insecure, as in go-containerregistry. */
export function isLocalHost(host: string): boolean {
  return isLoopbackHost(host) || /\.local(:\d+)?$/i.test(host);
}
