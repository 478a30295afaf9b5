// What upstream's func needs around a remote deploy, and func-ref does not.

import { isDeepStrictEqual } from "node:util";
import { roleBindings, roles } from "../../../kube/core.ts";
import { Informer, watchUntil } from "../../../kube/informer.ts";
import { conditionOf, type Resource } from "../../../kube/objects.ts";
import { type PipelineRun, pipelineRuns } from "../../../kube/tekton.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { FunctionObject } from "../../api/function.ts";
import type { BuildSignals, BuildState } from "../builds.ts";
import type { Pass } from "../context.ts";
import { deployStepRules } from "../install/rules.ts";
import { DEPLOY_BINDING, DEPLOY_ROLE, NAME_LABEL } from "../names.ts";
import { Problem } from "../problem.ts";
import { ownerReference } from "./ownership.ts";

/** Lets the pipeline's last step deploy. Every Function that needs the Role owns it, so it goes with the last one. */
export async function grantDeployStep({ kube, namespace }: Pass, fn: FunctionObject): Promise<void> {
  const apiGroup = "rbac.authorization.k8s.io";
  const binding = {
    roleRef: { apiGroup, kind: "Role", name: DEPLOY_ROLE },
    subjects: [{ kind: "ServiceAccount", name: "default", namespace }],
  };
  const wanted: { resource: Resource; name: string; content: object }[] = [
    { resource: roles, name: DEPLOY_ROLE, content: { rules: deployStepRules } },
    { resource: roleBindings, name: DEPLOY_BINDING, content: binding },
  ];
  try {
    for (const { resource, name, content } of wanted) {
      const found = await kube.find(resource, { namespace, name });
      const owners = found?.metadata.ownerReferences ?? [];
      const ownerReferences = owners.some(({ uid }) => uid === fn.metadata.uid)
        ? owners
        : [...owners, ownerReference(fn)];
      const draft = { ...found, ...content, metadata: { ...found?.metadata, namespace, name, ownerReferences } };
      if (!found) await kube.create(resource, draft);
      else if (!isDeepStrictEqual(draft, found)) await kube.replace(resource, draft);
    }
  } catch (error) {
    if (!hasStatus(error, 403, 422)) throw error;
    const hint = "this func needs the rights that `func-ref-operator manifests --upstream-cli` grants";
    throw new Problem("DeployFailed", `Failed to set up the pipeline's RBAC; ${hint}: ${error.message}`, {
      retry: true,
    });
  }
}

/**
 * Waits for the function's running PipelineRuns, which deploy by themselves, and resolves with how they ended: with
 * nothing if there was none. Cancelling the build deletes them, as func would.
 */
export async function awaitRuns(
  { kube, namespace }: Pass,
  name: string,
  { cancelled, stopped }: BuildSignals,
): Promise<BuildState | undefined> {
  const running = (await kube.list(pipelineRuns, { namespace, labelSelector: `${NAME_LABEL}=${name}` })).filter(
    isRunning,
  );
  let outcome: BuildState | undefined;
  try {
    for (const { metadata } of running) {
      const decide = (run: PipelineRun | undefined): BuildState | undefined => {
        if (run && isRunning(run)) return undefined;
        const { status, message = "it was deleted" } = conditionOf(run, "Succeeded") ?? {};
        return status === "True"
          ? { kind: "succeeded" }
          : { kind: "failed", message: `PipelineRun ${metadata.name} failed: ${message}` };
      };
      outcome = await watchUntil(kube, pipelineRuns, metadata, decide, AbortSignal.any([cancelled, stopped]));
    }
  } finally {
    if (cancelled.aborted) for (const { metadata } of running) await kube.delete(pipelineRuns, metadata);
  }
  return outcome;
}

/** This CLI waits for ever for a PipelineRun that was deleted. */
export function watchForDeletedRun(pass: Pass, name: string, onLost: (error: Error) => void): AsyncDisposable {
  return new Informer(pass.kube, pipelineRuns, {
    namespace: pass.namespace,
    labelSelector: `${NAME_LABEL}=${name}`,
    onChange: ({ type, object }) => {
      if (type !== "deleted" || !isRunning(object)) return;
      onLost(new Error(`PipelineRun ${object.metadata.name} was deleted`));
    },
  });
}

function isRunning(run: PipelineRun): boolean {
  return (conditionOf(run, "Succeeded")?.status ?? "Unknown") === "Unknown";
}
