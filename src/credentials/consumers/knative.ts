import type { Repository } from "../../oci/reference.ts";
import type { RegistrySecret } from "../secret.ts";
import { decodeEntries, withAuthApplied } from "./go-json.ts";
import { type KeyringEntry, type Location, locate, matching, pullEntries, whyNoMatch } from "./keyring.ts";
import { attempt, type Lookup, offering, presented, Refusal } from "./lookup.ts";

const FIELDS = ["username", "password", "auth", "identitytoken", "registrytoken"] as const;

/**
 * What Knative Serving resolves a tag with, given the Revision's pull Secrets and then its ServiceAccount's. It tries
 * only the first match. It reads the Secrets before it looks at the image, so an error also fails a digest.
 */
export function knativeCredentials(secrets: RegistrySecret[], name: Repository): Lookup {
  return attempt(() => {
    const image = resolverLocation(name);
    return offering(matching(secrets.flatMap(keyringOf), image).slice(0, 1), whyNoMatch(secrets, image));
  });
}

function resolverLocation({ host: registry, repository }: Repository): Location {
  // A first segment with no dot or colon is taken for a Docker Hub user, even when it is localhost. That ends with
  // go-containerregistry 0.21.7, but Knative up to 1.23 is built with 0.20.3.
  if (!/[.:]/.test(registry)) return { host: "index.docker.io", path: `/${registry}/${repository}` };
  return { host: registry === "docker.io" ? "index.docker.io" : registry, path: `/${repository}` };
}

function keyringOf(secret: RegistrySecret): KeyringEntry[] {
  return decodeEntries(pullEntries(secret), FIELDS).map(([key, entry]) => {
    const location = locate(key);
    if (!location) throw new Refusal("one of the keys is not a valid URL");
    return { ...location, credentials: presented(withAuthApplied(key, entry, "optional")) };
  });
}
