import type { Repository } from "../../oci/reference.ts";
import { bytesOf, DOCUMENT_KEYS, type RegistrySecret } from "../secret.ts";
import { containersImageCredentials } from "./containers-image.ts";
import { type Lookup, none } from "./lookup.ts";

/** What upstream's `func --registry-authfile` finds in the Secret's document. It asks by host alone. */
export function funcCredentials(secret: RegistrySecret, { host: registry }: Repository): Lookup {
  const file = DOCUMENT_KEYS.map((key) => bytesOf(secret, key)).find(Boolean);
  if (!file) return none("the Secret holds no document to use as an auth file");
  const lookup = containersImageCredentials(file, registry === "docker.io" ? "index.docker.io" : registry);
  if (lookup.outcome !== "found") return lookup;
  const [found] = lookup.credentials;
  const complete = found.kind === "password" && found.username !== "" && found.password !== "";
  return complete ? lookup : none("it drops credentials that lack a user name or a password");
}
