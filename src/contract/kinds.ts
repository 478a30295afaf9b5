import {
  configMaps,
  deployments,
  events,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  volumeClaims,
} from "../kube/core.ts";
import { triggers } from "../kube/eventing.ts";
import { httpScaledObjects } from "../kube/keda.ts";
import { knativeServices } from "../kube/knative.ts";
import { coreServices } from "../kube/network.ts";
import type { Resource } from "../kube/objects.ts";
import { pipelineRuns, pipelines } from "../kube/tekton.ts";
import { functions } from "./function-api.ts";

export interface FollowedKind {
  resource: Resource;
  /** The feature without which an environment does not serve it. */
  needs?: "env:deployments" | "env:keda" | "env:eventing";
  /** It is made for one function, and goes when that is removed. */
  ofFunction?: boolean;
  /** It keeps processes running, so it is deleted as soon as its scenario ends. */
  runs?: boolean;
}

/** The kinds of object whose every version a scenario's record holds. */
export const followedKinds: FollowedKind[] = [
  { resource: functions },
  { resource: knativeServices, ofFunction: true, runs: true },
  { resource: pipelineRuns, ofFunction: true, runs: true },
  { resource: pipelines, ofFunction: true },
  { resource: secrets, ofFunction: true },
  { resource: volumeClaims, ofFunction: true },
  { resource: deployments, needs: "env:deployments" },
  { resource: coreServices, needs: "env:deployments" },
  { resource: httpScaledObjects, needs: "env:keda" },
  { resource: triggers, needs: "env:eventing" },
  { resource: pods },
  { resource: configMaps },
  { resource: serviceAccounts },
  { resource: roles },
  { resource: roleBindings },
  { resource: events },
];
