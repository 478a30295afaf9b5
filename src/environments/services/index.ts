export { type RunningGitService, startGitService } from "./git/service.ts";
export { startCraneRegistry } from "./registry/crane.ts";
export { type RegistryGateway, startRegistryGateway } from "./registry/gateway.ts";
