import { expect, pathOf, pipelineRuns, pipelines, pods, taskRuns, tasks } from "func-conformance";
import { ended, endless, outcomeOf, shellStep, startRun, taskEnded, taskRunning } from "./pipelines.ts";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite(
  "tektoncd/pipeline v1.6.0, docs/pipelineruns.md and docs/taskruns.md, and what it was seen to do",
);

scenario(
  "tekton-params-and-results",
  { title: "Params reach a referenced task, and its result reaches the next with its trailing newline", level: "must" },
  async (fixtures) => {
    const { cluster } = fixtures;
    const greet = shellStep(fixtures, "main", 'echo "$(params.greeting) $1+$2" > "$(results.line.path)"');
    await cluster.create(tasks, {
      metadata: { name: "greet" },
      spec: {
        params: [
          { name: "greeting", default: "hello" },
          { name: "names", type: "array" },
        ],
        results: [{ name: "line" }],
        steps: [{ ...greet, args: ["$(params.names[*])"] }],
      },
    });
    const quote = shellStep(fixtures, "main", 'printf "<%s>" "$LINE" > "$(results.quoted.path)"');
    await cluster.create(pipelines, {
      metadata: { name: "greetings" },
      spec: {
        params: [{ name: "names", type: "array" }],
        results: [{ name: "quoted", value: "$(tasks.quote.results.quoted)" }],
        tasks: [
          {
            name: "quote",
            params: [{ name: "line", value: "$(tasks.greet.results.line)" }],
            taskSpec: {
              params: [{ name: "line" }],
              results: [{ name: "quoted" }],
              steps: [{ ...quote, env: [{ name: "LINE", value: "$(params.line)" }] }],
            },
          },
          { name: "greet", taskRef: { name: "greet" }, params: [{ name: "names", value: ["$(params.names[*])"] }] },
        ],
      },
    });

    await cluster.create(pipelineRuns, {
      metadata: { name: "run", labels: { team: "blue" } },
      spec: { pipelineRef: { name: "greetings" }, params: [{ name: "names", value: ["a b", "c"] }] },
    });

    const run = await ended(fixtures, "run");
    expect(outcomeOf(run)).toMatchObject({ status: "True", reason: "Succeeded" });
    expect(run.status?.results).toEqual([{ name: "quoted", value: "<hello a b+c\n>" }]);
    expect(run.status?.childReferences?.map(({ name }) => name).sort()).toEqual(["run-greet", "run-quote"]);
    const labels = { team: "blue", "tekton.dev/pipeline": "greetings", "tekton.dev/pipelineRun": "run" };
    expect((await cluster.get(pods, "run-greet-pod")).metadata.labels).toMatchObject(labels);
  },
);

scenario(
  "tekton-failed-step",
  {
    title: "A failed step stops the run, whose message gives only counts, but its results and output are kept",
    level: "must",
  },
  async (fixtures) => {
    const { cluster } = fixtures;
    const script = 'echo the cause >&2\nprintf noted > "$(results.error.path)"\nexit 3';
    const steps = [shellStep(fixtures, "fail", script), shellStep(fixtures, "after", "true")];
    const later = { name: "later", runAfter: ["build"], taskSpec: { steps: steps.slice(1) } };
    const pipelineSpec = { tasks: [{ name: "build", taskSpec: { steps, results: [{ name: "error" }] } }, later] };
    await cluster.create(pipelineRuns, { metadata: { name: "run" }, spec: { pipelineSpec } });

    expect(outcomeOf(await ended(fixtures, "run"))).toMatchObject({
      status: "False",
      reason: "Failed",
      message: "Tasks Completed: 1 (Failed: 1, Cancelled 0), Skipped: 1",
    });
    const task = await cluster.get(taskRuns, "run-build");
    expect(outcomeOf(task)?.message).toContain('"step-fail" exited with code 3');
    expect(task.status?.steps?.map((step) => step.terminationReason)).toEqual(["Error", "Skipped"]);
    expect(task.status?.results).toMatchObject([{ name: "error", value: "noted" }]);
    const path = pathOf(pods, cluster.ref(task.status?.podName ?? ""), "log");
    expect(await cluster.kube.requestText({ path, query: { container: "step-fail" } })).toContain("the cause\n");
  },
);

scenario(
  "tekton-cancel",
  { title: "Cancelling a run deletes its Pod, and the logs with it", level: "must" },
  async (fixtures) => {
    await startRun(fixtures, "run", endless(fixtures));
    await taskRunning(fixtures, "run-main");

    await fixtures.cluster.patch(pipelineRuns, "run", { spec: { status: "Cancelled" } });

    expect(outcomeOf(await ended(fixtures, "run"))).toMatchObject({ status: "False", reason: "Cancelled" });
    expect(outcomeOf(await taskEnded(fixtures, "run-main"))?.reason).toBe("TaskRunCancelled");
    await fixtures.cluster.gone(pods, "run-main-pod");
  },
);

