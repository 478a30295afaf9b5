import { setTimeout as delay } from "node:timers/promises";
import { type Fixtures, type PipelineRun, type ProxiedCall, pipelineRuns, suite } from "func-conformance";
import { buildsEnded } from "../shared/builds.ts";
import { expectSuccess, unmanaged } from "../shared/developer.ts";
import { REPEATABLE } from "./repeatable.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

/** The fault itself, and no wait: a Tekton that is busy, or is changing its leader, takes longer. */
const LATE_MS = 3_000;

/** Tekton does not start a pending run. A made-up name would leave the order of a list of runs to chance. */
function pending(run: PipelineRun): PipelineRun {
  const { generateName, name = `${generateName}${Date.now()}` } = run.metadata;
  return { ...run, metadata: { ...run.metadata, name }, spec: { ...run.spec, status: "PipelineRunPending" } };
}

async function startPending({ cluster, timeline }: Fixtures): Promise<void> {
  for (const { metadata, spec } of await cluster.list(pipelineRuns)) {
    if (spec.status !== "PipelineRunPending") continue;
    timeline.step("Tekton starts the PipelineRun");
    await cluster.patch(pipelineRuns, metadata.name, { spec: { status: null } });
  }
}

/** The time counts from the CLI's first look at its run, and one that ends by then has no build. So no race decides. */
async function deployLate(fixtures: Fixtures, args: string[], cwd: string): Promise<void> {
  const { cli, cluster } = fixtures;
  const proxy = await cluster.proxy();
  const creates = ({ verb, resource }: ProxiedCall): boolean => verb === "create" && resource === "pipelineruns";
  proxy.rewrite(creates, (run) => pending(run as PipelineRun));
  const { finished } = await cli.start(args, { cwd, access: proxy.access });
  const late = async (): Promise<"late"> => {
    const created = await proxy.sees(creates);
    await proxy.sees(
      ({ verb, resource, time }) => resource === "pipelineruns" && (verb === "watch" || time > created.time),
    );
    return delay(LATE_MS, "late");
  };
  if ((await Promise.race([finished, late()])) === "late") await startPending(fixtures);
  expectSuccess(await finished);
}

scenario(
  "remote-run-starts-late",
  {
    title: "A deploy follows its own build when Tekton takes a few seconds to start it",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "Tekton promises no time by which it starts a run, and a deploy that exits with 0 has deployed",
  },
  async (fixtures) => {
    const { check, cli, functions, namespace } = fixtures;
    const { project, repository, workload, source } = await functions.published();
    await cli.login(project);
    const deploy = [
      "deploy",
      "--remote",
      ...cli.gitFlags({ url: repository.url }),
      ...REPEATABLE,
      ...unmanaged(fixtures),
    ];
    const answer = async (): Promise<unknown> => {
      await deployLate(fixtures, deploy, await repository.checkout());
      return (await workload.invoke()).reply;
    };

    await check.equal("a first deploy serves", "v1", answer, { harm: "outage" });
    await startPending(fixtures);
    await buildsEnded(fixtures, namespace);
    await workload.ready();
    await repository.commit(source({ reply: "v2" }));
    await check.equal("a second deploy serves the new code", "v2", answer);
  },
);
