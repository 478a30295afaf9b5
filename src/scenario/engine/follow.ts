import { followedKinds } from "../../contract/kinds.ts";
import { type EnvironmentInfo, environmentTraits } from "../../environments/environment.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type Change, Informer } from "../../kube/informer.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { ScenarioRecord } from "../../record/record.ts";

/** Puts every version of the objects in a scenario's namespaces into its record. One serves all scenarios of a process. */
export class Follower implements Disposable {
  readonly #kube: KubeClient;
  readonly #environment: EnvironmentInfo;
  readonly #records = new Map<string, ScenarioRecord>();
  #everywhere: Informer<KubeObject>[] | undefined;

  constructor(kube: KubeClient, environment: EnvironmentInfo) {
    this.#kube = kube;
    this.#environment = environment;
  }

  /** A namespace is followed from when this resolves, until the result is disposed of. */
  async follow(namespace: string, record: ScenarioRecord): Promise<Disposable> {
    // One watch of each kind is far cheaper, but a cluster of the user's holds much that is not ours to read.
    const own = environmentTraits[this.#environment.kind].isUsers ? this.#watch(namespace) : undefined;
    if (!own) this.#everywhere ??= this.#watch(undefined);
    const end = (): void => {
      this.#records.delete(namespace);
      stop(own);
    };
    this.#records.set(namespace, record);
    await Promise.all((own ?? this.#everywhere ?? []).map(({ synced }) => synced)).catch((error) => {
      end();
      throw error;
    });
    return { [Symbol.dispose]: end };
  }

  [Symbol.dispose](): void {
    stop(this.#everywhere);
  }

  #watch(namespace: string | undefined): Informer<KubeObject>[] {
    const onChange = (change: Change<KubeObject>): void =>
      this.#records.get(change.object.metadata.namespace ?? "")?.add({ source: "object", time: Date.now(), ...change });
    return followedKinds
      .filter(({ needs }) => !needs || this.#environment.features.includes(needs))
      .map(({ resource }) => new Informer(this.#kube, resource, { namespace, watchSeconds: 600, onChange }));
  }
}

function stop(informers: Informer<KubeObject>[] = []): void {
  for (const informer of informers) void informer[Symbol.asyncDispose]();
}
