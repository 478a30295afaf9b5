import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Pod } from "../../../kube/core.ts";
import { timestamp } from "../../../kube/objects.ts";
import type { When } from "../../../kube/tekton.ts";
import type { Cluster } from "../controllers/cluster.ts";
import type { Launch, Recipe } from "../kubelet/launch.ts";
import type { PodProgram, Sandbox } from "../kubelet/sandbox.ts";
import { credentialFiles } from "./credentials.ts";
import { type internalMounts, PLAN_ANNOTATION, type StepPlan } from "./task-pod.ts";
import { referencesIn, substitute, type Variables } from "./variables.ts";

interface Result {
  name: string;
  value: string;
}

/** What a step leaves in its container's termination message. */
export interface StepReport {
  /** The task's, so far. */
  results?: Result[];
  stepResults?: Result[];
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
  const volume = (name: keyof typeof internalMounts): string => sandbox.volumes.get(name) ?? "";
  const credentials = await credentialFiles(kube, sandbox.pod, volume("tekton-creds-init-home"));
  const earlier: Variables = new Map();
  let failed = false;
  for (const [index, { container, recipe }] of steps.entries()) {
    const { script, continueOnError, when = [], results: ownResults = [] } = plan.steps[index] ?? {};
    if (failed || !substitute(when, earlier).every(holds)) {
      const message = JSON.stringify({ skipped: true } satisfies StepReport);
      const ending = failed ? { exitCode: 1, reason: "Error" } : { exitCode: 0, reason: "Completed" };
      const terminated = { ...ending, message, startedAt: timestamp(), finishedAt: timestamp() };
      container.update({ imageID: recipe.image.id, state: { terminated } });
      continue;
    }
    const resultsDir = join(volume("tekton-internal-steps"), container.spec.name, "results");
    await mkdir(resultsDir, { recursive: true });
    const terminated = await container.run(withResults(recipe, earlier), async (launch) => {
      for (const home of [launch.env.HOME ?? "", volume("tekton-creds-init-home")]) {
        for (const [path, content] of credentials) await place(join(home, path), content);
      }
      if (script) await placeScript(script, launch);
    });

    const stepResults = await readResults(resultsDir, ownResults);
    const stepName = container.spec.name.replace(/^step-/, "");
    for (const { name, value } of stepResults) earlier.set(`steps.${stepName}.results.${name}`, value);
    const results = await taskResults(volume("tekton-internal-results"), plan, earlier);
    const message = terminated.message ?? JSON.stringify({ results, stepResults } satisfies StepReport);
    const exitCode = continueOnError ? 0 : terminated.exitCode;
    failed = exitCode !== 0;
    container.update({ state: { terminated: { ...terminated, exitCode, message } } });
  }
}

function holds({ input = "", operator, values = [] }: When): boolean {
  return values.includes(input) === (operator === "in");
}

/** Puts the results of earlier steps into the command, the arguments and the variables. */
function withResults({ container, image, variables }: Recipe, earlier: Variables): Recipe {
  return { image, container: substitute(container, earlier), variables: new Map(substitute([...variables], earlier)) };
}

async function placeScript(script: string, launch: Launch): Promise<void> {
  const whole = script.trimStart().startsWith("#!") ? script.trimStart() : `#!/bin/sh\nset -e\n${script}`;
  const [shebang = "", ...body] = whole.split("\n");
  // The interpreter is looked up like any command: in the image, and then wherever the machine keeps it.
  const words = shebang.slice(2).trim().split(/\s+/);
  const [program = "", ...flags] = basename(words[0] ?? "") === "env" ? words.slice(1) : words;
  await place(launch.command[0] ?? "", `${shebang}\n${launch.paths.inScript(program, body.join("\n"))}`);
  launch.command.unshift(program, ...flags);
}

async function place(file: string, content: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content, { mode: 0o600 });
}

async function taskResults(dir: string, { results }: StepPlan, earlier: Variables): Promise<Result[]> {
  const written = await readResults(
    dir,
    results.map(({ name }) => name),
  );
  const passedOn = results.flatMap(({ name, value }) =>
    value && referencesIn(value).every((used) => earlier.has(used))
      ? [{ name, value: substitute(value, earlier) }]
      : [],
  );
  return [...written, ...passedOn];
}

async function readResults(dir: string, names: string[]): Promise<Result[]> {
  const results = [];
  for (const name of names) {
    const value = await readFile(join(dir, name), "utf8").catch(() => undefined);
    if (value !== undefined) results.push({ name, value });
  }
  return results;
}
