import { join } from "node:path";
import { runProcess } from "../../process/group.ts";
import { auditFlags } from "../audit-log.ts";
import type { Engine } from "./engine.ts";

export interface ClusterOptions {
  kind: string;
  engine: Engine;
  name: string;
  image: string;
  workers: number;
  ingressPort: number;
  /** Holds the audit policy and log. */
  auditDir: string;
  dir: string;
  signal: AbortSignal;
}

/** The network that kind puts all its clusters on. */
export const NETWORK = "kind";
export const INGRESS_NODE_PORT = 31080;
export const REGISTRY_HOSTS_DIR = "/etc/containerd/certs.d";
const AUDIT_DIR = "/var/log/func-conformance";

/** Creates the cluster and returns its kubeconfig. Removing it is the janitor's job. */
export async function createCluster(options: ClusterOptions): Promise<string> {
  const { engine, name, image, signal } = options;
  const kubeconfig = join(options.dir, "kubeconfig");
  const env = {
    ...engine.env,
    KUBECONFIG: kubeconfig,
    KIND_EXPERIMENTAL_PROVIDER: engine.name,
    KIND_EXPERIMENTAL_DOCKER_NETWORK: undefined,
    KIND_EXPERIMENTAL_PODMAN_NETWORK: undefined,
  };
  const args = ["create", "cluster", "--name", name, "--image", image, "--kubeconfig", kubeconfig, "--config", "-"];
  const { code, stderr } = await runProcess(options.kind, args, {
    env,
    signal,
    input: JSON.stringify(configFor(options)),
  });
  if (code !== 0) throw new Error(`kind could not create the cluster:\n${excerpt(stderr)}`);
  return kubeconfig;
}

function configFor({ workers, ingressPort, auditDir }: ClusterOptions): object {
  const apiServer = {
    extraArgs: auditFlags(AUDIT_DIR),
    extraVolumes: [{ name: "audit", hostPath: AUDIT_DIR, mountPath: AUDIT_DIR }],
  };
  const controlPlane = {
    role: "control-plane",
    extraPortMappings: [{ containerPort: INGRESS_NODE_PORT, hostPort: ingressPort, listenAddress: "127.0.0.1" }],
    extraMounts: [{ hostPath: auditDir, containerPath: AUDIT_DIR }],
  };
  // On a busy machine a missed lease would restart these, and there is only one of each.
  const alone = { extraArgs: { "leader-elect": "false" } };
  return {
    kind: "Cluster",
    apiVersion: "kind.x-k8s.io/v1alpha4",
    containerdConfigPatches: [`[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "${REGISTRY_HOSTS_DIR}"`],
    kubeadmConfigPatches: [
      JSON.stringify({ kind: "ClusterConfiguration", apiServer, controllerManager: alone, scheduler: alone }),
    ],
    nodes: [controlPlane, ...Array.from({ length: workers }, () => ({ role: "worker" }))],
  };
}

// kind's own verdict comes first, and kubeadm's after hundreds of lines.
function excerpt(output: string): string {
  const stackFrame = /^(\t\S+:\d+|(k8s\.io|github\.com)\/\S+|(main|runtime)\.\w+)$/;
  const lines = output
    .trim()
    .split("\n")
    .filter((line) => !stackFrame.test(line));
  return (lines.length > 40 ? [...lines.slice(0, 15), "...", ...lines.slice(-25)] : lines).join("\n");
}
