// The files with which another system deploys a function: Pipelines-as-Code's, and a workflow of GitHub's.
import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  conditionOf,
  expect,
  Failure,
  type PipelineRun,
  parseYaml,
  pipelineRuns,
  pipelines,
  suite,
  volumeClaims,
  z,
} from "func-conformance";
import { fileText, refusal } from "../shared/developer.ts";

const scenario = suite("remote", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:pipeline-files"],
  basis: "documented",
});

scenario(
  "remote-files-for-tekton",
  {
    title: "The Pipeline and the PipelineRun that config git writes deploy the function, and can be removed again",
    level: "should",
    harm: "outage",
    eachRuntime: true,
    needs: ["cli:remote-build"],
    source: "knative/func v1.22.2, docs/reference/func_config_git_set.md and func_config_git_remove.md",
    covers: ["func config git"],
  },
  async ({ check, cli, cluster, functions, namespace }) => {
    const dir = "functions/hello";
    const { project, repository, workload } = await functions.published({ dir });
    const cwd = join(await repository.checkout(), dir);
    const source = ["--git-url", repository.url, "--git-branch", "main", "--git-dir", dir];

    await cli.succeeds(["config", "git", "set", "--config-local", ...source], { cwd });

    await check("they deploy the function", async () => {
      // This is what Pipelines-as-Code does with them, and what --config-cluster makes beforehand.
      const template = await fileText(cwd, ".tekton/pipeline-run-pac.yaml");
      const filled = template.replace("{{ repo_url }}", repository.url).replace("{{ revision }}", repository.head);
      const run: PipelineRun = parseYaml(filled);
      const bound = run.spec.workspaces ?? [];
      const claim = bound.find((each) => each.persistentVolumeClaim)?.persistentVolumeClaim?.claimName ?? "";
      const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "256Mi" } } };
      await cluster.create(volumeClaims, { metadata: { name: claim }, spec });
      const name = bound.find((each) => each.secret)?.secret?.secretName;
      await cluster.putSecret({ "config.json": project.dockerConfig() }, { name });
      await cli.grantBuilds(namespace);
      await cluster.create(pipelines, parseYaml(await fileText(cwd, ".tekton/pipeline-pac.yaml")));
      const { metadata } = await cluster.create(pipelineRuns, {
        ...run,
        metadata: { ...run.metadata, name: "on-push" },
      });

      const hasEnded = (now: PipelineRun): boolean => /True|False/.test(conditionOf(now, "Succeeded")?.status ?? "");
      const { status, reason, message } =
        conditionOf(
          await cluster.until(pipelineRuns, metadata, "end", hasEnded, { needsRunning: "hello" }),
          "Succeeded",
        ) ?? {};
      if (status !== "True") throw new Failure(`The PipelineRun failed: ${message}`, { cause: reason });
      expect((await workload.invoke()).reply, "the function's answer").toBe("v1");
    });
    await check.equal("remove", { files: false, git: undefined }, async () => {
      await cli.succeeds(["config", "git", "remove", "--delete-local"], { cwd });
      const { build } = await cli.funcYaml(cwd, z.looseObject({ build: z.looseObject({}).nullish() }));
      return { files: existsSync(join(cwd, ".tekton/pipeline-pac.yaml")), git: build?.git };
    });
  },
);

const WORKFLOW = ".github/workflows/func-deploy.yaml";
const Step = z.looseObject({ run: z.string().optional(), env: z.record(z.string(), z.string()).optional() });
const Workflow = z.looseObject({
  on: z.looseObject({ push: z.looseObject({ branches: z.array(z.string()) }) }),
  jobs: z.record(z.string(), z.looseObject({ steps: z.array(Step) })),
});

scenario(
  "remote-files-for-github",
  {
    title: "The deploy step of the workflow that config ci writes works, and an existing workflow is kept",
    level: "should",
    needs: ["cli:remote-build"],
    source: "knative/func v1.22.2, docs/reference/func_config_ci.md",
    upstreamTests: ["e2e.TestConfigCI_DeployFuncViaGeneratedGitHubWorkflow"],
    covers: ["func config ci"],
  },
  async ({ check, cli, functions }) => {
    const { project, repository, workload } = await functions.published();
    const cwd = await repository.checkout();
    const options = { cwd, env: { FUNC_ENABLE_CI_CONFIG: "true" } };

    await cli.succeeds(["config", "ci", "--remote"], options);

    const written = await fileText(cwd, WORKFLOW);
    const { data: workflow } = Workflow.safeParse(parseYaml(written));
    await check.equal("it runs for the current branch", ["main"], () => workflow?.on.push.branches);
    await check("its deploy step works", { harm: "outage" }, async () => {
      const steps = Object.values(workflow?.jobs ?? {}).flatMap((job) => job.steps);
      const { run = "", env = {} } = steps.find((step) => step.run?.startsWith("func deploy")) ?? {};
      expect(run, "the step's command").toMatch(/^func deploy/);
      await cli.login(project);
      // The workflow makes the registry out of variables of GitHub's.
      await cli.succeeds(run.trim().split(/\s+/).slice(1), { cwd, env: { ...env, FUNC_REGISTRY: project.prefix } });
      expect((await workload.invoke()).reply, "the function's answer").toBe("v1");
    });
    await check("an existing workflow is kept", { harm: "data-loss" }, async () => {
      refusal(await cli.run(["config", "ci", "--branch", "other"], options), "an existing workflow");
      expect(await fileText(cwd, WORKFLOW), "the workflow").toBe(written);
    });
  },
);
