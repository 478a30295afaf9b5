import { machinePlatform, type Platform } from "../../oci/model.ts";
import { UsageError } from "../../util/errors.ts";

/** Reads `linux/arm64` or `linux/arm/v7`. Nothing means Linux on this machine's CPU. */
export function parsePlatform(text: string | undefined): Platform {
  if (!text) return machinePlatform;
  const [, architecture, variant] = /^linux\/(\w+)(?:\/(\w+))?$/.exec(text) ?? [];
  if (!architecture)
    throw new UsageError(`--platform takes one Linux platform, such as linux/arm64, and not "${text}"`);
  return { os: "linux", architecture, ...(variant ? { variant } : {}) };
}
