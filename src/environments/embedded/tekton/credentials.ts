import { join } from "node:path";
import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, LEGACY_KEY, LEGACY_TYPE } from "../../../credentials/secret.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type Pod, type Secret, secretText, serviceAccounts } from "../../../kube/core.ts";
import { findPullSecrets } from "../kubelet/registry.ts";

type Entry = Partial<Record<"username" | "password" | "auth" | "email", string>>;

/**
 * The files that Tekton puts in each step's home, by relative path. They come from the ServiceAccount's `secrets`,
 * never from its `imagePullSecrets`, and a Secret's type decides whether it is read at all. `credsDir` gets a copy of
 * them all, and is where the ssh config looks for keys.
 */
export async function credentialFiles(kube: KubeClient, pod: Pod, credsDir: string): Promise<Map<string, string>> {
  const { namespace } = pod.metadata;
  const account = await kube.find(serviceAccounts, { namespace, name: pod.spec.serviceAccountName ?? "default" });
  const secrets = await findPullSecrets(kube, namespace, account?.secrets);
  const files = new Map<string, string>();

  const auths = secrets.flatMap(registryEntries).map(([host, { username, password, auth, email }]) => {
    return [host, { username, password, auth, email }];
  });
  if (auths.length > 0) files.set(".docker/config.json", JSON.stringify({ auths: Object.fromEntries(auths) }));

  const gitUrls = secrets.flatMap((secret) =>
    logins(secret, "git").map(({ url, ...login }) => {
      const [username, password] = [login.username, login.password].map(encodeURIComponent);
      return `${Object.assign(new URL(url), { username, password }).href}\n`;
    }),
  );
  if (gitUrls.length > 0) {
    files.set(".git-credentials", gitUrls.join("")).set(".gitconfig", "[credential]\n\thelper = store\n");
  }
  return new Map([...files, ...sshFiles(secrets, credsDir)]);
}

function sshFiles(secrets: Secret[], credsDir: string): [string, string][] {
  const used = secrets.filter((secret) => secret.type === "kubernetes.io/ssh-auth" && urlsOf(secret, "git").length > 0);
  if (used.length === 0) return [];
  const keyFile = (secret: Secret): string => `.ssh/id_${secret.metadata.name}`;
  const config = used.flatMap((secret) =>
    urlsOf(secret, "git").map((address) => {
      const [, host = address, port = "22"] = /^\[?(.+?)\]?:(\d+)$/.exec(address) ?? [];
      const key = JSON.stringify(join(credsDir, keyFile(secret)).replaceAll("%", "%%"));
      return `Host ${host}\n  HostName ${host}\n  Port ${port}\n  IdentityFile ${key}\n`;
    }),
  );
  const files = used.map((secret): [string, string] => [keyFile(secret), secretText(secret, "ssh-privatekey") ?? ""]);
  files.push([".ssh/config", config.join("")]);
  const knownHosts = used.flatMap((secret) => secretText(secret, "known_hosts") || []);
  if (knownHosts.length > 0) files.push([".ssh/known_hosts", knownHosts.join("\n")]);
  return files;
}

function registryEntries(secret: Secret): [string, Entry][] {
  const parse = (key: string): { auths?: Record<string, Entry> } => {
    try {
      return { ...JSON.parse(secretText(secret, key) ?? "{}") };
    } catch {
      // The parser's own message would quote the Secret.
      throw new Error(`the Secret ${secret.metadata.name} does not hold JSON in ${key}`);
    }
  };
  if (secret.type === DOCKER_CONFIG_TYPE) return Object.entries(parse(DOCKER_CONFIG_KEY).auths ?? {});
  if (secret.type === LEGACY_TYPE) return Object.entries(parse(LEGACY_KEY));
  return logins(secret, "docker").map(({ url, username, password }) => {
    return [
      url,
      { username, password, auth: Buffer.from(`${username}:${password}`).toString("base64"), email: "not@val.id" },
    ];
  });
}

function logins(secret: Secret, use: "git" | "docker"): { url: string; username: string; password: string }[] {
  if (secret.type !== "kubernetes.io/basic-auth") return [];
  const [username = "", password = ""] = ["username", "password"].map((key) => secretText(secret, key));
  return urlsOf(secret, use).map((url) => ({ url, username, password }));
}

/** A login or a key counts for what its Secret's `tekton.dev/git-0`, `tekton.dev/docker-0` and like annotations name. */
function urlsOf(secret: Secret, use: "git" | "docker"): string[] {
  return Object.entries(secret.metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(`tekton.dev/${use}-`))
    .map(([, url]) => url);
}
