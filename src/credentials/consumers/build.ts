import type { Repository } from "../../oci/reference.ts";
import { BUILD_KEY, bytesOf, type RegistrySecret } from "../secret.ts";
import { containersImageCredentials } from "./containers-image.ts";
import { dockerCredentials } from "./docker.ts";
import { type Lookup, none } from "./lookup.ts";

/** What one of func's builders pushes with when the Secret, of any type, is mounted as its docker config directory. */
export function buildCredentials(secret: RegistrySecret, image: Repository, builder: "s2i" | "pack"): Lookup {
  const file = bytesOf(secret, BUILD_KEY);
  if (!file) return none(`it reads only the key ${BUILD_KEY}, which is missing`);
  const look = builder === "s2i" ? containersImageCredentials : dockerCredentials;
  return look(file, image.host, image.repository);
}
