export { defaultCacheDir, unwritableCache } from "./cache.ts";
export { hostPlatform, type ToolName } from "./catalogue.ts";
export { which } from "./executables.ts";
export { diagnoseTool, ensureTools, type ToolOptions } from "./tools.ts";