scenario(
  "tekton-timeout",
  { title: "A run that outlasts its timeout fails, and its Pod is deleted", level: "must" },
  async (fixtures) => {
    const { cluster, environment } = fixtures;
    await startRun(fixtures, "run", endless(fixtures), { timeouts: { pipeline: `${4 * environment.patience}s` } });

    expect(outcomeOf(await ended(fixtures, "run"))).toMatchObject({ status: "False", reason: "PipelineRunTimeout" });
    expect((await taskEnded(fixtures, "run-main")).status?.podName).toBe("run-main-pod");
    await cluster.gone(pods, "run-main-pod");
  },
);

scenario(
  "tekton-delete-running",
  { title: "Deleting a run removes its TaskRun and its running Pod", level: "must" },
  async (fixtures) => {
    await startRun(fixtures, "run", endless(fixtures));
    await taskRunning(fixtures, "run-main");

    await fixtures.cluster.delete(pipelineRuns, "run");

    await fixtures.cluster.gone(taskRuns, "run-main");
    await fixtures.cluster.gone(pods, "run-main-pod");
  },
);

scenario(
  "tekton-step-image-missing",
  { title: "A step whose image cannot be pulled fails its task and names the image", level: "must" },
  async (fixtures) => {
    const image = `${(await fixtures.registry.project()).prefix}/absent:1`;
    await startRun(fixtures, "run", { steps: [{ name: "main", image, script: "true" }] });

    expect(outcomeOf(await taskEnded(fixtures, "run-main"))).toMatchObject({
      reason: "TaskRunImagePullFailed",
      message: expect.stringContaining(image),
    });
  },
);

scenario(
  "tekton-pipeline-missing",
  { title: "A run whose Pipeline is missing fails at once and for good", level: "must" },
  async (fixtures) => {
    const { cluster } = fixtures;
    const spec = { pipelineRef: { name: "late" } };
    await cluster.create(pipelineRuns, { metadata: { name: "early" }, spec });
    const failure = { status: "False", reason: "CouldntGetPipeline" };
    expect(outcomeOf(await ended(fixtures, "early"))).toMatchObject(failure);

    const taskSpec = { steps: [shellStep(fixtures, "main", "true")] };
    await cluster.create(pipelines, { metadata: { name: "late" }, spec: { tasks: [{ name: "main", taskSpec }] } });
    await cluster.patch(pipelineRuns, "early", { metadata: { annotations: { touched: "yes" } } });
    // Once a later run has a task, the controller has had its chance with the earlier one.
    await cluster.create(pipelineRuns, { metadata: { name: "after" }, spec });
    await cluster.until(taskRuns, "after-main", "get a Pod", (task) => task.status?.podName);

    expect(outcomeOf(await cluster.get(pipelineRuns, "early"))).toMatchObject(failure);
    expect(await cluster.find(taskRuns, "early-main")).toBeUndefined();
  },
);

scenario(
  "tekton-param-missing",
  { title: "A run that lacks a required param is admitted, and then fails as ParameterMissing", level: "must" },
  async (fixtures) => {
    const taskSpec = { steps: [shellStep(fixtures, "main", "true")] };
    const pipelineSpec = { params: [{ name: "image" }], tasks: [{ name: "main", taskSpec }] };
    await fixtures.cluster.create(pipelineRuns, { metadata: { name: "run" }, spec: { pipelineSpec } });

    expect(outcomeOf(await ended(fixtures, "run"))).toMatchObject({
      status: "False",
      reason: "ParameterMissing",
      message: expect.stringContaining("[image]"),
    });
  },
);

scenario(
  "tekton-spec-frozen",
  {
    title: "A run gets its defaults on creation, and its spec cannot be edited even while it is pending",
    level: "must",
  },
  async (fixtures) => {
    const { cluster } = fixtures;
    const run = await startRun(fixtures, "run", endless(fixtures), { status: "PipelineRunPending" });
    expect(run.spec).toMatchObject({
      taskRunTemplate: { serviceAccountName: "default" },
      timeouts: { pipeline: "1h0m0s" },
    });
    await cluster.until(
      pipelineRuns,
      "run",
      "become pending",
      (now) => outcomeOf(now)?.reason === "PipelineRunPending",
    );

    const edit = cluster.patch(pipelineRuns, "run", { spec: { params: [{ name: "late", value: "yes" }] } });

    await expect(edit).rejects.toMatchObject({ status: 400, message: expect.stringContaining("only status updates") });
    expect(await cluster.list(taskRuns)).toEqual([]);
  },
);
