import type { Repository } from "../../oci/reference.ts";
import type { RegistrySecret } from "../secret.ts";
import { decodeEntries, withAuthApplied } from "./go-json.ts";
import { type KeyringEntry, locate, matching, pullEntries, whyNoMatch } from "./keyring.ts";
import { attempt, type Lookup, offering, presented } from "./lookup.ts";

/**
 * Everything that the kubelet tries for an image, given a Pod's pull Secrets in order. It knows no tokens, and one
 * malformed entry in any of the Secrets fails the pull.
 */
export function kubeletCredentials(secrets: RegistrySecret[], { host: registry, repository }: Repository): Lookup {
  return attempt(() => {
    const keyring = secrets.flatMap(keyringOf);
    const host = registry === "index.docker.io" ? "docker.io" : registry;
    const image = { host, path: `/${repository}` };
    const found = matching(keyring, image);
    // A first segment with no dot or colon is taken for a Docker Hub user, even when it is localhost.
    if (found.length === 0 && (host === "docker.io" || !/[.:]/.test(host))) {
      const hub = keyring.filter((entry) => entry.host + entry.path === "index.docker.io");
      found.push(...hub.map(({ credentials }) => credentials));
    }
    return offering(found, whyNoMatch(secrets, image));
  });
}

function keyringOf(secret: RegistrySecret): KeyringEntry[] {
  return decodeEntries(pullEntries(secret), ["username", "password", "email", "auth"]).flatMap(([key, entry]) => {
    const credentials = presented(withAuthApplied(key, entry, "optional"));
    const location = locate(key);
    return location ? [{ ...location, credentials }] : [];
  });
}
