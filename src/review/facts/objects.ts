// What subjects stored in the cluster.

import { groupBy, mapValues, omit, uniq } from "es-toolkit";
import { functions } from "../../contract/function-api.ts";
import { followedKinds } from "../../contract/kinds.ts";
import type { KubeObject, Resource } from "../../kube/objects.ts";
import { type EntryOf, isWrite } from "../../record/entries.ts";
import type { FactSheet } from "./fact.ts";

type Write = EntryOf<"api">;
type Stored = KubeObject & { status?: { conditions?: Record<string, unknown>[] } };

/** The API server keeps these, whatever a subject does. */
const BOOKKEEPING = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"] as const;

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export function addObjects(sheet: FactSheet, changes: EntryOf<"object">[], requests: Write[]): void {
  const writes = requests.filter((request) => isWrite(request) && request.status < 300);
  const lives = Object.values(groupBy(changes, ({ object }) => `uid ${object.metadata.uid}`)).filter(([first]) => {
    return first && (requests.length > 0 ? isSubjects(first.object, writes) : mayBeSubjects(first.object));
  });
  const byName = groupBy(lives, ([first]) => JSON.stringify(first && thingOf(sheet, first.object)));
  for (const [name, same] of Object.entries(byName)) {
    const thing = { area: "stored", ...JSON.parse(name) } as const;
    const versions = same.map((life) => life.map(({ object }): Stored => object));
    sheet.histories(
      thing,
      versions.map((all) => all.map(wantedOf)),
    );
    const removed = same.filter((life) => life.at(-1)?.type === "deleted");
    if (removed.length > 0) sheet.histories(thing, [[true]], ["(deleted)"]);
    if (thing.topic !== functions.kind) continue;
    // Every other kind's status is the platform's.
    sheet.sightings(
      thing,
      versions.map((all) => all.map(({ status }) => status)),
      ["status"],
    );
    sheet.sightings(
      thing,
      versions.map((all) => all.map(conditionsOf)),
      ["status", "(conditions at each write)"],
    );
  }
  addUnfollowed(sheet, writes);
}

/** What the platform derives from a subject's objects would only repeat their changes. */
function isSubjects(object: KubeObject, writes: Write[]): boolean {
  const { name, generateName } = object.metadata;
  const { plural, apiVersion } = followedKinds.find(({ resource }) => isOf(resource, object))?.resource ?? {};
  return writes.some(({ resource, group, verb, name: written, body }) => {
    if (resource.split("/")[0] !== plural || group !== (apiVersion?.split("/").at(-2) ?? "")) return false;
    const asked = (body as Partial<KubeObject> | undefined)?.metadata?.generateName;
    return verb === "deletecollection" || written === name || (asked !== undefined && asked === generateName);
  });
}

const isOf = (resource: Resource, { kind, apiVersion }: KubeObject): boolean =>
  resource.kind === kind && resource.apiVersion === apiVersion;

/** Without an audit log, nothing says who wrote an object. The platform's have owners, or are in every namespace. */
function mayBeSubjects({ kind, metadata: { name, ownerReferences = [] } }: KubeObject): boolean {
  return ownerReferences.length === 0 && kind !== "Event" && name !== "kube-root-ca.crt" && name !== "default";
}

/** Whether an operator has said that a pass failed, after which it tries again for as long as the scenario lasts. */
export function isRetrying(changes: EntryOf<"object">[]): boolean {
  const conditions = changes.flatMap(
    ({ object }) => (object.kind === functions.kind && (object as Stored).status?.conditions) || [],
  );
  return conditions.some(({ status, reason }) => status !== "True" && /fail|error|invalid|missing/i.test(`${reason}`));
}

function thingOf(sheet: FactSheet, object: KubeObject & { reason?: string }): { topic: string; instance: string } {
  const { apiVersion = "", kind = "Object", metadata, reason } = object;
  const { namespace = "<namespace>", name, generateName } = metadata;
  const own = kind === "Event" ? reason : generateName ? `${generateName}<suffix>` : name;
  return {
    topic: apiVersion.startsWith("serving.knative.dev/") ? `Knative ${kind}` : kind,
    instance: sheet.steady(namespace === "<namespace>" ? `${own}` : `${namespace}/${own}`),
  };
}

function wantedOf({ status: _status, metadata, ...rest }: Stored): unknown {
  const kept = omit({ ...metadata } as Record<string, unknown>, [...BOOKKEEPING, "name"]);
  // It is a copy of the other fields.
  const annotations =
    metadata.annotations && mapValues(metadata.annotations, (value, key) => (key === LAST_APPLIED ? "…" : value));
  return { ...rest, metadata: { ...kept, annotations } };
}

function conditionsOf({ status }: Stored): string[] | undefined {
  return status?.conditions?.map(({ type, status: is }) => `${type}=${is}`).sort();
}

/** Of a kind whose objects the record does not follow, it has what was sent. */
function addUnfollowed(sheet: FactSheet, writes: Write[]): void {
  const followed = followedKinds.map(({ resource }) => resource.plural);
  const bodies = writes
    .filter(({ resource, verb }) => !followed.includes(resource.split("/")[0] ?? "") && verb !== "delete")
    .flatMap(({ body }) => ((body as Partial<Stored> | undefined)?.metadata ? (body as Stored) : []));
  for (const [name, same] of Object.entries(groupBy(bodies, (body) => JSON.stringify(thingOf(sheet, body))))) {
    sheet.histories({ area: "stored", ...JSON.parse(name) }, [uniq(same).map(wantedOf)]);
  }
}
