/** What one remote build is asked to do. Each field is a param of the PipelineRun and a variable in its steps. */
export const requestVariables = {
  gitRepository: "BUILD_GIT_URL",
  gitRevision: "BUILD_GIT_COMMIT",
  contextDir: "BUILD_GIT_DIR",
  /** A line of known_hosts, which counts where the git Secret has none. */
  gitHostKey: "BUILD_GIT_HOST_KEY",
  /** Instead of the four above: an image whose one layer holds the source, sealed. */
  sourceImage: "BUILD_SOURCE_IMAGE",
  imageName: "BUILD_IMAGE",
  baseImage: "BUILD_BASE_IMAGE",
  /** The same, unless it is the default. */
  chosenBase: "BUILD_BASE_LABEL",
  platform: "BUILD_PLATFORM",
  middlewareVersion: "BUILD_MIDDLEWARE_VERSION",
  /** What the image is labelled with, where that is not the version in it. */
  middlewareLabel: "BUILD_MIDDLEWARE_LABEL",
  commit: "BUILD_COMMIT_LABEL",
  tlsVerify: "BUILD_TLS_VERIFY",
  timestamp: "BUILD_TIMESTAMP",
} as const;

/** Where a step finds its files. A step is given only the credentials that it needs. */
export const pathVariables = {
  workspace: "BUILD_WORKSPACE",
  dockerConfig: "DOCKER_CONFIG",
  gitSecret: "BUILD_GIT_SECRET",
  sourceKey: "BUILD_SOURCE_KEY",
  installSettings: "BUILD_INSTALL_SETTINGS",
  trust: "BUILD_TRUST",
  digestResult: "BUILD_DIGEST_RESULT",
  errorResult: "BUILD_ERROR_RESULT",
} as const;

/** Keys of the build's Secret, besides config.json. */
export const INSTALL_KEY = "install.json";
export const CA_KEY = "ca.crt";
export const SOURCE_KEY_PREFIX = "source-key.";

/** Each upload has its own, so that of two deploys that start at once, neither overwrites the other's. */
export function sourceKeyName(sourceImage: string): string {
  return `${SOURCE_KEY_PREFIX}${sourceImage.slice(-16)}`;
}

/** What does not apply is "". */
export type BuildRequest = Record<keyof typeof requestVariables, string>;
export type BuildPaths = Record<keyof typeof pathVariables, string>;
export type StepName = "fetch" | "install" | "push";

/** The Secret that a function's builds mount. */
export function buildSecretName(name: string): string {
  return `${name}-build-auth`;
}
