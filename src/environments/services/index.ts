export { startCraneRegistry } from "../../../test/support/crane.ts";
export { type RunningGitService, startGitService } from "./git/service.ts";
export { RemoteBackend } from "./registry/backend.ts";
export { type RegistryGateway, startRegistryGateway } from "./registry/gateway.ts";
export { Store } from "./registry/store.ts";
