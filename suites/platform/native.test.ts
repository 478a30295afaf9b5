import { readFile } from "node:fs/promises";
import { expect, type Fixtures, type Pod, pods } from "func-conformance";
import { platformSuite } from "./platform.ts";
import { ask, createService } from "./services.ts";

const scenario = platformSuite("opencontainers/runtime-spec, config.md, and knative/func, pkg/oci/go_builder.go");

/** A native program that fits where containers run: this machine's sh on embedded, and else the base image's. */
async function shell({ environment }: Fixtures): Promise<{ content: Buffer; executable: true } | { symlink: string }> {
  return environment.has("env:any-image")
    ? { symlink: "/bin/sh" }
    : { content: await readFile("/bin/sh"), executable: true };
}

async function runToEnd({ cluster }: Fixtures, container: Pod["spec"]["containers"][number]): Promise<string> {
  await cluster.create(pods, { metadata: { name: "main" }, spec: { restartPolicy: "Never", containers: [container] } });
  const ended = (pod: Pod): unknown => pod.status?.containerStatuses?.[0]?.state?.terminated;
  await cluster.until(pods, "main", "end", ended);
  return (await cluster.kubectl(["logs", "main"])).stdout;
}

scenario(
  "native-called-by-name",
  {
    title: "A native program is found on a PATH of /, and runs under the name of the link to it",
    level: "must",
    needs: ["env:builders"],
  },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const files = { tool: await shell(fixtures), scaffold: { symlink: "tool" } };
    const { image } = await project.pushImage("tool", { files, config: { Env: ["PATH=/"] } });

    const log = await runToEnd(fixtures, { name: "main", image, command: ["scaffold", "-c", 'echo "$0"'] });

    expect(log).toMatch(/(^|\/)scaffold\n$/);
  },
);

scenario(
  "native-other-cpu",
  { title: "A program for another CPU does not start, and the cause is given", level: "must", needs: ["env:builders"] },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    // The header of a program for Itanium, which no emulator is registered for.
    const content = Buffer.from("7f454c4602010100000000000000000002003200".padEnd(128, "0"), "hex");
    const { image } = await project.pushImage("tool", { files: { "func/f": { content, executable: true } } });

    expect(await runToEnd(fixtures, { name: "main", image, command: ["/func/f"] })).toContain("exec format error");
  },
);

const SERVER = `const [, host, port] = /^\\[?(.*?)\\]?:(\\d+)$/.exec(process.env.LISTEN_ADDRESS);
require("http").createServer((_, response) => response.end(JSON.stringify({ version: process.argv[2], env: { host } })))
  .listen(port, host);
process.on("SIGTERM", () => process.exit(0));
`;

scenario(
  "native-servers",
  {
    title: "Several native servers that listen on the same LISTEN_ADDRESS are each probed and called",
    level: "must",
    needs: ["env:builders"],
  },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const files = { "func/f": await shell(fixtures), "func/server.js": SERVER };
    const serve = async (name: string): ReturnType<typeof ask> => {
      // Without NODE_OPTIONS, embedded can no more reach into Node than into a Go program.
      const Entrypoint = ["/func/f", "-c", `unset NODE_OPTIONS; exec node /func/server.js ${name}`];
      const config = { Entrypoint, Env: ["LISTEN_ADDRESS=[::]:8080"] };
      const { image } = await project.pushImage(name, { files, config });
      await createService(fixtures, name, image, {
        container: { readinessProbe: { httpGet: { path: "/", port: 8080 } } },
      });
      await fixtures.workloads.get(name).ready();
      return ask(fixtures, name);
    };

    const env = { host: fixtures.environment.has("env:any-image") ? "::" : "127.0.0.1" };
    expect(await Promise.all(["one", "two"].map(serve))).toEqual([
      { version: "one", env },
      { version: "two", env },
    ]);
  },
);
