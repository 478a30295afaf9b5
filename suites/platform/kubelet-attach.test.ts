import { createHash, randomBytes } from "node:crypto";
import { expect, type Fixtures, pods } from "func-conformance";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite("kubernetes.io/docs, the Pod API's stdin and stdinOnce, and kubectl attach");

const OVER_SPDY = { KUBECTL_REMOTE_COMMAND_WEBSOCKETS: "false" };
const ATTACH = ["attach", "--stdin", "--quiet", "reader"];

async function startReader({ cluster, environment }: Fixtures, code: string, stdinOnce: boolean): Promise<void> {
  const command = ["node", "-e", code];
  const containers = [{ name: "main", image: environment.images.node, command, stdin: true, stdinOnce }];
  await cluster.create(pods, { metadata: { name: "reader" }, spec: { restartPolicy: "Never", containers } });
  await cluster.until(pods, "reader", "become ready", (pod) => pod.status?.containerStatuses?.[0]?.ready);
}

async function exitCodeOfReader({ cluster }: Fixtures): Promise<number | undefined> {
  const pod = await cluster.until(pods, "reader", "end", (it) => it.status?.containerStatuses?.[0]?.state?.terminated);
  return pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode;
}

for (const [id, protocol, env] of [
  ["kubelet-attach-spdy", "SPDY, as func speaks it,", OVER_SPDY],
  ["kubelet-attach-websocket", "WebSocket", {}],
] as const) {
  scenario(
    id,
    { title: `An attach over ${protocol} carries 50 MB to stdin, closes it, and returns both outputs`, level: "must" },
    async (fixtures) => {
      const code = `const hash = require("crypto").createHash("sha256");
        process.stdin.on("data", (data) => hash.update(data)).on("end", () => {
          console.log(hash.digest("hex"));
          console.error("all read");
        });`;
      await startReader(fixtures, code, true);
      const input = randomBytes(50_000_000);

      // At this verbosity kubectl says so if it falls back from WebSocket to SPDY.
      const result = await fixtures.cluster.kubectl([...ATTACH, "-v=4"], { env, input });

      expect(result).toMatchObject({
        code: 0,
        stdout: `${createHash("sha256").update(input).digest("hex")}\n`,
        stderr: expect.stringContaining("all read\n"),
      });
      expect(result.stderr).not.toMatch(/RemoteCommand fallback/);
      expect(await exitCodeOfReader(fixtures)).toBe(0);
    },
  );
}

scenario(
  "kubelet-attach-early-exit",
  { title: "An attach ends when its container fails midway, and only the Pod has the exit code", level: "must" },
  async (fixtures) => {
    const code = 'process.stdin.once("data", () => process.stdout.write("not a tar\\n", () => process.exit(3)))';
    await startReader(fixtures, code, true);

    const result = await fixtures.cluster.kubectl(ATTACH, { env: OVER_SPDY, input: randomBytes(5_000_000) });

    expect(result).toMatchObject({ code: 0, stdout: "not a tar\n" });
    expect(await exitCodeOfReader(fixtures)).toBe(3);
  },
);

scenario(
  "kubelet-attach-again",
  { title: "Without stdinOnce a container's stdin stays open for the next attach", level: "should" },
  async (fixtures) => {
    const code = `let text = "";
      process.stdin.on("data", (data) => (text += data) === "one two" && process.exit(7));`;
    await startReader(fixtures, code, false);

    for (const input of ["one ", "two"]) {
      expect(await fixtures.cluster.kubectl(ATTACH, { env: OVER_SPDY, input })).toMatchObject({ code: 0 });
    }

    expect(await exitCodeOfReader(fixtures)).toBe(7);
  },
);
