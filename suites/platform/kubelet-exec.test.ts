import { expect, pods } from "func-conformance";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite("kubernetes.io/docs, kubectl exec");

scenario(
  "kubelet-exec",
  {
    title: "An exec has its container's variables, carries input and both outputs, and has an exit code",
    level: "must",
  },
  async ({ cluster, environment }) => {
    const command = ["node", "-e", 'process.on("SIGTERM", () => process.exit()); setInterval(() => {}, 1e6)'];
    const env = [{ name: "COLOUR", value: "green" }];
    const containers = [{ name: "main", image: environment.images.node, command, env }];
    await cluster.create(pods, { metadata: { name: "idle" }, spec: { containers } });
    await cluster.until(pods, "idle", "become ready", (pod) => pod.status?.containerStatuses?.[0]?.ready);
    const script = 'cat; echo "$COLOUR" >&2; exit 3';

    const result = await cluster.kubectl(["exec", "--stdin", "idle", "--", "sh", "-c", script], { input: "ping" });

    expect(result).toMatchObject({ code: 3, stdout: "ping", stderr: expect.stringContaining("green\n") });
    expect((await cluster.get(pods, "idle")).status?.containerStatuses?.[0]).toMatchObject({ restartCount: 0 });
  },
);
