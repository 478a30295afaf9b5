import {
  type Condition,
  conditionOf,
  events,
  type Fixtures,
  type PipelineRun,
  pipelineRuns,
  type Step,
  type TaskRun,
  type TaskSpec,
  taskRuns,
} from "func-conformance";

type RunSpec = PipelineRun["spec"];

/** A step that writes the JSON of a JavaScript expression to the result `answer`. The image is only known to have Node. */
export function evaluating({ environment }: Fixtures, expression: string): TaskSpec {
  const code = `const fs = require("fs"); fs.writeFileSync("$(results.answer.path)", JSON.stringify(${expression}))`;
  return {
    results: [{ name: "answer" }],
    steps: [{ name: "main", image: environment.images.node, command: ["node", "-e", code] }],
  };
}

export function shellStep({ environment }: Fixtures, name: string, script: string): Step {
  return { name, image: environment.images.node, script };
}

export function endless({ environment }: Fixtures): TaskSpec {
  const command = ["node", "-e", 'setInterval(() => {}, 1000); process.on("SIGTERM", () => process.exit(1))'];
  return { steps: [{ name: "main", image: environment.images.node, command }] };
}

/** Starts a pipeline of one task, whose TaskRun is `NAME-main`. The task gets all of the run's workspaces. */
export function startRun(
  { cluster }: Fixtures,
  name: string,
  task: TaskSpec,
  spec: RunSpec = {},
): Promise<PipelineRun> {
  const workspaces = spec.workspaces?.map((binding) => ({ name: binding.name }));
  const tasks = [
    {
      name: "main",
      taskSpec: { ...task, workspaces },
      workspaces: workspaces?.map(({ name }) => ({ name, workspace: name })),
    },
  ];
  return cluster.create(pipelineRuns, { metadata: { name }, spec: { ...spec, pipelineSpec: { workspaces, tasks } } });
}

export function outcomeOf(run: PipelineRun | TaskRun): Condition | undefined {
  return conditionOf(run, "Succeeded");
}

export function ended({ cluster }: Fixtures, name: string): Promise<PipelineRun> {
  return cluster.until(pipelineRuns, name, "end", (run) => run.status?.completionTime);
}

export function taskEnded({ cluster }: Fixtures, name: string): Promise<TaskRun> {
  return cluster.until(taskRuns, name, "end", (run) => run.status?.completionTime);
}

export function taskRunning({ cluster }: Fixtures, name: string): Promise<TaskRun> {
  return cluster.until(taskRuns, name, "run its step", (run) => run.status?.steps?.[0]?.running);
}

/** Waits for the task of `evaluating` to succeed, and returns its answer. */
export async function answerOf({ cluster }: Fixtures, run: string): Promise<unknown> {
  const { status } = await cluster.until(
    taskRuns,
    `${run}-main`,
    "succeed",
    (task) => outcomeOf(task)?.status === "True",
    {
      hopeless: (task) => (outcomeOf(task)?.status === "False" ? "it failed" : undefined),
      // A real kubelet backs off between attempts to mount.
      silenceSeconds: 40,
    },
  );
  return JSON.parse(status?.results?.[0]?.value ?? "null");
}

export async function failedMount({ cluster }: Fixtures, pod: string, cause: string): Promise<void> {
  await cluster.untilList(events, `a FailedMount Event of Pod ${pod} that says: ${cause}`, (all) =>
    all.some(
      (event) => event.involvedObject.name === pod && event.reason === "FailedMount" && event.message?.includes(cause),
    ),
  );
}
