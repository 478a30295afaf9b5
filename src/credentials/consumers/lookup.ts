import { ANONYMOUS, type Presented } from "../credentials.ts";

/** What one consumer makes of a Secret for one image. A reason never holds any of the Secret's values. */
export type Lookup =
  /** In the order in which they are tried. */
  | { outcome: "found"; credentials: [Presented, ...Presented[]] }
  /** It goes on without credentials, and says nothing. */
  | { outcome: "none"; reason: string }
  /** It gives up, even on a public image. */
  | { outcome: "error"; reason: string };

/** Thrown inside a model where the real program returns an error. */
export class Refusal extends Error {}

export function attempt(look: () => Lookup): Lookup {
  try {
    return look();
  } catch (error) {
    if (error instanceof Refusal) return { outcome: "error", reason: error.message };
    throw error;
  }
}

export function none(reason: string): Lookup {
  return { outcome: "none", reason };
}

/** The outcome of matching these entries. */
export function offering([first, ...rest]: Presented[], noMatch: string): Lookup {
  if (!first) return none(noMatch);
  if ([first, ...rest].every(({ kind }) => kind === "anonymous")) {
    return none("the matching entry holds nothing that it can use");
  }
  return { outcome: "found", credentials: [first, ...rest] };
}

/** What an entry's fields amount to on the wire. */
export function presented(entry: {
  username: string;
  password: string;
  identitytoken?: string;
  registrytoken?: string;
}): Presented {
  const { username, password, identitytoken, registrytoken } = entry;
  if (registrytoken) return { kind: "registry-token", token: registrytoken };
  if (identitytoken) return { kind: "identity-token", token: identitytoken };
  return username || password ? { kind: "password", username, password } : ANONYMOUS;
}
