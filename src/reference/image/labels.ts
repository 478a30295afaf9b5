/** The image labels that upstream's CLI writes and reads. */
export const MIDDLEWARE_LABEL = "middleware-version";
export const COMMIT_LABEL = "org.opencontainers.image.revision";
