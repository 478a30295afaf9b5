import { conditionOf, expect, type Fixtures, type Pod, pods } from "func-conformance";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite("kubernetes.io/docs, Pod Lifecycle: container probes, and termination of Pods");

// Serves, and 404 for /absent. After SIGINT it exits with 12, and after SIGTERM with 15, once DELAY milliseconds have passed.
const SERVER = `for (const [signal, code] of [["SIGINT", 12], ["SIGTERM", 15]])
  process.on(signal, () => setTimeout(() => process.exit(code), Number(process.env.DELAY)));
require("http").createServer(({ url }, response) => response.writeHead(url === "/absent" ? 404 : 200).end()).listen(8080);`;
const KILLED = 137;

interface Setting {
  StopSignal?: string;
  delaySeconds?: number;
  graceSeconds?: number;
  container?: Partial<Pod["spec"]["containers"][number]>;
}

const probe = (path: string, failureThreshold: number): object => ({
  httpGet: { path, port: 8080 },
  periodSeconds: 1,
  failureThreshold,
});

/** Has a probe end the server once it listens, and returns its exit code. */
async function stopped({ cluster, registry }: Fixtures, name: string, setting: Setting): Promise<number | undefined> {
  const { StopSignal, delaySeconds = 0, graceSeconds = 30, container } = setting;
  const config = { Entrypoint: ["node", "-e", SERVER], Env: [`DELAY=${delaySeconds * 1000}`], StopSignal };
  const { image } = await (await registry.project()).pushImage(name, { config });
  const probes = { startupProbe: probe("/", 60), livenessProbe: probe("/absent", 1) };
  const containers = [{ name: "main", image, ...probes, ...container }];
  const spec = { restartPolicy: "Never", terminationGracePeriodSeconds: graceSeconds, containers };
  await cluster.create(pods, { metadata: { name }, spec });
  const pod = await cluster.until(pods, name, "be stopped", ({ status }) => status?.phase === "Failed");
  return pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode;
}

scenario(
  "kubelet-stops-containers",
  {
    title: "A container that fails a probe gets its image's stop signal, and its grace period to act on it",
    level: "must",
  },
  async (fixtures) => {
    const { check, cluster } = fixtures;
    const exits = (name: string, code: number, setting: Setting): Promise<boolean> =>
      check.equal(name, code, () => stopped(fixtures, name.replaceAll(" ", "-"), setting));

    await Promise.all([
      exits("another signal", 12, { StopSignal: "SIGINT" }),
      exits("a signal that kills", KILLED, { StopSignal: "SIGKILL" }),
      exits("within the grace period", 15, { delaySeconds: 3 }),
      exits("beyond the grace period", KILLED, { delaySeconds: 600, graceSeconds: 1 }),
      check("a failed startup probe", async () => {
        const container = { startupProbe: probe("/absent", 3), livenessProbe: probe("/", 3) };
        await stopped(fixtures, "unstarted", { container, graceSeconds: 1 });
        const versions = cluster.history(pods).filter(({ object }) => object.metadata.name === "unstarted");
        expect(versions.map(({ object }) => conditionOf(object, "Ready")?.status)).not.toContain("True");
      }),
    ]);
  },
);
