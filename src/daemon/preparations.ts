import PQueue from "p-queue";
import { isCrd, type Manifest } from "../kube/manifests.ts";
import type { Env } from "../process/group.ts";
import { type Prepared, prepareSubjects } from "../subjects/prepare.ts";
import type { FetchedChoice } from "../subjects/subjects.ts";

/** Prepares subjects, one choice at a time. That needs no environment, so it goes on while one starts. */
export class Preparations implements AsyncDisposable {
  /** Those of the first subjects. An environment that serves them from its start saves their first scenario seconds. */
  readonly firstCrds: Promise<Manifest[]>;
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #prepare: (choice: FetchedChoice) => Promise<Prepared>;
  #announce!: (crds: Manifest[]) => void;

  constructor(dir: string, env: Env, signal: AbortSignal) {
    this.#prepare = (choice): Promise<Prepared> => prepareSubjects(choice, dir, env, signal);
    this.firstCrds = new Promise((resolve) => (this.#announce = resolve));
    signal.addEventListener("abort", () => this.#announce([]));
  }

  begin(choice: FetchedChoice): Promise<Prepared> {
    const prepared = this.#queue.add(() => this.#prepare(choice));
    // Whoever installs them is told of a failure.
    prepared
      .then(({ manifest }) => manifest?.objects.filter(isCrd) ?? [])
      .then(this.#announce, () => this.#announce([]));
    return prepared;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#queue.onIdle();
  }
}
