import { HUB_KEY } from "../credentials.ts";
import { describeEntry } from "../encoding.ts";
import {
  decodeDocument,
  decodeEntries,
  mapMember,
  stringMapMember,
  stringMember,
  whyNoAuths,
  withAuthApplied,
} from "./go-json.ts";
import { attempt, type Lookup, offering, presented, Refusal } from "./lookup.ts";

const FIELDS = ["username", "password", "auth", "identitytoken", "registrytoken"] as const;

/**
 * How docker's config loader looks up a registry. With a repository it is go-containerregistry's default keychain
 * as crane uses it, which asks that loader for the full name first. The buildpacks lifecycle gives no repository.
 */
export function dockerCredentials(file: Buffer, registry: string, repository?: string): Lookup {
  return attempt(() => {
    const document = decodeDocument(file, "the config file");
    const entries = decodeEntries(mapMember(document, "auths"), FIELDS).map(([key, written]) => {
      const entry = withAuthApplied(key, written, "required");
      if (entry.auth && !entry.username) throw new Refusal(`auth in ${describeEntry(key)} has an empty user name`);
      return { key, credentials: presented(entry) };
    });
    const host = registry === "docker.io" ? "index.docker.io" : registry;
    const server = host === "index.docker.io" ? HUB_KEY : host;
    if (stringMapMember(document, "credHelpers").get(server) ?? stringMember(document, "credsStore")) {
      throw new Refusal("credsStore or credHelpers sends it to a program that is not in the Secret");
    }
    const match =
      entries.find(({ key }) => repository !== undefined && key === `${host}/${repository}`) ??
      entries.find(({ key }) => key === server) ??
      entries.find(({ key }) => key.replace(/^https?:\/\//, "").split("/", 1)[0] === server);
    return offering(match ? [match.credentials] : [], whyNoAuths(document) ?? `no key matches ${server} by its rules`);
  });
}
