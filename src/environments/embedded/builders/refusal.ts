/** The real program could do this, and the stand-in cannot. Nobody should take that for a subject's fault. */
export class Unsupported extends Error {
  constructor(what: string) {
    super(`the embedded environment's stand-in does not support ${what}; use --env kind`);
  }
}

/** A failure for which the real program has an exit code of its own. */
export class Exit extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}
