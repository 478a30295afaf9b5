import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Pod } from "../../../kube/core.ts";
import { timestamp } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import type { Launch } from "../runtime/launch.ts";
import type { PodProgram, Sandbox } from "../runtime/sandbox.ts";
import { credentialFiles } from "./credentials.ts";
import { internalMounts, PLAN_ANNOTATION, type StepPlan } from "./task-pod.ts";

/** What a step leaves in its container's termination message. */
export interface StepReport {
  results?: { name: string; value: string }[];
  skipped?: boolean;
}

/** Does for a task's Pod what Tekton's entrypoint does: sets up credentials, runs the steps in turn, collects results. */
export function stepProgram(cluster: Cluster, pod: Pod): PodProgram | undefined {
  const plan = pod.metadata.annotations?.[PLAN_ANNOTATION];
  return plan === undefined ? undefined : (sandbox) => runSteps(cluster, sandbox, JSON.parse(plan));
}

async function runSteps({ kube }: Cluster, sandbox: Sandbox, plan: StepPlan): Promise<void> {
  // No step starts until all of them can.
  const steps = await Promise.all(
    sandbox.containers.map(async (container) => ({ container, recipe: await container.gather() })),
  );
  const credentials = await credentialFiles(kube, sandbox.pod);
  let failed = false;
  for (const [index, { container, recipe }] of steps.entries()) {
    if (failed) {
      const message = JSON.stringify({ skipped: true } satisfies StepReport);
      container.update({ state: { terminated: { exitCode: 1, reason: "Error", message, finishedAt: timestamp() } } });
      continue;
    }
    const { script, continueOnError } = plan.steps[index] ?? {};
    const terminated = await container.run(recipe, async (launch) => {
      for (const home of [launch.env.HOME ?? "", launch.paths.onMachine(internalMounts["tekton-creds-init-home"])]) {
        for (const [path, content] of credentials) await place(join(home, path), content);
      }
      if (script) await placeScript(script, launch);
    });
    const message = terminated.message ?? JSON.stringify(await readResults(sandbox, plan.results));
    const exitCode = continueOnError ? 0 : terminated.exitCode;
    failed = exitCode !== 0;
    container.update({ state: { terminated: { ...terminated, exitCode, message } } });
  }
}

async function placeScript(script: string, launch: Launch): Promise<void> {
  const whole = script.trimStart().startsWith("#!") ? script.trimStart() : `#!/bin/sh\nset -e\n${script}`;
  const [shebang = "", ...body] = whole.split("\n");
  // The interpreter is looked up like any command, as the machine may keep it somewhere else.
  const words = shebang.slice(2).trim().split(/\s+/);
  const interpreter = basename(words[0] ?? "") === "env" ? words.slice(1) : words;
  await place(launch.command[0] ?? "", `${shebang}\n${launch.paths.inScript(interpreter[0] ?? "", body.join("\n"))}`);
  launch.command.unshift(...interpreter);
}

async function place(file: string, content: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content, { mode: 0o600 });
}

async function readResults(sandbox: Sandbox, names: string[]): Promise<StepReport> {
  const results = [];
  for (const name of names) {
    const file = join(sandbox.volumes.get("tekton-internal-results") ?? "", name);
    const value = await readFile(file, "utf8").catch(() => undefined);
    if (value !== undefined) results.push({ name, value });
  }
  return { results };
}
