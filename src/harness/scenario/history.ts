import { functions } from "../../contract/function-api.ts";
import type { KubeClient } from "../../kube/client.ts";
import { events, type KubeEvent } from "../../kube/core.ts";
import { type Change, Informer } from "../../kube/informer.ts";
import { knativeServices } from "../../kube/knative.ts";
import type { Condition, KubeObject, Resource } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import type { Journal } from "./journal.ts";

export type WithConditions = KubeObject & { status?: { conditions?: Condition[] } };

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? `, ${reason}` : ""}${message ? `: ${message}` : ""}`;
}

/** Every version of the Functions, Services, PipelineRuns and Events in a scenario's namespaces. */
export class History implements AsyncDisposable {
  readonly #kube: KubeClient;
  readonly #journal: Journal;
  readonly #informers: AsyncDisposable[] = [];
  readonly #changes: Change<KubeObject>[] = [];

  constructor(kube: KubeClient, journal: Journal) {
    this.#kube = kube;
    this.#journal = journal;
  }

  async follow(namespace: string): Promise<void> {
    const informers = [functions, knativeServices, pipelineRuns, events].map(
      (resource: Resource) =>
        new Informer(this.#kube, resource, {
          namespace,
          watchSeconds: 600,
          onChange: (change) => this.#record(change),
        }),
    );
    this.#informers.push(...informers);
    await Promise.all(informers.map(({ synced }) => synced));
  }

  /** In the order in which they happened. */
  of<T extends KubeObject>({ apiVersion, kind }: Resource<T>): Change<T>[] {
    return this.#changes.filter(
      ({ object }) => object.kind === kind && object.apiVersion === apiVersion,
    ) as Change<T>[];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer[Symbol.asyncDispose]()));
  }

  #record(change: Change<WithConditions>): void {
    this.#changes.push(change);
    const { type, object, previous } = change;
    if (object.kind === events.kind) {
      if (type !== "deleted") this.#noteEvent(object as KubeEvent);
      return;
    }
    const name = `${object.kind} ${object.metadata.name}`;
    if (type !== "modified") this.#journal.note("condition", `${name} ${type === "added" ? "created" : "deleted"}`);
    if (type === "deleted") return;
    const before = new Set(previous?.status?.conditions?.map(describeCondition));
    for (const condition of object.status?.conditions ?? []) {
      const text = describeCondition(condition);
      if (!before.has(text))
        this.#journal.note("condition", `${name}: ${text}`, { problem: condition.status === "False" });
    }
  }

  #noteEvent({ involvedObject: { kind, name }, type, reason, message }: KubeEvent): void {
    this.#journal.note("event", `${kind} ${name}: ${reason}: ${message ?? ""}`, { problem: type === "Warning" });
  }
}
