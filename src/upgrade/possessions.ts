// What a function has before a step, and what it has lost after it.

import { flattenObject } from "es-toolkit";
import type { FunctionObject } from "../contract/function-api.ts";
import { intentOf } from "../contract/function-schemas.ts";
import type { Deployment, Secret } from "../kube/core.ts";
import type { KnativeService } from "../kube/knative.ts";
import { directoryOf } from "./fleet.ts";
import type { Miss, Possession } from "./steps.ts";

interface Held {
  kind: Possession;
  /** As its user knows it. */
  what: string;
  /** More may come, and none may go. */
  values: string[];
}

/** By a name that is the same in every schema. */
type Possessions = Map<string, Held>;

export interface Objects {
  resource: FunctionObject | undefined;
  workload: KnativeService | Deployment | undefined;
  /** Those that the user made. */
  secrets: Secret[];
  /** Whether the Secret that the Function names holds the registry's login, in whichever format. */
  hasLogin: boolean;
}

export const LABEL = { key: "team", value: "blue" };
export const ANNOTATIONS = { "example.com/owner": "alice" };
/** Upstream's operator keeps this many entries. */
const FULL_HISTORY = 20;

/** What a Function's spec says, by meaning. An operator may move a value into the field of another schema. */
export function specOf(object: FunctionObject): Record<string, unknown> {
  const { url, branch, revision, gitSecret, registry, autoUpdate } = intentOf(object);
  const ref = (branch ?? revision)?.replace(/^refs\/heads\//, "");
  return { url: url || undefined, ref, dir: directoryOf(object), gitSecret, registry, autoUpdate };
}

/** Of the Function's history, only the entries from before `historyUntil` count. */
export function possessionsOf({ resource, workload, secrets, hasLogin }: Objects, historyUntil: number): Possessions {
  const held: Possessions = new Map();
  const add = (kind: Possession, what: string, value: unknown, name = what): void => {
    const values = [value].flat().flatMap((each) => (each === undefined ? [] : JSON.stringify(each)));
    if (values.length > 0) held.set(name, { kind, what, values });
  };
  for (const { metadata, type, data } of secrets) add("secret", `the Secret ${metadata.name}`, { type, data });
  if (resource) {
    const { metadata, spec, status } = resource;
    const leaves = Object.entries(flattenObject({ spec }));
    add("object", "the Function", metadata.uid);
    for (const [name, value] of Object.entries(specOf(resource))) {
      add("field", leaves.find(([, leaf]) => leaf === value)?.[0] ?? `the Function's ${name}`, value, name);
    }
    add("field", "the Function's labels", metadata.labels?.[LABEL.key]);
    add("field", "the Function's annotations", annotationsOf(metadata));
    add("secret", "the Function's registry login", hasLogin || undefined);
    const entries = status?.history ?? [];
    const past = entries.filter(({ time }) => Date.parse(time) < historyUntil);
    add("history", "status.history", past);
    add("history", "status.middleware.lastRebuild", status?.middleware?.lastRebuild && true);
  }
  if (workload) {
    const { metadata, spec } = workload;
    const [container] = spec.template.spec.containers;
    const variables = container?.env?.filter(({ name }) => name.startsWith("TEST_"));
    const scale = spec.template.metadata?.annotations ?? {};
    add("object", "the workload", metadata.uid);
    add("setting", "variables", variables);
    add("setting", "labels", metadata.labels?.[LABEL.key]);
    add("setting", "annotations", annotationsOf(metadata));
    add("setting", "the memory limit", container?.resources?.limits?.memory);
    add(
      "setting",
      "the scale",
      scale["autoscaling.knative.dev/max-scale"] ?? scale["autoscaling.knative.dev/maxScale"],
    );
  }
  return held;
}

function annotationsOf({ annotations }: FunctionObject["metadata"]): unknown[] {
  return Object.keys(ANNOTATIONS).map((key) => annotations?.[key]);
}

/** A claim for each possession. What goes with a lost object is not lost a second time. */
export function lossesBetween(before: Possessions, after: Possessions): Record<string, Omit<Miss, "owner"> | null> {
  const claims = [...before].map(([name, { kind, what, values }]): [string, Omit<Miss, "owner"> | null] => {
    const now = after.get(name)?.values ?? [];
    const isKept = values.every((value) => now.includes(value)) || (kind === "history" && now.length >= FULL_HISTORY);
    if (isKept) return [name, null];
    const fate = now.length === 0 ? "is gone" : kind === "object" ? "was made anew" : "has changed";
    const isShown = kind === "field" || kind === "setting";
    const change = `${what}: ${values.join(", ")} ${now.length === 0 ? "is gone" : `became ${now.join(", ")}`}`;
    return [name, { kind, what, seen: isShown ? change : `${what} ${fate}` }];
  });
  const objects = claims.filter(([, miss]) => miss?.kind === "object");
  // What an earlier step lost may have come back, which shows that this one would not have lost it.
  const regained = [...after.keys()].filter((name) => !before.has(name)).map((name) => [name, null]);
  return Object.fromEntries(objects.length > 0 ? objects : [...claims, ...regained]);
}
