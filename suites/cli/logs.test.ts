import { deployPlain, nodeFunction, rawDeployer, suite } from "func-conformance";
import { needsOf } from "../shared/deployers.ts";
import { during, REFUSED, refused } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:logs"] });

const LOGS_BODIES = `process.on("SIGTERM", () => process.exit());
require("node:http").createServer(async (request, response) => {
  console.log(await require("node:stream/consumers").text(request));
  response.end();
}).listen(process.env.PORT);`;
const LOGS_AT_START = `console.log("has started");
require("node:http").createServer((request, response) => response.end()).listen(8080);`;

scenario(
  "cli-logs",
  {
    title: "logs prints what the function has written and goes on writing, and nothing of its neighbours",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_logs.md",
    covers: ["func logs", "logs --name", "logs --namespace", "FUNC_NAME"],
  },
  async (fixtures) => {
    const { check, cli, cluster, registry, workloads, timeline, namespace } = fixtures;
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const config = { WorkingDir: "/app", Entrypoint: ["node", "server.js"] };
    const project = await registry.project();
    const { pinned } = await project.pushImage("hello", { files: { "app/server.js": LOGS_BODIES }, config });
    const places = { hello: "hello", neighbour: "neighbour", elsewhere: { namespace: other, name: "hello" } };
    await Promise.all(Object.values(places).map((name) => workloads.deploy(pinned, { name })));
    const cwd = await cli.directory(nodeFunction({ funcYaml: { deploy: { namespace } } }));
    let round = 0;
    /** Has every function write a line, and returns the mark that those lines have. */
    const allWrite = async (): Promise<string> => {
      const mark = `line ${++round} of`;
      for (const [place, name] of Object.entries(places))
        await workloads.get(name).request({ method: "POST", body: `${mark} ${place}` });
      return mark;
    };
    const followed = async (args: string[], env = {}): Promise<string[]> => {
      const earlier = await allWrite();
      // After v1.23, func follows only when it is told to.
      const started = await cli.start(["logs", ...args], { cwd, env: { FUNC_FOLLOW: "true", ...env } });
      const shows = (mark: string, what: string): Promise<void> =>
        during(
          started,
          timeline.waitFor(what, () => started.prints(mark)),
        );
      await shows(earlier, "a line from before the command");
      await shows(await allWrite(), "a line from after its start");
      started.kill("SIGINT");
      const { stdout } = await started.finished;
      return Object.keys(places).filter((place) => stdout.includes(` of ${place}`));
    };

    await check.equal("the directory", ["hello"], () => followed([]));
    await check.equal("FUNC_NAME", ["neighbour"], () => followed([], { FUNC_NAME: "neighbour" }));
    await check.equal("--name and --namespace", ["elsewhere"], () =>
      followed(["--name", "hello", "--namespace", other], { FUNC_NAME: "neighbour" }),
    );
    for (const mistake of ["--name=never-deployed", "--since=yesterday"])
      await check.equal(mistake, REFUSED, async () => refused(await cli.run(["logs", mistake], { cwd })));
    // Upstream once followed Knative's Pods whatever the deployer, and so printed nothing for ever.
    await check(
      "a function of the raw deployer is followed or refused",
      { needs: needsOf("cli", rawDeployer) },
      async () => {
        const { image } = await project.pushImage("raw", { config: { Entrypoint: ["node", "-e", LOGS_AT_START] } });
        await deployPlain(fixtures, rawDeployer, image, "raw");
        const started = await cli.start(["logs", "--name", "raw"], { env: { FUNC_FOLLOW: "true" } });
        const ended = await Promise.race([started.prints("has started"), started.finished]);
        if (ended && !ended.output.includes("has started")) refused(ended);
      },
    );
  },
);
