import { join } from "node:path";
import { expect, suite } from "func-conformance";
import { localBuild } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:build"], minutes: 10 });

scenario(
  "deploy-from-template-repository",
  {
    title: "A function from a repository's template is built and deployed, and runs that template's code",
    level: "should",
    upstreamTests: ["e2e.TestCore_Deploy_Template"],
    basis: "documented",
    source: "knative/func v1.22.2, e2e/e2e_core_test.go: TestCore_Deploy_Template",
  },
  async ({ cli, git, registry, runtime, workloads }) => {
    const template = Object.entries(runtime.source({ reply: "ours" }))
      .filter(([path]) => path !== "func.yaml")
      .map(([path, text]) => [`${runtime.name}/http/${path}`, text]);
    const { url } = await git.repository(Object.fromEntries(template));
    const project = await registry.project();
    await cli.login(project);
    const cwd = join(await cli.directory(), "hello");

    await cli.succeeds(["create", "--language", runtime.name, "--repository", url, cwd]);
    await cli.succeeds(...localBuild({ runtime }, ["deploy", "--registry", project.prefix], cwd));

    expect((await workloads.get().invoke()).reply, "the answer").toBe("ours");
  },
);
