import type { GitRequest, RegistryRequest } from "../../environments/services.ts";
import { summaries } from "../../record/lines.ts";
import type { Session } from "../engine/session.ts";
import { type WaitOptions, wait } from "../engine/wait.ts";

export function matches<T extends object>(value: T, filter: Partial<T>): boolean {
  return Object.entries(filter).every(([key, wanted]) => value[key as keyof T] === wanted);
}

/** What a gateway saw of one project or repository. */
export class GatewayView<Request extends GitRequest | RegistryRequest> {
  readonly #session: Session;
  readonly #server: string;
  readonly #all: () => Request[];

  constructor(session: Session, server: string, all: () => Request[]) {
    this.#session = session;
    this.#server = server;
    this.#all = all;
  }

  /** The requests so far that have these fields. */
  async requests(filter: Partial<Request> = {}): Promise<Request[]> {
    await this.#session.flush();
    return this.#all().filter((request) => matches(request, filter));
  }

  /** Waits for a request with these fields, past or future. `wanted` completes "The registry did not see ...". */
  sees(wanted: string, filter: Partial<Request>, options: WaitOptions & { times?: number } = {}): Promise<Request> {
    const description = {
      headline: () => `The ${this.#server} did not see ${wanted}.`,
      cause: () => `${JSON.stringify({ ...filter, username: undefined })} absent`,
      step: wanted,
      wanted: JSON.stringify(filter),
      seen: () => summaries(this.#all().slice(-8)).join("\n") || "no request",
      silenceSeconds: options.silenceSeconds,
    };
    const find = (): Request | undefined =>
      this.#all().filter((request) => matches(request, filter))[(options.times ?? 1) - 1];
    return wait(this.#session, description, (signal) => this.#session.record.until(find, signal));
  }
}
