import type { Account } from "../../environments/services.ts";

/** A docker config with one login, as `kubectl create secret docker-registry` writes it. */
export function dockerConfig(host: string, { username, password }: Account): string {
  const auth = Buffer.from(`${username}:${password}`).toString("base64");
  return JSON.stringify({ auths: { [host]: { username, password, auth } } });
}
