import { BlockList, isIP } from "node:net";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";

const LOOPBACK = /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const SCHEMES = ["http:", "https:", "socks5:", "socks5h:"];

/** A proxy's answer to CONNECT. It is not the server's, and so says nothing about a login or a file there. */
export class TunnelRefused extends Error {
  override name = "TunnelRefused";
  readonly status: number;

  constructor(status: number) {
    super(`the proxy answered ${status}`);
    this.status = status;
  }
}

/** The variables of this process. A proxy is the way out for all of a process's connections, whoever makes them. */
export function ownVariables(): Env {
  // biome-ignore lint/style/noProcessEnv: a client that was not handed them would otherwise go around the proxy
  return process.env;
}

/** The proxy that the variables name for a URL, by Go's rules, so that kubectl and the subjects take the same way. */
export function proxyFor(url: URL, env: Env): URL | undefined {
  const name = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const address = variable(env, name);
  if (!address || isLoopback(url) || exceptions(env).some((entry) => covers(entry, url))) return undefined;
  return parseProxy(address, name);
}

export function isLoopback({ hostname }: URL): boolean {
  return LOOPBACK.test(hostname);
}

/** A URL's host name as sockets and certificates have it. */
export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, "");
}

/** `source` is where the address comes from. The address is never quoted, because it may hold a password. */
export function parseProxy(address: string, source: string): URL {
  const url = asUrl(address);
  if (url && SCHEMES.includes(url.protocol)) return url;
  throw new UsageError(
    `${source} must be an http://, https:// or socks5:// address, with any special character of its login %-encoded`,
  );
}

/** For the end of a message. It leaves out the login. */
export function throughProxy(proxy: URL | undefined): string {
  return proxy ? ` through the proxy ${proxy.host}` : "";
}

/** The proxy variables for another program, in both cases, with the exceptions of `noProxy`. */
export function proxyVariables(env: Env, direct: string[] = []): Record<string, string> {
  const proxies = ["HTTP_PROXY", "HTTPS_PROXY"].flatMap((name) => {
    const address = variable(env, name);
    return address ? [{ name, value: address }] : [];
  });
  if (proxies.length === 0) return {};
  const variables = [...proxies, { name: "NO_PROXY", value: noProxy(env, direct) }];
  return Object.fromEntries(variables.flatMap(({ name, value }) => [name, name.toLowerCase()].map((n) => [n, value])));
}

/** The same for git, which also obeys ALL_PROXY and its own configuration, and so always needs the exceptions. */
export function gitProxyVariables(env: Env): Record<string, string> {
  return { ...proxyVariables(env), no_proxy: noProxy(env) };
}

/** NO_PROXY with loopback and `direct` added, because git makes no exception by itself, and Go none for *.localhost. */
function noProxy(env: Env, direct: string[] = []): string {
  const all = new Set([...exceptions(env), "localhost", ".localhost", "127.0.0.1", "127.0.0.0/8", "::1", ...direct]);
  // curl honours the star only when it stands alone.
  return all.has("*") ? "*" : [...all].join(",");
}

/** `user:password` of the variables' proxies and of `others`, to be redacted. A password alone may be a common word. */
export function proxyLogins(env: Env, ...others: (string | undefined)[]): string[] {
  const addresses = [env.HTTP_PROXY, env.http_proxy, env.HTTPS_PROXY, env.https_proxy, ...others];
  return addresses.flatMap((address = "") => {
    const [, written] = /^(?:\w+:\/\/)?(.+)@/.exec(address.trim()) ?? [];
    const url = asUrl(address);
    return written ? [written, ...(url ? [loginOf(url)] : [])] : [];
  });
}

function asUrl(address: string): URL | undefined {
  try {
    const url = new URL(address.includes("://") ? address : `http://${address.trim()}`);
    loginOf(url);
    // A slash in a password would turn the user's name into the host, which messages show.
    return `${url.pathname}${url.search}${url.hash}`.includes("@") ? undefined : url;
  } catch {
    return undefined;
  }
}

const loginOf = ({ username, password }: URL): string => decodeURIComponent(`${username}:${password}`);

function variable(env: Env, name: string): string | undefined {
  return env[name]?.trim() || env[name.toLowerCase()]?.trim();
}

function exceptions(env: Env): string[] {
  return (variable(env, "NO_PROXY") ?? "")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
}

// The libraries for NO_PROXY know no address ranges, which is how a cluster's network is usually named.
function covers(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const host = withoutBrackets(url.hostname);
  const [, bracketed, bare, port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const name = bracketed ?? bare ?? entry;
  if (isIP(host)) return inRange(host, name);
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function inRange(address: string, range: string): boolean {
  const [family, width] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const [, start = "", bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(start) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(start, Number(bits), family);
  return list.check(address, family);
}
