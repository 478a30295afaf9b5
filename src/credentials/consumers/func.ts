import { isDeepStrictEqual } from "node:util";
import type { Repository } from "../../oci/reference.ts";
import { bytesOf, DOCUMENT_KEYS, type RegistrySecret } from "../secret.ts";
import { possibleLookups } from "./containers-image.ts";
import { decodeDocument, stringMember } from "./go-json.ts";
import { attempt, type Lookup, none } from "./lookup.ts";

/** What upstream's `func --registry-authfile` finds in the Secret's document. It asks by host alone. */
export function funcCredentials(secret: RegistrySecret, { host: registry }: Repository): Lookup {
  const file = DOCUMENT_KEYS.map((key) => bytesOf(secret, key)).find(Boolean);
  if (!file) return none("the Secret holds no document to use as an auth file");
  const lookup = attempt(() => {
    // It reads credsStore first, and goes on if that program is not installed.
    stringMember(decodeDocument(file, "the auth file"), "credsStore");
    const [first, ...others] = possibleLookups(file, registry === "docker.io" ? "index.docker.io" : registry);
    if (first && others.every((other) => isDeepStrictEqual(other, first))) return first;
    return none(`several keys stand for ${registry} with different logins, and it takes one by chance`);
  });
  if (lookup.outcome !== "found") return lookup;
  const [found] = lookup.credentials;
  const complete = found.kind === "password" && found.username !== "" && found.password !== "";
  return complete ? lookup : none("it drops credentials that lack a user name or a password");
}
