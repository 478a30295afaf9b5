/** What one remote build is asked to do. Each field is a param of the PipelineRun and a variable in its steps. */
export const requestVariables = {
  gitRepository: "BUILD_GIT_URL",
  gitRevision: "BUILD_GIT_COMMIT",
  contextDir: "BUILD_GIT_DIR",
  /** Instead of the three above: an image whose one layer is the source. */
  sourceImage: "BUILD_SOURCE_IMAGE",
  imageName: "BUILD_IMAGE",
  baseImage: "BUILD_BASE_IMAGE",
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
  installSettings: "BUILD_INSTALL_SETTINGS",
  trust: "BUILD_TRUST",
  digestResult: "BUILD_DIGEST_RESULT",
  errorResult: "BUILD_ERROR_RESULT",
} as const;

/** Keys of the build's Secret, besides config.json. */
export const INSTALL_KEY = "install.json";
export const CA_KEY = "ca.crt";

/** What does not apply is "". */
export type BuildRequest = Record<keyof typeof requestVariables, string>;
export type BuildPaths = Record<keyof typeof pathVariables, string>;
export type StepName = "fetch" | "install" | "push";

/** The Secret that a function's builds mount. */
export function buildSecretName(name: string): string {
  return `${name}-build-auth`;
}
