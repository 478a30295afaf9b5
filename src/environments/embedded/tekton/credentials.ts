import { DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, LEGACY_KEY, LEGACY_TYPE } from "../../../credentials/secret.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type Pod, type Secret, secretText, serviceAccounts } from "../../../kube/core.ts";
import { findPullSecrets } from "../runtime/registry.ts";

type Entry = Partial<Record<"username" | "password" | "auth" | "email", string>>;

/**
 * The files that Tekton puts in each step's home, by relative path. They come from the ServiceAccount's `secrets`,
 * never from its `imagePullSecrets`, and a Secret's type decides whether it is read at all.
 */
export async function credentialFiles(kube: KubeClient, pod: Pod): Promise<Map<string, string>> {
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

/** A basic-auth Secret counts for the URLs in its `tekton.dev/git-0`, `tekton.dev/docker-0` and like annotations. */
function logins(secret: Secret, use: "git" | "docker"): { url: string; username: string; password: string }[] {
  if (secret.type !== "kubernetes.io/basic-auth") return [];
  const [username = "", password = ""] = ["username", "password"].map((key) => secretText(secret, key));
  return Object.entries(secret.metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(`tekton.dev/${use}-`))
    .map(([, url]) => ({ url, username, password }));
}
