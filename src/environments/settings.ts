import { formatImageReference, parseImageReference } from "../oci/reference.ts";
import type { Env } from "../process/group.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import type { EnvironmentInfo } from "./environment.ts";
import type { Account } from "./services.ts";

const PREFIX = "FUNC_CONFORMANCE_";

/** Reads FUNC_CONFORMANCE_`name`. `parse` says what is wrong with a value by throwing. Empty counts as unset. */
export function setting<T>(env: Env, name: string, parse: (text: string) => T): T | undefined {
  const text = env[PREFIX + name]?.trim();
  try {
    return text ? parse(text) : undefined;
  } catch (error) {
    throw new UsageError(`${PREFIX}${name}: ${messageOf(error)}`);
  }
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new Error(`expected a whole number from ${min} to ${max}, got "${text}"`);
  };
}

export function matching(pattern: RegExp, expected: string): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text;
    throw new Error(`expected ${expected}, got "${text}"`);
  };
}

export function imageName(text: string): string {
  parseImageReference(text);
  return text;
}

// The value is not quoted, because it may hold a password.
export function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new Error("expected an http:// or https:// URL without credentials or a query");
}

/** Reads `name`_USERNAME and `name`_PASSWORD, which go together. */
export function accountSetting(env: Env, name: string): Account | undefined {
  const [username, password] = [env[`${PREFIX}${name}_USERNAME`], env[`${PREFIX}${name}_PASSWORD`]];
  if (username && password) return { username, password };
  if (!username && !password) return undefined;
  throw new UsageError(`set both ${PREFIX}${name}_USERNAME and ${PREFIX}${name}_PASSWORD, or neither`);
}

/** The registries that a mirror stands for. */
export const PUBLIC_REGISTRIES = [
  "docker.io",
  "gcr.io",
  "ghcr.io",
  "cgr.dev",
  "quay.io",
  "registry.k8s.io",
  "mcr.microsoft.com",
];

export function imageMirror(env: Env): URL | undefined {
  return setting(env, "IMAGE_MIRROR", (text) => httpUrl(text.includes("://") ? text : `https://${text}`));
}

/** A mirror holds every public registry's images under their own paths. */
export function inMirror(image: string, mirror: URL | undefined): string {
  if (!mirror) return image;
  const host = mirror.host + mirror.pathname.replace(/\/$/, "");
  return formatImageReference({ ...parseImageReference(image), host });
}

/** Where the base images come from. One that the user names is taken as it is. */
export function baseImages(env: Env): EnvironmentInfo["images"] {
  const { node, tools } = defaultBaseImages(env);
  return {
    node: setting(env, "BASE_IMAGE", imageName) ?? node,
    tools: setting(env, "TOOLS_IMAGE", imageName) ?? tools,
  };
}

export function defaultBaseImages(env: Env): EnvironmentInfo["images"] {
  const mirror = imageMirror(env);
  return {
    node: inMirror("docker.io/library/node:20-bookworm-slim", mirror),
    tools: inMirror("docker.io/library/node:20-bookworm", mirror),
  };
}
