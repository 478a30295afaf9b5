import { parseFamiliarName } from "@swimlane/docker-reference";
import { messageOf, UsageError } from "../process/errors.ts";

export interface Repository {
  /** With its port. Docker Hub is `docker.io`. */
  host: string;
  repository: string;
}

export interface ImageReference extends Repository {
  tag?: string | undefined;
  digest?: string | undefined;
}

// A name of 255 characters, a tag of 128 and a SHA-512 digest.
const MAX_LENGTH = 528;
const IPV6_HOST = /^\[[0-9a-f:]+\](:\d+)?(?=\/)/i;

/** Reads a reference as Docker does: `node` is `docker.io/library/node`. A missing tag stays missing. */
export function parseImageReference(text: string): ImageReference {
  try {
    if (text.length > MAX_LENGTH) throw new Error(`it is longer than ${MAX_LENGTH} characters`);
    // The library's grammar predates IPv6 hosts.
    const ipv6 = IPV6_HOST.exec(text)?.[0];
    const { domain, repository, tag, digest } = parseFamiliarName(text.replace(IPV6_HOST, "ipv6.invalid"));
    const host = ipv6 ?? domain;
    if (!host || !repository || !URL.canParse(`https://${host}`)) throw new Error("its registry is not a host name");
    return { host, repository, ...(tag ? { tag } : {}), ...(digest ? { digest } : {}) };
  } catch (error) {
    throw new UsageError(`${JSON.stringify(text.slice(0, MAX_LENGTH))} is not an image reference: ${messageOf(error)}`);
  }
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
