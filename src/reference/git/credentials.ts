import { trimLineEnds } from "../../credentials/encoding.ts";
import type { Secret } from "../../kube/core.ts";
import { decodeText } from "../../util/decode.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { transportOf } from "./url.ts";

export type GitCredentials =
  | { kind: "http"; username: string; password: string }
  | { kind: "ssh"; privateKey: string; passphrase?: string | undefined; knownHosts?: string | undefined };

export const GIT_SECRET_KEYS = [
  "token",
  "username",
  "password",
  "sshPrivateKey",
  "ssh-privatekey",
  "sshPrivateKeyPassword",
  "known_hosts",
] as const;

type Key = (typeof GIT_SECRET_KEYS)[number];
type Read = (key: Key) => string | undefined;

// What upstream's operator sends with a token. Servers ignore it.
const TOKEN_USER = "empty";

/** The credentials that a Secret holds for a URL. A Secret with nothing usable is an error, never an anonymous clone. */
export function gitCredentials(
  secret: Pick<Secret, "data"> & { metadata: { name: string } },
  url: string,
): GitCredentials {
  const fault = (message: string): Error => new UsageError(`git Secret "${secret.metadata.name}" ${message}`);
  const read: Read = (key) => {
    const value = secret.data?.[key];
    try {
      return value === undefined ? undefined : decodeText(Buffer.from(value, "base64"));
    } catch (error) {
      throw fault(`has a "${key}" that ${messageOf(error)}`);
    }
  };
  return transportOf(url) === "http" ? forHttp(read, fault) : forSsh(read, fault);
}

function forHttp(read: Read, fault: (message: string) => Error): GitCredentials {
  const line = (key: Key): string | undefined => {
    const value = trimLineEnds(read(key) ?? "");
    if (/[\r\n\0]/.test(value)) throw fault(`has a line break inside "${key}"`);
    return value || undefined;
  };
  const password = line("token") ?? line("password");
  if (!password) throw fault('has no "token" and no "password", which an HTTP(S) URL needs');
  const username = line("username") ?? TOKEN_USER;
  if (username.includes(":")) throw fault('has a colon in "username"');
  return { kind: "http", username, password };
}

function forSsh(read: Read, fault: (message: string) => Error): GitCredentials {
  const key = (["sshPrivateKey", "ssh-privatekey"] as const).find((name) => read(name)?.trim());
  if (!key) throw fault('has no "sshPrivateKey" and no "ssh-privatekey", which an SSH URL needs');
  // OpenSSH cannot load a key with CRLF line ends, or without its last newline.
  const lines = (text: string): string => `${text.replace(/\r\n?/g, "\n").trim()}\n`;
  const privateKey = lines(read(key) ?? "");
  if (!/^-----BEGIN [A-Z ]*PRIVATE KEY-----$/m.test(privateKey)) throw fault(`has no private key in "${key}"`);
  const knownHosts = read("known_hosts");
  if (knownHosts?.trim() === "") throw fault('has an empty "known_hosts"');
  const passphrase = trimLineEnds(read("sshPrivateKeyPassword") ?? "") || undefined;
  return { kind: "ssh", privateKey, passphrase, knownHosts: knownHosts && lines(knownHosts) };
}
