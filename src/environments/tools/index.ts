export { defaultCacheDir, unwritableCache } from "./cache.ts";
export { machinePlatform } from "./catalogue.ts";
export { findOnPath } from "./executables.ts";
export { diagnoseTool, ensureTools } from "./tools.ts";
