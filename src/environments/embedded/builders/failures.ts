import { Unsupported } from "../refusal.ts";

export function builderLacks(what: string): Unsupported {
  return new Unsupported("the builder", what);
}

/** A failure for which the real program has an exit code of its own. */
export class Exit extends Error {
  readonly code: number;

  constructor(code: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
