export { type GitServiceOptions, type RunningGitService, startGitService } from "./git/service.ts";
export { type CraneRegistry, startCraneRegistry } from "./registry/crane.ts";
export { type RegistryGateway, type RegistryGatewayOptions, startRegistryGateway } from "./registry/gateway.ts";
