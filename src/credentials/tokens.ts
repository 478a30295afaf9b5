import { randomBytes } from "node:crypto";

const PREFIX = "fctoken_";

/**
 * What gives away a token that is issued out of a scenario's sight, so that it can be redacted without being known:
 * our own prefix, and the first characters of the header and of the claims in a Kubernetes token.
 */
export const TOKEN_MARKS: readonly string[] = [PREFIX, "eyJhbGciOi", "eyJhdWQiOl"];

export function newToken(): string {
  return PREFIX + randomBytes(24).toString("hex");
}
