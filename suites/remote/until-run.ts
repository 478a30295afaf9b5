import type { Fixtures, PipelineRun } from "func-conformance";
import { endedEarly } from "../shared/developer.ts";

/**
 * Runs a remote deploy only until it asks for its PipelineRun, and looks at that before it is refused. So no build
 * races with the scenario's end, and the CLI ends by itself, and writes its coverage.
 */
export async function untilRun<T>(
  { cli, cluster }: Fixtures,
  { args = [], ...options }: { args?: string[]; cwd: string; env?: Record<string, string> },
  look: (run: PipelineRun) => T | Promise<T>,
): Promise<T> {
  const proxy = await cluster.proxy();
  let seen: Promise<T> | undefined;
  proxy.inject({
    when: ({ verb, resource }) => verb === "create" && resource === "pipelineruns",
    status: 422,
    before: (run) => {
      seen ??= Promise.resolve(run as PipelineRun).then(look);
      return seen.catch(() => {});
    },
  });
  const result = await cli.run(["deploy", "--remote", ...args], { ...options, access: proxy.access });
  if (seen) return seen;
  throw endedEarly("deploy", result, `func exited with ${result.code} before it asked for a PipelineRun`);
}
