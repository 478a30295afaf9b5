import { ambientClient, contextNamespace } from "../kube/ambient.ts";
import { KubeClient } from "../kube/client.ts";
import { keyOf } from "../kube/objects.ts";
import { hasStatus } from "../kube/transport.ts";
import type { Env } from "../process/group.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { type Audit, auditFunctions } from "./audit.ts";
import { printJson, printLines, printNotes, table } from "./output.ts";

export interface AuditOptions {
  namespace?: string;
  allNamespaces?: boolean;
  kubeconfig?: string;
  context?: string;
  json?: boolean;
}

/** `secret audit`. Resolves with the exit code: 1 when a Function will fail, else 3 when a read was forbidden. */
export async function audit(options: AuditOptions, env: Env): Promise<number> {
  if (options.namespace !== undefined && !/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(options.namespace)) {
    throw new UsageError(`${JSON.stringify(options.namespace)} is not a namespace name`);
  }
  using kube = connect(options, env);
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? contextNamespace(kube) ?? "default");
  const place = namespace ? `namespace ${namespace}` : "all namespaces";
  const result = await auditFunctions(kube, namespace).catch((cause: unknown) => {
    if (hasStatus(cause, 403)) throw new Error(`listing Functions in ${place} is forbidden`, { cause });
    if (hasStatus(cause, 404)) throw new Error("the cluster serves no Functions; is func-operator installed there?");
    throw cause;
  });

  const { findings, imageUnknown } = result;
  if (options.json) printJson(findings);
  else if (findings.length > 0) {
    const rows = findings.map((one) => [keyOf(one), one.secret, one.fails.join(", ") || "unknown", one.reason]);
    printLines(table([["FUNCTION", "SECRET", "WILL FAIL", "WHY"], ...rows]));
  }
  printNotes(summary(result, place));
  if (findings.some(({ status }) => status === "failing")) return 1;
  return findings.length + imageUnknown.forbidden > 0 ? 3 : 0;
}

function connect({ kubeconfig, context }: AuditOptions, env: Env): KubeClient {
  if (kubeconfig === "" || context === "") throw new UsageError("--kubeconfig and --context may not be empty");
  try {
    // With a file named, there is no falling back to the cluster that this process may run in.
    return kubeconfig === undefined ? ambientClient(env, context) : KubeClient.fromFile(kubeconfig, context, env);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

function summary({ functions, findings, imageUnknown }: Audit, place: string): string[] {
  const failing = findings.filter(({ status }) => status === "failing").length;
  const counted: [number, string][] = [
    [findings.length - failing, "not checked, because reading the Secret is forbidden"],
    [imageUnknown.forbidden, "not checked against their image, because reading the Knative Service is forbidden"],
    [imageUnknown.undeployed, "not checked against their image, because they have none yet"],
  ];
  const next = "kubectl get secret SECRET -n NAMESPACE -o yaml | func-conformance secret check - --image IMAGE";
  return [
    `Functions in ${place}: ${functions}. Failing because of their Secret: ${failing}.`,
    ...counted.filter(([count]) => count > 0).map(([count, what]) => `${count} ${what}.`),
    ...(failing > 0 ? [`For what to do about one: ${next}`] : []),
  ];
}
