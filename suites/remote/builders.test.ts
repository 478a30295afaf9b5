// What each builder makes of each runtime on the cluster.
import { join } from "node:path";
import { expect, type Fixtures, suite } from "func-conformance";
import { unmanaged } from "../shared/developer.ts";
import { isEvent } from "../shared/events.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:remote-build"],
  eachRuntime: true,
  harm: "outage",
  basis: "documented",
  minutes: 10,
});

const EVENT = {
  method: "POST",
  headers: {
    ...{ "ce-specversion": "1.0", "ce-id": "1", "ce-source": "/test", "ce-type": "test.ping" },
    "content-type": "application/json",
  },
  body: "{}",
};

/** Builds a directory on the cluster, as a developer who is logged in. */
async function deployFrom({ cli, registry }: Fixtures, cwd: string, builder: string): Promise<void> {
  const project = await registry.project();
  await cli.login(project);
  await cli.succeeds(["deploy", "--remote", "--builder", builder, "--registry", project.prefix], { cwd });
}

scenario(
  "remote-templates",
  {
    title: "Each builder builds each of the CLI's own templates on the cluster, and the function answers",
    level: "must",
    source: "knative/func v1.22.2, e2e/e2e_matrix_test.go: TestMatrix_Remote",
    upstreamTests: ["e2e.TestMatrix_Remote", "e2e.TestRemote_Deploy", "tekton.TestInt_Remote_Default"],
  },
  async (fixtures) => {
    const { check, cli, functions, workloads } = fixtures;
    for (const builder of ["pack", "s2i"]) {
      for (const template of ["http", "cloudevents"]) {
        await check(`${template} with ${builder}`, async () => {
          const name = `${template}-${builder}`;
          const cwd = join(await cli.directory(), name);
          await cli.succeeds(["create", "--language", functions.runtime.name, "--template", template, cwd]);

          await deployFrom(fixtures, cwd, builder);

          const answer = await workloads.get(name).request(template === "http" ? {} : EVENT);
          expect({ status: answer.status, isEvent: isEvent(answer) }).toEqual({
            status: 200,
            isEvent: template !== "http",
          });
        });
      }
    }
  },
);

scenario(
  "remote-own-dependencies",
  {
    title: "A function that is built on the cluster runs with its own dependencies",
    level: "must",
    source: "knative/func v1.22.2, docs/function-templates/golang.md, nodejs.md and python.md: Dependencies",
    upstreamTests: ["e2e.TestMatrix_Python_UserDepsRemote"],
  },
  async (fixtures) => {
    const { cli, functions, workloads } = fixtures;

    await deployFrom(fixtures, await cli.directory(functions.source({ variant: "dependency" })), "pack");

    expect((await workloads.get().request()).body, "what the dependency returned").toBe("1st");
  },
);

scenario(
  "remote-git-s2i",
  {
    title: "s2i builds a function in a subdirectory of a repository",
    level: "must",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --git-dir and --builder",
  },
  async (fixtures) => {
    const { cli, functions } = fixtures;
    const dir = "functions/hello";
    const { project, repository, workload } = await functions.published({
      dir,
      funcYaml: { build: { builder: "s2i" } },
    });
    await cli.login(project);
    const from = cli.gitFlags({ url: repository.url, dir });

    await cli.succeeds(["deploy", "--remote", ...from, ...unmanaged(fixtures)], {
      cwd: join(await repository.checkout(), dir),
    });

    expect((await workload.invoke()).reply, "the answer").toBe("v1");
  },
);
