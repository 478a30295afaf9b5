import type { V1Volume } from "@kubernetes/client-node";
import { BUILD_KEY } from "../../../credentials/secret.ts";
import type { PipelineRun, Step } from "../../../kube/tekton.ts";
import {
  type BuildRequest,
  CA_KEY,
  INSTALL_KEY,
  pathVariables,
  requestVariables,
  type StepName,
  sourceKeyName,
} from "../../builder/request.ts";
import { USER_ID } from "../../image/assemble.ts";
import type { Claim } from "./claim.ts";

export interface BuildPlan {
  request: BuildRequest;
  /** Stands for an uploaded source, whose image differs with each upload. */
  sourceDigest: string | undefined;
  builderImage: string;
  /** The build's own Secret, and its contents. */
  secret: { name: string; data: Record<string, string> };
  gitSecret: string | undefined;
  claim: Claim | undefined;
  timeoutMs: number;
  /** SIGTERM leaves it running, for the next deploy to adopt. */
  outlivesTerm: boolean;
}

const BUILDER = ["node", "/opt/func-ref/func-ref-builder.js"];

/** One task that fetches, installs if there is anything to install, and pushes. It needs no rights. */
export function pipelineRunSpec(plan: BuildPlan, task: string, claimName?: string): PipelineRun["spec"] {
  const { request, secret, gitSecret } = plan;
  const names = Object.keys(requestVariables) as (keyof BuildRequest)[];
  const declared = names.map((name) => ({ name, type: "string" as const }));
  const part = (key: string): V1Volume["secret"] => ({ secretName: secret.name, items: [{ key, path: key }] });
  // Volumes and not workspaces, because Tekton mounts a workspace into every step.
  const mounts = {
    dockerConfig: part(BUILD_KEY),
    gitSecret: gitSecret ? { secretName: gitSecret } : undefined,
    sourceKey: request.sourceImage ? part(sourceKeyName(request.sourceImage)) : undefined,
    installSettings: INSTALL_KEY in secret.data ? part(INSTALL_KEY) : undefined,
    trust: CA_KEY in secret.data ? part(CA_KEY) : undefined,
  };
  const present = (Object.keys(mounts) as (keyof typeof mounts)[]).filter((name) => mounts[name]);

  const step = (name: StepName, needs: (keyof typeof mounts)[]): Step => {
    const mounted = present.filter((mount) => needs.includes(mount));
    const variables = {
      ...Object.fromEntries(names.map((param) => [requestVariables[param], `$(params.${param})`])),
      ...Object.fromEntries(mounted.map((mount) => [pathVariables[mount], `/run/func/${mount}`])),
      [pathVariables.workspace]: "$(workspaces.source.path)",
      [pathVariables.digestResult]: "$(results.digest.path)",
      [pathVariables.errorResult]: "$(results.error.path)",
    };
    return {
      name,
      image: plan.builderImage,
      command: [...BUILDER, name],
      env: Object.entries(variables).map(([name, value]) => ({ name, value })),
      volumeMounts: mounted.map((mount) => ({
        name: mount.toLowerCase(),
        mountPath: `/run/func/${mount}`,
        readOnly: true,
      })),
      securityContext: { runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    };
  };

  return {
    params: names.map((name) => ({ name, value: request[name] })),
    workspaces: [
      { name: "source-workspace", ...(claimName ? { persistentVolumeClaim: { claimName } } : { emptyDir: {} }) },
    ],
    timeouts: { pipeline: `${Math.ceil(plan.timeoutMs / 1000)}s` },
    taskRunTemplate: {
      podTemplate: {
        automountServiceAccountToken: false,
        securityContext: {
          runAsNonRoot: true,
          runAsUser: USER_ID,
          runAsGroup: USER_ID,
          // A new volume belongs to root.
          fsGroup: USER_ID,
          seccompProfile: { type: "RuntimeDefault" },
        },
      },
    },
    pipelineSpec: {
      params: declared,
      workspaces: [{ name: "source-workspace" }],
      results: [{ name: "digest", value: `$(tasks.${task}.results.digest)` }],
      tasks: [
        {
          name: task,
          params: names.map((name) => ({ name, value: `$(params.${name})` })),
          workspaces: [{ name: "source", workspace: "source-workspace" }],
          taskSpec: {
            params: declared,
            workspaces: [{ name: "source" }],
            results: [{ name: "digest" }, { name: "error" }],
            volumes: present.map((mount) => ({ name: mount.toLowerCase(), secret: mounts[mount] })),
            steps: [
              step("fetch", request.sourceImage ? ["dockerConfig", "sourceKey", "trust"] : ["gitSecret", "trust"]),
              ...(mounts.installSettings ? [step("install", ["installSettings"])] : []),
              step("push", ["dockerConfig", "trust"]),
            ],
          },
        },
      ],
    },
  };
}
