export { defaultCacheDir, unwritableCache } from "./cache.ts";
export { hostPlatform } from "./catalogue.ts";
export { which } from "./executables.ts";
export { diagnoseTool, ensureTools } from "./tools.ts";
