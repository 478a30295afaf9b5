export type Credentials =
  | { kind: "password"; username: string; password: string }
  /** A refresh token for the registry's token service. */
  | { kind: "identity-token"; token: string }
  | { kind: "anonymous" };

/** What a consumer presents to a registry. Some also pass on a ready-made bearer token. */
export type Presented = Credentials | { kind: "registry-token"; token: string };

export const ANONYMOUS = { kind: "anonymous" } as const;

/** The one spelling of Docker Hub that every consumer finds. */
export const HUB_KEY = "https://index.docker.io/v1/";

export function isDockerHub(registry: string): boolean {
  return ["docker.io", "index.docker.io", "registry-1.docker.io"].includes(registry);
}

export function sameCredentials(one: Presented, other: Presented): boolean {
  if (one.kind === "anonymous" || other.kind === "anonymous") return one.kind === other.kind;
  if (one.kind !== "password") return other.kind === one.kind && other.token === one.token;
  return other.kind === "password" && one.username === other.username && one.password === other.password;
}

/** The key under which every consumer finds a registry. */
export function portableKey(registry: string): string {
  return isDockerHub(registry) ? HUB_KEY : registry;
}

/** A docker config entry that every consumer reads alike, as far as it supports the kind of credentials. */
export function portableEntry(credentials: Exclude<Credentials, { kind: "anonymous" }>): Record<string, string> {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  // containers/image ignores a token that has no `auth` beside it, and docker refuses an empty user name there.
  if (credentials.kind === "identity-token") return { auth: base64("<token>:"), identitytoken: credentials.token };
  const { username, password } = credentials;
  return { username, password, auth: base64(`${username}:${password}`) };
}

/** A docker config with these credentials for one registry, and nothing else. */
export function dockerConfigFor(registry: string, credentials: Credentials): string {
  const auths = credentials.kind === "anonymous" ? {} : { [portableKey(registry)]: portableEntry(credentials) };
  return JSON.stringify({ auths });
}
