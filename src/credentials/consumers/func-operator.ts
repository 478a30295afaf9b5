import { bytesOf, DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE, type RegistrySecret } from "../secret.ts";

/**
 * Why upstream's operator refuses the Secret when it comes to rebuild, or undefined. It looks no further than the type
 * and the key, and hands the value to func.
 */
export function funcOperatorRefusal(secret: RegistrySecret): string | undefined {
  if (secret.type !== DOCKER_CONFIG_TYPE) return `the type must be ${DOCKER_CONFIG_TYPE}`;
  return bytesOf(secret, DOCKER_CONFIG_KEY) ? undefined : `the key ${DOCKER_CONFIG_KEY} is missing`;
}
