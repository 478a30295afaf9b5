// Functions that run on the developer's machine, without a container.
import { setTimeout as delay } from "node:timers/promises";
import { expect, type Fixtures, type SourceOptions, suite, writeFiles } from "func-conformance";
import { expectRefusalNaming, funcYamlText, localBuild, REFUSED, refused, type Started } from "../shared/developer.ts";
import { jsonOf } from "../shared/json.ts";
import { answerAt, environmentAt, freeAddress, invoked, serving, stopsCleanly } from "../shared/running.ts";
import { serve } from "./server.ts";

const scenario = suite("run", { operator: "none", judges: ["cli"], needs: ["cli:build"], minutes: 10 });

/** What func.yaml and a flag say wins over the shell's variables of the same names. */
const SHELL = { GREETING: "from the shell", TEST_SAVED: "from the shell", TEST_REPLACED: "from the shell" };

/** Starts `run`, and waits until it gives its address. */
async function running(fixtures: Fixtures, cwd: string, address: string, flags: string[] = []): Promise<Started> {
  const args = ["run", "--address", address, "--json", ...flags];
  return serving(await fixtures.cli.start(...localBuild(fixtures, args, cwd, SHELL)), address);
}

/** The directory of a function whose deployed version replies "deployed". */
async function alsoDeployed(fixtures: Fixtures, options: SourceOptions = {}): Promise<string> {
  const { cli, namespace, registry, runtime, workloads } = fixtures;
  await workloads.deploy((await registry.pushFunction({ reply: "deployed" })).pinned);
  const funcYaml = { deploy: { namespace }, ...options.funcYaml };
  return cli.directory(runtime.source({ reply: "local", ...options, funcYaml }));
}

scenario(
  "run-serves-locally",
  {
    title: "run serves a function with its variables until SIGINT, and invoke prefers it to the deployed one meanwhile",
    level: "must",
    upstreamTests: ["e2e.TestCore_Run", "e2e.TestCore_Invoke", "e2e.TestMatrix_Run"],
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_run.md and func_invoke.md; e2e/e2e_core_test.go: TestCore_Invoke",
    needs: ["env:direct-url"],
    covers: ["func run"],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const envs = [
      { name: "TEST_SAVED", value: "from func.yaml" },
      { name: "TEST_SHELL", value: "{{ env:GREETING }}" },
      { name: "TEST_REPLACED", value: "old" },
      { name: "TEST_DROPPED", value: "old" },
    ];
    const cwd = await alsoDeployed(fixtures, { funcYaml: { run: { envs } } });
    const before = await funcYamlText(cwd);
    await check("a taken port", async () => {
      const taken = await serve(fixtures, (_request, response) => response.end());
      const started = await cli.start(...localBuild(fixtures, ["run", "--address", taken, "--json"], cwd, SHELL));
      // One that takes the other server for its function would run for ever.
      void started.prints(`http://${taken}`).then(() => started.kill("SIGINT"));
      expectRefusalNaming(await started.finished, "a port that is taken", new URL(`http://${taken}`).port);
    });

    const address = await freeAddress(fixtures);
    const started = await running(fixtures, cwd, address, ["--env", "TEST_REPLACED=a=b", "--env", "TEST_DROPPED-"]);

    const env = await environmentAt(fixtures, address);
    await check.equal("a variable in func.yaml", "from func.yaml", () => env.TEST_SAVED);
    await check.equal("a variable from the shell", "from the shell", () => env.TEST_SHELL);
    await check.equal("--env NAME=VALUE", "a=b", () => env.TEST_REPLACED);
    await check.equal("--env NAME-", "unset", () => env.TEST_DROPPED ?? "unset");
    await check.equal("invoke", "local", () => invoked(fixtures, cwd));
    await check.equal("invoke --target remote", "deployed", () => invoked(fixtures, cwd, "--target", "remote"));

    await check("SIGINT", () => stopsCleanly(started, "SIGINT"));
    const after = { after: "SIGINT" };
    await check("--json", after, async () => {
      const printed = (await started.finished).stdout.split("\n").map(jsonOf);
      const { hostname: host, port, origin } = new URL(`http://${address}`);
      expect(printed).toContainEqual(expect.objectContaining({ address: origin, host, port }));
    });
    await check.equal("func.yaml is unchanged", before, () => funcYamlText(cwd), after);
    await check.equal("invoke afterwards", "deployed", () => invoked(fixtures, cwd), after);
    const invokeLocal = async (): Promise<string> => refused(await cli.run(["invoke", "--target", "local"], { cwd }));
    await check.equal("invoke --target local afterwards", REFUSED, invokeLocal, after);
  },
);

