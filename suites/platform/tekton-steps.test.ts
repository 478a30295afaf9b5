import { expect, pathOf, pipelineRuns, pods, type Step, stepActions } from "func-conformance";
import { answerOf, ended, evaluating, outcomeOf, shellStep, startRun, taskEnded } from "./pipelines.ts";
import { platformSuite } from "./platform.ts";

const scenario = platformSuite("tektoncd/pipeline v1.6.0, docs/tasks.md and docs/stepactions.md");

scenario(
  "tekton-step-when",
  { title: "A step whose when does not hold exits with 0, so the first failed step is the real cause", level: "must" },
  async (fixtures) => {
    const { cluster } = fixtures;
    const guarded = (name: string, operator: string): Step => ({
      ...shellStep(fixtures, name, `echo "from ${name}"; exit 4`),
      when: [{ input: "$(params.url)", operator, values: [""] }],
    });
    const steps = [guarded("skipped", "notin"), guarded("taken", "in"), shellStep(fixtures, "after", "true")];

    await startRun(fixtures, "run", { params: [{ name: "url", default: "" }], steps });

    const run = await ended(fixtures, "run");
    expect(outcomeOf(run)).toMatchObject({ status: "False", reason: "Failed" });
    const { status } = await taskEnded(fixtures, run.status?.childReferences?.[0]?.name ?? "");
    expect(status?.steps).toMatchObject([
      { terminated: { exitCode: 0 }, terminationReason: "Skipped" },
      { terminated: { exitCode: 4 }, container: "step-taken" },
      { terminated: { exitCode: 1 }, terminationReason: "Skipped" },
    ]);
    const path = pathOf(pods, cluster.ref(status?.podName ?? ""), "log");
    expect(await cluster.kube.requestText({ path, query: { container: "step-taken" } })).toContain("from taken\n");
  },
);

scenario(
  "tekton-step-action",
  { title: "A StepAction gets its own params and defaults, and a later step gets its result", level: "must" },
  async (fixtures) => {
    await fixtures.cluster.create(stepActions, {
      metadata: { name: "join" },
      spec: {
        image: fixtures.environment.images.node,
        params: [{ name: "first" }, { name: "second", default: "the default" }],
        results: [{ name: "joined" }],
        args: ["$(params.first)", "$(params.second)"],
        script: 'printf "%s, %s" "$1" "$2" > "$(step.results.joined.path)"',
      },
    });
    const join = { name: "join", ref: { name: "join" }, params: [{ name: "first", value: "$(params.second)" }] };
    const read = evaluating(fixtures, "process.env.JOINED");
    const env = [{ name: "JOINED", value: "$(steps.join.results.joined)" }];
    const steps = [join, { ...read.steps[0], env }];

    await startRun(fixtures, "run", { ...read, params: [{ name: "second", default: "the task's" }], steps });

    expect(await answerOf(fixtures, "run")).toBe("the task's, the default");
  },
);

scenario(
  "tekton-step-action-unresolved",
  { title: "A missing StepAction, or a wrong param of one, fails the task even in a skipped step", level: "must" },
  async (fixtures) => {
    const spec = { image: fixtures.environment.images.node, params: [{ name: "needed" }], script: "true" };
    await fixtures.cluster.create(stepActions, { metadata: { name: "strict" }, spec });
    const outcome = async (name: string, action: string, given: string[]): Promise<unknown> => {
      const params = given.map((param) => ({ name: param, value: "any" }));
      const when = [{ input: "a", operator: "in", values: ["b"] }];
      await startRun(fixtures, name, { steps: [{ name: "main", ref: { name: action }, params, when }] });
      return outcomeOf(await taskEnded(fixtures, `${name}-main`));
    };

    const outcomes = await Promise.all([
      outcome("absent", "absent", []),
      outcome("lacking", "strict", []),
      outcome("extra", "strict", ["needed", "surplus"]),
    ]);

    expect(outcomes).toMatchObject(
      ['"absent" not found', "[needed]", "[surplus]"].map((cause) => {
        return { status: "False", message: expect.stringContaining(cause) };
      }),
    );
  },
);

scenario(
  "tekton-step-arguments",
  { title: "Arrays, booleans, numbers, empty strings and unbound workspaces reach a step's arguments", level: "must" },
  async (fixtures) => {
    const names = ["list", "flag", "count", "empty"];
    const typeOf = (name: string): "array" | "string" => (name === "list" ? "array" : "string");
    const params = names.map((name) => ({ name, type: typeOf(name) }));
    const words = ["$(params.list[*])", "$(params.flag)", "$(params.count)", "$(params.empty)"];
    const read = evaluating(fixtures, "process.argv.slice(1)");
    const args = [...words, "$(workspaces.spare.bound)", "$(workspaces.spare.path)"];
    const taskSpec = {
      ...read,
      params,
      workspaces: [{ name: "spare", optional: true }],
      steps: [{ ...read.steps[0], args }],
    };
    const passed = names.map((name) => ({
      name,
      value: name === "list" ? ["$(params.list[*])"] : `$(params.${name})`,
    }));
    // func writes its values into YAML without quotes.
    const given = Object.entries({ list: ["=", "a b"], flag: false, count: 1234567, empty: "" });

    await fixtures.cluster.create(pipelineRuns, {
      metadata: { name: "run" },
      spec: {
        params: given.map(([name, value]) => ({ name, value: value as string })),
        pipelineSpec: { params, tasks: [{ name: "main", params: passed, taskSpec }] },
      },
    });

    expect(await answerOf(fixtures, "run")).toEqual(["=", "a b", "false", "1234567", "", "false", ""]);
  },
);

scenario(
  "tekton-script-interpreter",
  { title: "A script with no shebang is run by the image's own /bin/sh", level: "must" },
  async (fixtures) => {
    const content = `#!/usr/bin/env node
      const fs = require("fs");
      fs.writeFileSync(process.env.ANSWER, JSON.stringify(fs.readFileSync(process.argv[2], "utf8")));`;
    const project = await fixtures.registry.project();
    const { image } = await project.pushImage("shell", { files: { "bin/sh": { content, executable: true } } });
    const env = [{ name: "ANSWER", value: "$(results.answer.path)" }];

    await startRun(fixtures, "run", {
      results: [{ name: "answer" }],
      steps: [{ name: "main", image, env, script: "[[ a == a ]]" }],
    });

    expect(await answerOf(fixtures, "run")).toMatch(/^#!\/bin\/sh\nset -e\n\[\[ a == a \]\]/);
  },
);
