import { UsageError } from "../../util/errors.ts";

export type GitTransport = "http" | "ssh";

const SCP_LIKE = /^(?:[\w.][\w.-]*@)?(?:\w[\w.-]*|\[[\da-f:]+\]):(?![:-]|\/\/).+$/i;

/** How a URL is reached. Local paths and git's other transports are refused, because they read files or run programs. */
export function transportOf(url: string): GitTransport {
  // No message quotes the URL: a malformed one may hold a password.
  if (/[\s\p{Cc}]/u.test(url)) throw new UsageError("the git URL contains white space or a control character");
  if (SCP_LIKE.test(url) && !/^(file|https?|ssh|git):|^[^/@]*:[^/]*@/i.test(url)) return "ssh";
  if (!/^(https?|ssh):\/\/[^/-]/.test(url) || !URL.canParse(url)) {
    throw new UsageError("the git URL must start with https://, http:// or ssh://, or have the form user@host:path");
  }
  const { protocol, username, password } = new URL(url);
  const transport = protocol === "ssh:" ? "ssh" : "http";
  if (password || (username && transport === "http")) {
    throw new UsageError("the git URL contains credentials; put them in a Secret");
  }
  return transport;
}

/** A remote's URL without its password or token. An SSH user name is part of the address, so it stays. */
export function withoutUserInfo(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, "$1").replace(/^(ssh:\/\/[^/:@]*):[^/]*@/i, "$1@");
}

/** The scheme, host and port that a URL's credentials are presented to. */
export function serverOf(url: string): string {
  if (!url.includes("://")) return `ssh://${/^(?:[^@:]*@)?(\[.*?\]|[^:]*)/.exec(url)?.[1]}`.toLowerCase();
  if (!URL.canParse(url)) return "";
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`.toLowerCase().replace(/^(ssh:.*):22$/, "$1");
}