scenario(
  "run-leftovers",
  {
    title: "A run that failed or was killed does not keep invoke from the function that does run",
    level: "should",
    source:
      "func_invoke.md chooses a local function only while it runs. Fixed in part in knative/func after v1.23, pkg/functions/job.go",
    needs: ["env:direct-url"],
  },
  async (fixtures) => {
    const { check, cli, runtime } = fixtures;
    const cwd = await alsoDeployed(fixtures);
    // The one that stays is the last by name, so that no leftover hides behind it.
    const [first = "", second = "", last = ""] = (await Promise.all([1, 2, 3].map(() => freeAddress(fixtures)))).sort();

    const code = runtime.source({ reply: "local" })[runtime.handlerFile] ?? "";
    await writeFiles(cwd, { [runtime.handlerFile]: `${code}\nvar broken = neverDeclared\n` });
    const runBroken = async (): Promise<string> =>
      refused(await cli.run(...localBuild(fixtures, ["run", "--address", first], cwd)));
    await check.equal("a broken function fails the run", REFUSED, runBroken);
    await check.equal("invoke after a failed run", "deployed", () => invoked(fixtures, cwd));

    await writeFiles(cwd, { [runtime.handlerFile]: code });
    const doomed = [await running(fixtures, cwd, first), await running(fixtures, cwd, second)];
    for (const { kill } of doomed) kill("SIGKILL");
    await Promise.all(doomed.map(({ finished }) => finished));
    await check.equal("invoke after killed runs", "deployed", () => invoked(fixtures, cwd));

    const started = await running(fixtures, cwd, last);
    await check.equal("invoke beside killed runs", "local", () => invoked(fixtures, cwd));
    await check("SIGTERM", () => stopsCleanly(started, "SIGTERM"));
  },
);

scenario(
  "run-shutdown-hook",
  {
    title: "An interrupted run ends only after the function's shutdown hook has",
    level: "should",
    basis: "advice",
    source: "Whoever started run takes its end for the function's, and may then end the container or the job around it",
  },
  async (fixtures) => {
    const { cli, environment, runtime } = fixtures;
    let hook = "not finished";
    // The hook's request takes a while, as work would.
    const witness = await serve(fixtures, async (_request, response) => {
      await delay(Math.min(300 * environment.patience, 2000));
      hook = "finished";
      response.end();
    });
    const cwd = await cli.directory(runtime.source({ variant: "hooks", reply: `http://${witness}` }));
    const started = await running(fixtures, cwd, await freeAddress(fixtures));

    await stopsCleanly(started, "SIGINT");

    expect(hook, "the shutdown hook, when run ended").toBe("finished");
  },
);

scenario(
  "run-own-dependencies",
  {
    title: "run serves a function with its own dependencies",
    level: "must",
    eachRuntime: true,
    upstreamTests: ["e2e.TestMatrix_Run"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_run.md; e2e/e2e_matrix_test.go: TestMatrix_Run",
  },
  async (fixtures) => {
    const { cli, runtime, signal } = fixtures;
    const address = await freeAddress(fixtures);

    const started = await running(fixtures, await cli.directory(runtime.source({ variant: "dependency" })), address);

    expect(await answerAt(address, signal).catch(String), "what the dependency returned").toBe("1st");
    await stopsCleanly(started, "SIGINT");
  },
);
