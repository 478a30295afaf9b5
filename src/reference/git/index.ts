export { checkout, isCommit, resolveRef } from "./checkout.ts";
export { GIT_SECRET_KEYS, type GitCredentials, gitCredentials } from "./credentials.ts";
export { GitError, type HostPin, type Remote } from "./session.ts";
export { subdirectory } from "./subdirectory.ts";
export { serverOf, transportOf, withoutUserInfo } from "./url.ts";
