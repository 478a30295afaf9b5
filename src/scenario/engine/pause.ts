import { delimiter } from "node:path";
import { shellQuote } from "../../process/shell.ts";
import { indent } from "../../util/text.ts";
import { isKnownFailure } from "../../verdict/judge.ts";
import type { Attempt } from "../../verdict/results.ts";
import type { Session } from "./session.ts";

/** Holds a scenario that has failed, with all that it made, until the user goes on. The baseline's failures are no news. */
export async function pauseAtFailure(
  { run, daemon, namespace, dir }: Session,
  { attempt, credentials }: { attempt: Attempt; credentials: string[] },
): Promise<void> {
  const baseline = run.pause?.baseline;
  const isNew = attempt.status === "failed" && !isKnownFailure(attempt, credentials, baseline);
  const violations = attempt.invariants
    .filter(({ id }) => !baseline?.invariants.some((known) => known.id === id))
    .flatMap(({ id, violations }) => violations.map(({ failure }) => `${id}: ${failure.reason}`));
  const [reason] = isNew ? [attempt.reason] : violations;
  if (reason === undefined) return;

  const { kubeconfig, toolDirs } = run.environment;
  const commands = [
    `export KUBECONFIG=${shellQuote(kubeconfig)}`,
    ...(toolDirs.length > 0 ? [`export PATH=${shellQuote(toolDirs.join(delimiter))}${delimiter}"$PATH"`] : []),
    `export NAMESPACE=${namespace}`,
    'kubectl -n "$NAMESPACE" get functions,deployments,pods,secrets',
  ];
  const parts = [
    `Paused at the failure of ${attempt.id}:`,
    indent(reason),
    `Its objects are still there, and the files of its CLI are below ${dir}. In another shell:`,
    indent(commands.join("\n")),
  ];
  await daemon.call("pause", `${parts.join("\n\n")}\n`);
}
