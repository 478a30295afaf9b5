export { defaultCacheDir, unwritableCache } from "./cache.ts";
export { machinePlatform } from "./catalogue.ts";
export { which } from "./executables.ts";
export { diagnoseTool, ensureTools } from "./tools.ts";
