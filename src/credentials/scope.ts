// Which images an entry's key is meant for, as the tolerant reader sees it.
import type { Repository } from "../oci/reference.ts";
import { isDockerHub } from "./credentials.ts";

export interface Scope {
  host: string;
  /** Whole segments; none for the whole host. */
  path: string[];
}

/** Reduces a key to a host and a path. Ports are not filled in and names are not resolved. */
export function scopeOf(key: string): Scope {
  const [authority = "", ...segments] = key.replace(/^https?:\/\//i, "").split("/");
  const path = segments.filter(Boolean);
  const host = canonicalHost(authority.slice(authority.lastIndexOf("@") + 1));
  return { host, path: path[0] === "v1" || path[0] === "v2" ? path.slice(1) : path };
}

/** The keys that cover an image, best first: an exact host before a wildcard, then the longer path. */
export function keysCovering(keys: string[], image: Repository): string[] {
  const host = canonicalHost(image.host);
  const segments = image.repository.split("/");
  return keys
    .map((key) => ({ key, ...scopeOf(key) }))
    .filter((scope) => coversHost(scope.host, host) && scope.path.every((part, index) => part === segments[index]))
    .sort(
      (one, other) => Number(other.host === host) - Number(one.host === host) || other.path.length - one.path.length,
    )
    .map(({ key }) => key);
}

/** What spoils a key that was surely meant for the image, among keys of which none covers it. */
export function whyNotCovered(keys: string[], image: Repository): string | undefined {
  const slips: [RegExp, string][] = [
    [/\s/g, "white space or a line break"],
    [/["'‘’“”]/g, "quotes"],
    [/^\w+:\/\//, "a scheme other than https:// or http://"],
    [/:443(?=\/|$)/, "the port 443, which the image's name lacks"],
  ];
  const found = slips.find(
    ([slip]) =>
      keysCovering(
        keys.map((key) => key.replace(slip, "")),
        image,
      ).length > 0,
  );
  return found && `the key for ${image.host} does not match, because it has ${found[1]}`;
}

function canonicalHost(host: string): string {
  const lower = host.toLowerCase();
  return isDockerHub(lower) ? "docker.io" : lower;
}

// A star stands for one label. In the last two it would hand the password to any owner's domain.
function coversHost(pattern: string, host: string): boolean {
  const [wanted, actual] = [pattern.split("."), host.split(".")];
  const matches = (label: string, index: number): boolean =>
    label === actual[index] || (label === "*" && index < wanted.length - 2);
  return wanted.length === actual.length && wanted.every(matches);
}
