/** The image labels that upstream's CLI writes and reads. */
export const MIDDLEWARE_LABEL = "middleware-version";
export const COMMIT_LABEL = "org.opencontainers.image.revision";
/** func-ref's own: the base that --base-image or func.yaml asked for, which a rebuild has to keep. */
export const BASE_LABEL = "func-ref.base-image";
