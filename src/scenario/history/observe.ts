// Reads a function from the cluster, in one form for all deployers.

import type { V1Container } from "@kubernetes/client-node";
import { type Deployer, kedaDeployer, knativeDeployer, rawDeployer } from "../../contract/deployers.ts";
import { deployments } from "../../kube/core.ts";
import { type Trigger, triggers } from "../../kube/eventing.ts";
import { httpScaledObjects } from "../../kube/keda.ts";
import { knativeServices, type RevisionSpec, type RevisionTemplate } from "../../kube/knative.ts";
import type { KubeObject, ObjectMeta, ObjectRef, Resource } from "../../kube/objects.ts";
import type { Fixtures } from "../api/fixtures.ts";
import { invokeInside, rolledOut } from "../api/in-cluster.ts";
import type { Reply } from "../api/sources.ts";

export const deployerNames = ["knative", "raw", "keda"] as const;
export type DeployerName = (typeof deployerNames)[number];

export type Placed = KubeObject & { spec: { template: RevisionTemplate; replicas?: number } };

export const deployers = { knative: knativeDeployer, raw: rawDeployer, keda: kedaDeployer } as unknown as Record<
  DeployerName,
  Deployer<Placed>
>;

export interface Observed {
  metadata: ObjectMeta;
  template: Partial<ObjectMeta>;
  pod: RevisionSpec;
  container: Partial<V1Container>;
  /** Without Knative: the bounds of the Deployment or of its scaler. */
  replicas: { min?: number | undefined; max?: number | undefined } | undefined;
  /** Those of its namespace, where no other function subscribes. */
  triggers: Trigger[];
  /** A Node function also names its files, with a star if it may run them, and quotes its mounts and its build's variable. */
  answer: Reply & { files?: string[]; mounts?: Record<"secret" | "configMap", string | null>; built?: string | null };
}

/** Waits until the function serves what was last asked of it, and calls it. */
export async function observe(fixtures: Fixtures, deployer: DeployerName, ref: ObjectRef): Promise<Observed> {
  const { cluster, workloads } = fixtures;
  const isKnative = deployer === "knative";
  // One that is not there at all is not waited for.
  await cluster.get(deployers[deployer].resource, ref);
  const placed: Placed = await (isKnative ? workloads.get(ref).ready() : rolledOut(fixtures, ref));
  const { metadata: template = {}, spec: pod } = placed.spec.template;
  const scaler = deployer === "keda" ? await cluster.get(httpScaledObjects, ref) : undefined;
  return {
    metadata: placed.metadata,
    template,
    pod,
    container: pod.containers[0] ?? {},
    replicas: isKnative ? undefined : scaler ? { ...scaler.spec.replicas } : { min: placed.spec.replicas },
    triggers: await triggersIn(fixtures, ref),
    answer: await (isKnative ? workloads.get(ref).invoke() : invokeInside(fixtures, deployers[deployer].urlOf(placed))),
  };
}

async function triggersIn({ cluster, environment }: Fixtures, { namespace }: ObjectRef): Promise<Trigger[]> {
  const all = environment.has("env:eventing") ? await cluster.list(triggers, { namespace }) : [];
  return all.filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** The objects that stand for a function of this name, each by its kind, with what changes when it does. */
export async function versionsOf({ cluster, environment }: Fixtures, ref: ObjectRef): Promise<Record<string, string>> {
  const kinds: Resource[] = [knativeServices, deployments, ...(environment.has("env:keda") ? [httpScaledObjects] : [])];
  const found = await Promise.all(kinds.map((kind) => cluster.find(kind, ref)));
  const live = found.filter((object) => object !== undefined).filter(({ metadata }) => !metadata.deletionTimestamp);
  return Object.fromEntries(live.map(({ kind, metadata }) => [kind, `${metadata.uid} ${metadata.generation}`]));
}

/** The kinds that `versionsOf` finds for a function of each deployer. */
export const KINDS_OF: Record<DeployerName, string[]> = {
  knative: [knativeServices.kind],
  raw: [deployments.kind],
  keda: [deployments.kind, httpScaledObjects.kind],
};
