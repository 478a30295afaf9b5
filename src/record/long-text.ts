import { joinedAtLines } from "../util/text.ts";
import { CredentialScan, type Credentials } from "./redact.ts";

const KEPT = 512 * 1024;

/** A subject's output, which may never end. It keeps the start and the end, and searches all of it. */
export class LongText {
  readonly #scan: CredentialScan | undefined;
  #start = "";
  #end = "";
  #cut = 0;

  constructor(credentials?: Credentials) {
    this.#scan = credentials && new CredentialScan(credentials);
  }

  add(chunk: string): void {
    this.#scan?.add(Buffer.from(chunk));
    if (this.#start.length < KEPT) this.#start += chunk;
    else this.#end += chunk;
    if (this.#end.length < 2 * KEPT) return;
    this.#cut += this.#end.length - KEPT;
    this.#end = this.#end.slice(-KEPT);
  }

  /** The names of the credentials that it held, also in what was cut. */
  get credentials(): string[] {
    return this.#scan?.names() ?? [];
  }

  toString(): string {
    return this.#cut === 0 ? this.#start + this.#end : joinedAtLines(this.#start, this.#end);
  }
}
