// `func deploy` as most developers run it: it builds on their engine, pushes, deploys and hands over.
import { join } from "node:path";
import { expect, suite } from "func-conformance";
import { COMMIT_LABEL, commitNamed, labelsOf, MIDDLEWARE_LABEL, pullAccess, unmanaged } from "../shared/developer.ts";
import { IMAGE_PUSH, pushers } from "../shared/images.ts";
import { imageFate, rebuilt, redeploy, runsLatest } from "../shared/operator-steps.ts";
import { builders, defaults, onEngine } from "./builds.ts";

const scenario = suite("engine", { ...defaults, harm: "outage" });

function builderOf(labels: Record<string, string>): string {
  if ("io.buildpacks.lifecycle.metadata" in labels) return "pack";
  return "io.openshift.s2i.build.image" in labels ? "s2i" : "another";
}

for (const [builder, flags] of builders) {
  scenario(
    `engine-deploy-${builder}`,
    {
      title: `A function that ${builder} builds on the engine runs with its labels, and a second deploy serves its changed code`,
      level: "must",
      eachRuntime: true,
      upstreamTests: [
        "e2e.TestMatrix_Deploy",
        "builders.TestInt_MiddlewareLabels",
        ...(builder === "pack" ? ["e2e.TestMatrix_Python_Update"] : []),
      ],
      basis: "documented",
      source: "knative/func v1.22.2, e2e/e2e_matrix_test.go: TestMatrix_Deploy; pkg/builders: TestInt_MiddlewareLabels",
    },
    async (fixtures) => {
      const { check, cli, functions, middleware } = fixtures;
      const { project, repository, workload, source } = await functions.published({ registry: { private: true } });
      await cli.login(project);
      const cwd = await repository.checkout();
      const deploy = ["deploy", ...unmanaged(fixtures), ...(await pullAccess(fixtures, project))];

      await cli.succeeds(...onEngine(fixtures, [...deploy, ...flags], { cwd }));

      await check.equal("it answers", "v1", async () => (await workload.invoke()).reply);
      const image = await workload.image();
      const wrong = { harm: "wrong-result" } as const;
      await check("the Service has the digest that was pushed last", wrong, async () => {
        const pushes = await project.requests({ ...IMAGE_PUSH, status: 201 });
        expect(image.split("@")[1], "the Service's digest").toBe(pushes.at(-1)?.digest);
      });
      const labels = await labelsOf(project, image);
      await check.equal("the middleware label", middleware.cliLatest, () => labels[MIDDLEWARE_LABEL], wrong);
      const commit = (): string | undefined =>
        commitNamed(labels[COMMIT_LABEL]?.replace(/-dirty$/, ""), { head: repository.head });
      await check.equal("the commit label", "head", commit, wrong);

      const { handlerFile } = functions.runtime;
      await cli.write(cwd, { [handlerFile]: source({ reply: "changed" })[handlerFile] ?? "" });
      await check.equal("a second deploy serves the changed code", "changed", async () => {
        await cli.succeeds(...onEngine(fixtures, deploy, { cwd }));
        return (await workload.invoke()).reply;
      });
      await check.equal(
        "the builder of each deploy",
        [builder, builder],
        async () => [labels, await labelsOf(project, await workload.image())].map(builderOf),
        { ...wrong, after: "a second deploy serves the changed code" },
      );
    },
  );

  scenario(
    `engine-template-${builder}`,
    {
      title: `A function from the CLI's own template is built by ${builder} on the engine, and answers`,
      level: "must",
      eachRuntime: true,
      upstreamTests: ["e2e.TestMatrix_Deploy"],
      basis: "documented",
      source: "knative/func v1.22.2, e2e/e2e_matrix_test.go: TestMatrix_Deploy",
    },
    async (fixtures) => {
      const { cli, functions, registry, workloads } = fixtures;
      const project = await registry.project();
      await cli.login(project);
      const cwd = join(await cli.directory(), "hello");
      await cli.succeeds(["create", "--language", functions.runtime.name, cwd]);

      await cli.succeeds(...onEngine(fixtures, ["deploy", "--registry", project.prefix, ...flags], { cwd }));

      const { status, body } = await workloads.get().request();
      expect({ status, body: body.trim() }).toEqual({ status: 200, body: "OK" });
    },
  );

  scenario(
    `engine-handover-${builder}`,
    {
      title: `The operator accepts an image that ${builder} built on the engine, and later rebuilds with the CLI's Secret`,
      level: "must",
      operator: "shared",
      needs: ["cli:sync", "operator:repository", "operator:builds"],
      judges: ["cli", "operator", "operatorCli"],
      basis: "documented",
      source: "func-operator v0.3.2, README.md: the registry Secret; knative/func issue 4081",
    },
    async (fixtures) => {
      const { check, cli, functions, middleware } = fixtures;
      const published = await functions.published();
      const { project, repository, workload } = published;
      await cli.login(project);

      await cli.succeeds(...onEngine(fixtures, ["deploy", ...flags], { cwd: await repository.checkout() }));

      const resource = functions.get();
      const pinned = await workload.image();
      await resource.reaches("MiddlewareUpToDate");
      // An operator whose CLI has another middleware is right to rebuild.
      if (middleware.cliLatest === middleware.latest) {
        await check.equal("the image is kept", "kept", () => imageFate({ workload, pinned }));
      }

      const old = await project.pushFunction({ middleware: middleware.previous, commit: repository.head });
      const outdated = { ...published, ...old };
      await redeploy(fixtures, outdated, old.pinned);
      await check("a rebuild replaces an outdated image", async () => {
        // Not every operator watches the Service, but each makes a pass for a changed spec.
        await resource.patch({ spec: { autoUpdateMiddleware: true } });
        await rebuilt(outdated, resource);
      });
      const after = { after: "a rebuild replaces an outdated image" };
      await check("the latest middleware runs", after, () => runsLatest(fixtures, published));
      await check.equal("the developer's login pushes", [project.account.username], () => pushers(project), after);
    },
  );
}

scenario(
  "engine-deploy-without-home",
  {
    title: "s2i builds and deploys for a user who has no home",
    level: "should",
    upstreamTests: ["functions.TestInt_DeployWithoutHome", "e2e.TestCore_CredentialsDockerPusher"],
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/client_int_test.go: TestInt_DeployWithoutHome",
  },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const cwd = await fixtures.cli.directory(fixtures.functions.source({ registry: project.prefix }));
    const { username, password } = project.account;
    const env = { HOME: "", FUNC_USERNAME: username, FUNC_PASSWORD: password };

    await fixtures.cli.succeeds(...onEngine(fixtures, ["deploy", "--builder", "s2i"], { cwd, env }));

    expect((await fixtures.workloads.get().invoke()).reply, "the function's answer").toBe("v1");
  },
);
