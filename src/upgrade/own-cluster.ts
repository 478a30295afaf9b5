// The user's own cluster, of which only the Functions are read.

import { resolve } from "node:path";
import { groupBy } from "es-toolkit";
import { type FunctionObject, functions } from "../contract/function-api.ts";
import { ambientClient } from "../kube/ambient.ts";
import { unlessAbsent } from "../kube/client.ts";
import { keyOf } from "../kube/objects.ts";
import type { Env } from "../process/group.ts";
import type { Subjects } from "../subjects/subjects.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import type { Upgrade } from "../verdict/upgrade-schema.ts";
import { droppedBy, fieldsIn } from "./crd.ts";
import { FLEET, SPARE } from "./fleet.ts";
import type { Finding } from "./judge.ts";
import { specOf } from "./possessions.ts";

export interface OwnCluster {
  context: string;
  functions: FunctionObject[];
  /** Those that only the new CRD refuses. */
  refused: FunctionObject[];
}

export async function readOwnCluster(context: string, kubeconfig: string | undefined, env: Env): Promise<OwnCluster> {
  try {
    using kube = ambientClient(kubeconfig ? { ...env, KUBECONFIG: resolve(kubeconfig) } : env, context);
    const found = (await unlessAbsent(kube.list(functions))) ?? [];
    // A CRD need not demand a spec.
    return { context, functions: found.map((object) => ({ ...object, spec: object.spec ?? {} })), refused: [] };
  } catch (error) {
    throw new UsageError(
      `cannot list the Functions of all namespaces in the context "${context}": ${messageOf(error)}`,
    );
  }
}

/** The fields with a value that the operator's CRD has no place for, each with its Functions. */
export function droppedIn({ functions }: OwnCluster, subjects: Subjects): NonNullable<Upgrade["cluster"]>["dropped"] {
  const losses = functions.flatMap((object) =>
    droppedBy(subjects, fieldsIn(object)).map((field) => ({ field, name: keyOf(object.metadata) })),
  );
  return Object.entries(groupBy(losses, ({ field }) => field))
    .map(([field, same]) => ({ field, functions: same.map(({ name }) => name) }))
    .sort((a, b) => a.field.localeCompare(b.field));
}

/** Whether one of the user's Functions is like the trial's function in what the finding depends on. */
export function hitBy({ kind, what, claim, step }: Finding, object: FunctionObject, cluster?: OwnCluster): boolean {
  const has = (field = ""): boolean => fieldsIn(object).some((own) => `${own}.`.startsWith(`${field}.`));
  const spec = specOf(object);
  if (kind === "refused") return cluster?.refused.includes(object) ?? false;
  if (kind === "dropped" || kind === "history") return has(what);
  if (kind === "field" && claim in spec) return spec[claim] !== undefined && spec[claim] !== ".";
  if (step.action === "pause") return spec.autoUpdate === undefined;
  if ("rebuilt" in step.claims && step.action === "rebuild" && spec.autoUpdate === false) return false;
  return [...FLEET, SPARE].find(({ name }) => name === step.name)?.includes(object) ?? true;
}
