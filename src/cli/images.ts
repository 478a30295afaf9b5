import type { EnvironmentKind } from "../environments/environment.ts";
import { machinePlatform } from "../environments/tools/catalogue.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { parseRelease } from "../subjects/releases/names.ts";
import { neededImages } from "../subjects/releases/needed-images.ts";
import { interruptSignal } from "./interrupt.ts";

export async function images(options: { env?: EnvironmentKind; operator?: string }, env: Env): Promise<number> {
  const { env: kind = "embedded", operator } = options;
  const release = operator === undefined ? undefined : parseRelease("--operator", "func-operator", operator);
  using interrupt = interruptSignal();
  const source = { env, cacheDir: defaultCacheDir(env), platform: machinePlatform(), signal: interrupt.signal };
  console.log((await neededImages(source, kind, release)).join("\n"));
  return 0;
}
