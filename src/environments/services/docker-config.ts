import type { Account } from "../services.ts";

/** A login as HTTP's Basic scheme and a docker config's `auth` hold it. */
export function basicAuth({ username, password }: Account): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}

/** A docker config with one login, as `kubectl create secret docker-registry` writes it. */
export function dockerConfig(host: string, account: Account): string {
  const { username, password } = account;
  return JSON.stringify({ auths: { [host]: { username, password, auth: basicAuth(account) } } });
}
