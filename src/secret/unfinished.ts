// Files that only lead to a Secret. Judging one as if it were the Secret would blame the wrong thing.
import { isRecord } from "../credentials/encoding.ts";

const FROM_CLUSTER = "Check the Secret that the cluster makes of it: kubectl get secret NAME -o yaml";
const RENDERED = "Check what is applied, such as the output of helm template or envsubst with every value set";

/** By kind: what an object is, where it stands for a Secret that is made later. */
const MAKERS: Record<string, string> = {
  SealedSecret: `is a SealedSecret, which only its controller can decrypt. ${FROM_CLUSTER}`,
  SopsSecret: `is a SopsSecret, which its operator decrypts. ${FROM_CLUSTER}`,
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

/** A whole value that is still a variable, or that Go's templates wrote for one that was not set. */
const PLACEHOLDER =
  /(^|")(\$\{[\w:-]+\}|\$\(\w+\)|\{\{[^\n]{1,200}?\}\}|<no value>|%!s\(<nil>\)|<path:[^>"]{1,200}>)("|\s*$)/;

/** What a manifest of another kind is, if it makes a Secret. The text follows the manifest's name. */
export function whyNoSecret(manifest: Record<string, unknown>): string | undefined {
  const kind = "secretGenerator" in manifest ? "Kustomization" : manifest.kind;
  return typeof kind === "string" && Object.hasOwn(MAKERS, kind) ? MAKERS[kind] : undefined;
}

/** Why a Secret, whose values are given as written and as decoded, is not yet what the cluster would get. */
export function whyUnfinished(values: unknown[]): string | undefined {
  const texts = values.filter((value) => typeof value === "string");
  const encrypted = texts.map(whyEncrypted).find(Boolean);
  if (encrypted) return encrypted;
  // YAML reads an unquoted {{ name }} as a map whose key is a map.
  const isTemplate = (value: unknown): boolean => isRecord(value) && Object.keys(value).some((key) => key[0] === "{");
  const unrendered = values.some(isTemplate) || texts.some((text) => PLACEHOLDER.test(text));
  return unrendered ? `holds a placeholder where a value belongs. ${RENDERED}` : undefined;
}

/** What a text is that gave no Secret, if it shows. */
export function whyUnreadable(text: string): string | undefined {
  const isTemplate = /\{\{-? *[.$a-z]/i.test(text) && /^kind: *["']?Secret\b/m.test(text);
  return isTemplate ? `is a template that has not been rendered. ${RENDERED}` : undefined;
}

export function whyEncrypted(text: string): string | undefined {
  return ENCRYPTED.find(([mark]) => mark.test(text))?.[1];
}
