import { ANONYMOUS, isDockerHub } from "../credentials.ts";
import { splitAuth } from "../encoding.ts";
import { decodeAuth, decodeDocument, decodeEntries, mapMember, stringMapMember, whyNoAuths } from "./go-json.ts";
import { attempt, type Lookup, none, offering, presented, Refusal } from "./lookup.ts";

/** How containers/image (buildah, podman, func) looks up a host, or a host and repository, in an auth file. */
export function containersImageCredentials(file: Buffer, registry: string, repository?: string): Lookup {
  return attempt(() => possibleLookups(file, registry, repository)[0] as Lookup);
}

/** Without an exact key it takes any that stands for the host, in the order of a Go map, which is by chance. */
export function possibleLookups(file: Buffer, registry: string, repository?: string): Lookup[] {
  const document = decodeDocument(file, "the auth file");
  const entries = decodeEntries(mapMember(document, "auths"), ["auth", "identitytoken"]);
  if (stringMapMember(document, "credHelpers").has(registry)) {
    throw new Refusal("credHelpers sends it to a program that is not in the Secret");
  }
  const segments = [registry, ...(repository?.split("/") ?? [])];
  const scopes = segments.map((_, dropped) => segments.slice(0, segments.length - dropped).join("/"));
  const [exact] = scopes.flatMap((scope) => entries.filter(([key]) => key === scope));
  const matches = exact ? [exact] : entries.filter(([key]) => hostOf(key) === hostOf(registry));
  if (matches.length === 0) return [none(whyNoAuths(document) ?? `no key matches ${scopes[0]} by its rules`)];

  return matches.map(([key, { auth, identitytoken }]) =>
    attempt(() => {
      if (!auth) return none("it reads only auth, which the matching entry lacks");
      const pair = splitAuth(decodeAuth(key, auth, "required"));
      return offering([pair ? presented({ ...pair, identitytoken }) : ANONYMOUS], "");
    }),
  );
}

// The path is dropped only from a key that has a scheme.
function hostOf(key: string): string {
  const host = /^https?:\/\/([^/]*)/.exec(key)?.[1] ?? key;
  return isDockerHub(host) ? "index.docker.io" : host;
}
