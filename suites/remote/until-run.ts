import { type Fixtures, FUNCTION_NAME_LABEL, type PipelineRun, pipelineRuns } from "func-conformance";
import { during } from "../shared/developer.ts";

/** Runs a remote deploy only until its PipelineRun exists, and looks at that before it is removed. */
export async function untilRun<T>(
  { cli, cluster }: Fixtures,
  {
    name = "hello",
    args = [],
    ...options
  }: { name?: string; args?: string[]; cwd: string; env?: Record<string, string> },
  look: (run: PipelineRun) => T | Promise<T>,
): Promise<T> {
  const started = await cli.start(["deploy", "--remote", ...args], options);
  const selection = { labelSelector: `${FUNCTION_NAME_LABEL}=${name}` };
  const runs = cluster.untilList(pipelineRuns, "a PipelineRun", (found) => found.length > 0, selection);
  const [run] = (await during(started, runs)) as [PipelineRun];
  const seen = await look(run);
  started.kill("SIGKILL");
  await started.finished;
  await cluster.delete(pipelineRuns, run.metadata.name);
  await cluster.gone(pipelineRuns, run.metadata.name);
  return seen;
}
