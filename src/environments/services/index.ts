export { type RunningGitService, startGitService } from "./git/service.ts";
export { RemoteBackend } from "./registry/backend.ts";
export { startCraneRegistry } from "./registry/crane.ts";
export { type RegistryGateway, startRegistryGateway } from "./registry/gateway.ts";
export { Store } from "./registry/store.ts";
