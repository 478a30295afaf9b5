// Files that only lead to a Secret. Judging one as if it were the Secret would blame the wrong thing.
import { splitAuth } from "../credentials/encoding.ts";
import { readSecret } from "../credentials/reader.ts";
import { bytesOf, keysOf, type RegistrySecret } from "../credentials/secret.ts";
import type { Repository } from "../oci/reference.ts";
import { decodeBase64 } from "../util/go-formats.ts";

const FROM_CLUSTER = "Check the Secret that the cluster makes of it: kubectl get secret NAME -o yaml";
const RENDERED = "Check what is applied, such as the output of helm template or envsubst with every value set";

/** By kind: what an object is, where it stands for a Secret that is made later. */
const MAKERS: Record<string, string> = {
  SealedSecret: `is a SealedSecret, which only its controller can decrypt. ${FROM_CLUSTER}`,
  SopsSecret: `is a SopsSecret, which its operator decrypts. ${FROM_CLUSTER}`,
  Template: "is an OpenShift Template. Check the output of oc process",
  Kustomization: "is a Kustomization, from which Secrets are generated. Check the output of kubectl kustomize",
  ...Object.fromEntries(
    ["ExternalSecret", "ClusterExternalSecret", "VaultStaticSecret", "SecretProviderClass", "OnePasswordItem"].map(
      (kind) => [kind, `is of the kind ${kind}, whose values come from a secret store. ${FROM_CLUSTER}`],
    ),
  ),
};

const ENCRYPTED: [RegExp, string][] = [
  [/ENC\[AES256_GCM,/, "is encrypted with SOPS. Check the output of sops --decrypt"],
  [/\$ANSIBLE_VAULT;/, "is encrypted with Ansible Vault. Check the output of ansible-vault view"],
  [/-----BEGIN (AGE ENCRYPTED FILE|PGP MESSAGE)-----/, "is encrypted with age or PGP. Check the decrypted text"],
];

/** A value that is still a variable, or that a tool wrote for one that was not set. A real login may hold `$` or `%`. */
const PLACEHOLDERS = [
  // Shells, make, Kubernetes, Tekton, Terraform and CI systems
  /^\$(\{.+\}|\(.+\)|[A-Z_][A-Z\d_]{2,}|PW|env:\w+)$/,
  // Not $token, $app or $oauthtoken, which are user names at Quay and NVIDIA.
  /^\$([a-z]+(_[a-z]+)+|[a-z]*(user|username|password|passwd|pass|pwd)|(?!oauth)[a-z]+(token|secret|key)|pat)$/i,
  /^(%[a-z_]*(user|username|password|token)%|\{[a-z_]*(user|username|password|token)\})$/i,
  /\$\{[A-Z][A-Z\d_]{2,}[:}-]/,
  // Go's, Jinja's and Ruby's templates; cmd, Concourse, Octopus, Maven and token replacers
  /^(\{\{.+\}\}|<%.+%>|\(\([\w./-]+\)\)|#\{[\w.-]+\}#?|(%|@|__)[A-Z][A-Z\d_.]{2,}\2)$/,
  /\{\{-? *\.[A-Z]\w+\./,
  // What Go, jq, JavaScript, Python and PowerShell print for nothing, or for what is no text, such as a number in Helm
  /<no value>|<nil>|%![a-z]?\((MISSING\)|EXTRA |[\w.[\] {}]+=)|^(null|undefined|None)$/,
  /^(\[object \w+\]|System\.(Security\.SecureString|Management\.Automation\.PSCredential|\w+\[\]))$/,
  // What Argo CD, Terraform, Pulumi and the logs of CI systems show in a secret's place
  /^(\*{3,}|\+{8,}|REDACTED|\[(masked|redacted|secret|hidden)\]|\(sensitive( value)?\))$/i,
  // References into a secret store, and the blanks in instructions
  /^(<path:.+>|ref\+\w+:\/\/.+|op:\/\/.+|vault:.+#.+|@Microsoft\.KeyVault\(.+\)|<[A-Za-z][\w .:/-]+>)$/,
  /^your[-_]([a-z]+[-_])*(user|username|password|token)([-_]here)?$/i,
];
const MAX_PLACEHOLDER_LENGTH = 500;

/** What a manifest of another kind is, if it makes a Secret. The text follows the manifest's name. */
export function whyNoSecret(manifest: Record<string, unknown>): string | undefined {
  const kind = "secretGenerator" in manifest ? "Kustomization" : manifest.kind;
  return typeof kind === "string" && Object.hasOwn(MAKERS, kind) ? MAKERS[kind] : undefined;
}

/** Why a Secret is not yet what the cluster should get. What it holds besides the image's login does not count. */
export function whyUnfinished(secret: RegistrySecret, image: Repository): string | undefined {
  const logins = [image, { host: image.host, repository: "" }].map((name) => {
    const reading = readSecret(secret, name);
    const login = reading.ok ? reading.credentials : undefined;
    return login?.kind === "password" ? [login.username, login.password] : undefined;
  });
  const values = logins[0] ? logins.flat() : keysOf(secret).flatMap((key) => textsUnder(secret, key));
  const texts = [secret.type, secret.metadata?.name, secret.metadata?.namespace, ...values].map(
    (text) => text?.trim() ?? "",
  );
  const encrypted = texts.map(whyEncrypted).find(Boolean);
  if (encrypted) return encrypted;
  const isPlaceholder = (text: string): boolean =>
    text.length <= MAX_PLACEHOLDER_LENGTH && PLACEHOLDERS.some((pattern) => pattern.test(text));
  // As a password, even a name that some registry has for a user is a variable.
  const isVariable = logins.some((login) => login?.[1] === "$token");
  return isVariable || texts.some(isPlaceholder) ? `holds a placeholder where a value belongs. ${RENDERED}` : undefined;
}

/** A value as written and as stored, each quoted text in it, and the halves of those that are an `auth`. */
function textsUnder(secret: RegistrySecret, key: string): (string | undefined)[] {
  const stored = bytesOf(secret, key)?.toString() ?? "";
  // This document is valid, and only empty.
  if (stored.trim() === "null") return [];
  const quoted = stored.split('"').filter((_, index) => index % 2 === 1);
  const halves = quoted.flatMap((text) =>
    Object.values(splitAuth(decodeBase64(text, "optional") ?? Buffer.of()) ?? {}),
  );
  return [secret.data?.[key], stored, ...quoted, ...halves];
}

/** What a text is that gave no Secret, if it shows. */
export function whyUnreadable(text: string): string | undefined {
  if (/^Name: /m.test(text) && /^Data\r?\n====/m.test(text)) {
    return "is what kubectl describe prints, which has no values. Use kubectl get secret NAME -o yaml";
  }
  if (/^\s*\{\s*"auths"/.test(decodeBase64(text.trim(), "optional")?.toString() ?? "")) {
    return "is a docker config in base64. Decode it, or check the whole Secret";
  }
  const isTemplate = /\{\{-? *[.$a-z]/i.test(text) && /^kind: *["']?Secret\b/m.test(text);
  return isTemplate ? `is a template that has not been rendered. ${RENDERED}` : undefined;
}

export function whyEncrypted(text: string): string | undefined {
  return ENCRYPTED.find(([mark]) => mark.test(text))?.[1];
}
