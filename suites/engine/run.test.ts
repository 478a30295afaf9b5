// Functions that run in a container on the developer's engine.
import { setTimeout as delay } from "node:timers/promises";
import { expect, type Fixtures, suite } from "func-conformance";
import { refusal, type Started } from "../shared/developer.ts";
import { answerAt, environmentAt, freeAddress, invoked, serving, stopsCleanly } from "../shared/running.ts";
import { builders, defaults, localFunction, onEngine } from "./builds.ts";

const scenario = suite("engine", { ...defaults, basis: "documented" });

interface Running {
  started: Started;
  address: string;
}

async function run(fixtures: Fixtures, cwd: string, builder: string, ...flags: string[]): Promise<Running> {
  const address = await freeAddress(fixtures);
  const args = ["run", "--builder", builder, "--address", address, "--json", ...flags];
  return { address, started: await serving(await fixtures.cli.start(...onEngine(fixtures, args, { cwd })), address) };
}

/** The engine takes connections before the function does, and nothing announces when that changes. */
function firstAnswer({ timeline }: Fixtures, address: string): Promise<string> {
  return timeline.waitFor("an answer of the function", async (signal) => {
    for (;;) {
      const answer = await answerAt(address, signal).catch(() => undefined);
      if (answer !== undefined) return answer;
      await delay(100, undefined, { signal });
    }
  });
}

for (const [builder] of builders) {
  scenario(
    `engine-run-${builder}`,
    {
      title: `run serves what ${builder} built with its variables, and SIGINT removes the container`,
      level: "must",
      upstreamTests: ["e2e.TestMatrix_Run", "docker.TestInt_Run"],
      source: "knative/func v1.22.2, docs/reference/func_run.md; pkg/docker/runner_int_test.go: TestInt_Run",
    },
    async (fixtures) => {
      const { check, engine } = fixtures;
      const funcYaml = { run: { envs: [{ name: "TEST_SAVED", value: "from func.yaml" }] } };
      const { project, cwd } = await localFunction(fixtures, { reply: "local", funcYaml });

      const { started, address } = await run(fixtures, cwd, builder, "--env", "TEST_FLAG=a=b");

      await firstAnswer(fixtures, address);
      const wanted = { TEST_SAVED: "from func.yaml", TEST_FLAG: "a=b" };
      await check.equal("its variables", wanted, () => environmentAt(fixtures, address));
      await check.equal("invoke", "local", () => invoked(fixtures, cwd));
      const containers = async (): Promise<number> => (await engine.containers(project)).length;
      await check.equal("containers while it runs", 1, containers);
      await check("SIGINT", () => stopsCleanly(started, "SIGINT"));
      await check.equal("containers afterwards", 0, containers, { after: "SIGINT", harm: "cosmetic" });
    },
  );
}

scenario(
  "engine-run-dependencies",
  {
    title: "A function that pack built runs on the engine with its own dependencies",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestMatrix_Python_UserDepsRun"],
    harm: "outage",
    source: "knative/func v1.22.2, e2e/e2e_matrix_test.go: TestMatrix_Python_UserDepsRun",
  },
  async (fixtures) => {
    const { cwd } = await localFunction(fixtures, { variant: "dependency" });

    const { started, address } = await run(fixtures, cwd, "pack");

    expect(await firstAnswer(fixtures, address), "what the dependency returned").toBe("1st");
    await stopsCleanly(started, "SIGINT");
  },
);

scenario(
  "engine-run-never-starts",
  {
    title: "run gives no address for a function that fails before it listens",
    level: "should",
    runtimes: ["node"],
    basis: "expected",
    source: "knative/func v1.22.2, pkg/docker/runner.go waits for the function; a script calls the address at once",
  },
  async (fixtures) => {
    // It takes its time, so that the engine is sure to listen first.
    const failing = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);\nprocess.exit(1);";
    const { cwd } = await localFunction(fixtures, {}, { "index.js": failing });
    const address = await freeAddress(fixtures);
    const args = ["run", "--builder", "pack", "--address", address, "--json"];

    const result = await fixtures.cli.run(...onEngine(fixtures, args, { cwd }));

    await fixtures.check("it fails", () => refusal(result, "a function that exits"));
    await fixtures.check.equal("the address", "not given", () =>
      result.stdout.includes(address) ? "given" : "not given",
    );
  },
);
