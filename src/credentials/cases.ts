import { readFileSync } from "node:fs";
import { packagePath } from "../util/package-root.ts";
import type { RegistrySecret } from "./secret.ts";

type Login = { username: string; password: string };

export interface SecretCase {
  id: string;
  description: string;
  secret: RegistrySecret & { type: string; stringData: Record<string, string> };
  image: string;
  apiServerAccepts: boolean;
  kubelet: Login | null;
  expected: Login | { identityToken: string } | { anonymous: true } | { error: string };
}

/** The labelled Secrets that the reader and the consumer models are tested against. */
export function secretCases(): SecretCase[] {
  return JSON.parse(readFileSync(packagePath("fixtures", "registry-secret-cases.json"), "utf8")).cases;
}
