export const DOCKER_CONFIG_TYPE = "kubernetes.io/dockerconfigjson";
export const DOCKER_CONFIG_KEY = ".dockerconfigjson";
export const LEGACY_TYPE = "kubernetes.io/dockercfg";
export const LEGACY_KEY = ".dockercfg";
/** The file that a build looks for in the directory where the Secret is mounted. */
export const BUILD_KEY = "config.json";
/** Where a registry document may be, best first. */
export const DOCUMENT_KEYS = [DOCKER_CONFIG_KEY, BUILD_KEY, LEGACY_KEY];
/** The most that the API server stores in one Secret. */
export const MAX_SECRET_BYTES = 1024 * 1024;

/** A Secret, as stored or as written in a manifest. */
export interface RegistrySecret {
  metadata?:
    | {
        name?: string | undefined;
        namespace?: string | undefined;
        labels?: Record<string, string> | undefined;
        annotations?: Record<string, string> | undefined;
        ownerReferences?: unknown;
      }
    | undefined;
  type?: string | undefined;
  /** Base64 values. */
  data?: Record<string, string> | undefined;
  stringData?: Record<string, string> | undefined;
}

export function typeOf(secret: RegistrySecret): string {
  return secret.type || "Opaque";
}

/** The key that the Secret's type requires, if it is one of the two docker types. */
export function typedKeyOf({ type }: RegistrySecret): string | undefined {
  if (type === DOCKER_CONFIG_TYPE) return DOCKER_CONFIG_KEY;
  return type === LEGACY_TYPE ? LEGACY_KEY : undefined;
}

export function keysOf({ data, stringData }: RegistrySecret): string[] {
  return Object.keys({ ...data, ...stringData });
}

/** What the API server would store under a key: `stringData` wins over `data`. */
export function bytesOf({ data, stringData }: RegistrySecret, key: string): Buffer | undefined {
  if (stringData && Object.hasOwn(stringData, key)) return Buffer.from(stringData[key] ?? "");
  return data && Object.hasOwn(data, key) ? Buffer.from(data[key] ?? "", "base64") : undefined;
}

/** The type and data that suit every consumer: one document, under the pull's key and under the build's. */
export function portableSecret(document: string): { type: string; data: Record<string, string> } {
  const value = Buffer.from(document).toString("base64");
  return { type: DOCKER_CONFIG_TYPE, data: { [DOCKER_CONFIG_KEY]: value, [BUILD_KEY]: value } };
}
