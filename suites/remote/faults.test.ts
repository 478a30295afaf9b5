import {
  conditionOf,
  errorLine,
  expect,
  Failure,
  type Fixtures,
  type PipelineRun,
  type Published,
  pipelineRuns,
  pipelines,
  suite,
} from "func-conformance";
import { buildFollowed, buildsEnded } from "../shared/builds.ts";
import {
  during,
  expectRefusalNaming,
  expectSuccess,
  funcYamlText,
  refusal,
  type Started,
} from "../shared/developer.ts";
import { IMAGE_PUSH } from "../shared/images.ts";
import { REPEATABLE } from "./repeatable.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });
const withFaults = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:remote-build", "env:registry-gateway"],
});

interface FromGit extends Published {
  cwd: string;
  deploy: string[];
}

/** With a source in git, only the build on the cluster sends a manifest. */
async function fromGit(
  { cli, functions }: Pick<Fixtures, "cli" | "functions">,
  options: Parameters<typeof functions.published>[0] = {},
): Promise<FromGit> {
  const hello = await functions.published(options);
  await cli.login(hello.project);
  const deploy = ["deploy", "--remote", ...cli.gitFlags({ url: hello.repository.url })];
  return { ...hello, deploy, cwd: await hello.repository.checkout() };
}

/** Starts the deploy, and returns once its build is held in the middle of its push. */
async function heldBuild(
  { cli, timeline }: Pick<Fixtures, "cli" | "timeline">,
  hello: FromGit,
): Promise<{ started: Started; run: PipelineRun }> {
  const { project, workload, deploy, cwd } = hello;
  await project.setFaults([{ match: IMAGE_PUSH, effect: { kind: "hold" } }]);
  const started = await cli.start(deploy, { cwd });
  await during(started, project.sees("the build's push", { ...IMAGE_PUSH, status: 0 }));
  await buildFollowed({ timeline });
  const [run] = await workload.builds();
  if (!run)
    throw new Failure("The build has no PipelineRun with the function's name label.", { cause: "0 PipelineRuns" });
  return { started, run };
}

withFaults(
  "remote-failure-is-explained",
  {
    title: "A build that the registry refuses fails the deploy with the cause, and the old revision keeps serving",
    level: "should",
    upstreamTests: ["k8s.TestInt_GetPodLogs"],
    harm: "wrong-result",
    basis: "expected",
    source: "A command whose work failed exits with an error, and passes on the cause",
  },
  async ({ check, cli, functions }) => {
    const { project, workload, deploy, cwd } = await fromGit({ cli, functions });
    await cli.succeeds([...deploy, ...REPEATABLE], { cwd });
    await project.setFaults([{ match: IMAGE_PUSH, effect: { kind: "status", status: 403 } }]);

    const result = await cli.run([...deploy, ...REPEATABLE], { cwd });

    const what = "a second build, which the registry refused";
    await check("the deploy fails at the push", async () => {
      const output = refusal(result, what);
      if ((await project.requests({ ...IMAGE_PUSH, status: 403 })).length > 0) return;
      throw new Failure(`The second func deploy failed before its push.\n\n${output}`, { seen: errorLine(result) });
    });
    await check("the error gives the cause", { after: "the deploy fails at the push", harm: "cosmetic" }, () =>
      expectRefusalNaming(result, what, /\b403\b|authori[sz]ed|denied|forbidden/i),
    );
    await check.equal("the old revision serves", "v1", async () => (await workload.invoke()).reply, { harm: "outage" });
  },
);

withFaults(
  "remote-failure-keeps-func-yaml",
  {
    title: "A remote deploy that fails leaves func.yaml as it was",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "func.yaml then never records settings that did not reach the cluster",
  },
  async ({ cli, functions }) => {
    const { project, deploy, cwd } = await fromGit({ cli, functions });
    await project.setFaults([{ match: IMAGE_PUSH, effect: { kind: "status", status: 403 } }]);
    const before = await funcYamlText(cwd);

    refusal(await cli.run([...deploy, "--env", "TEST_NEW=1"], { cwd }), "a build that the registry refused");

    await project.sees("the push that it was to refuse", { ...IMAGE_PUSH, status: 403 });
    const after = await funcYamlText(cwd);
    // The two texts would make a signature that changes with every field that func.yaml gains.
    if (after !== before)
      throw new Failure("The failed deploy changed func.yaml.", { cause: "changed", wanted: before, seen: after });
  },
);

withFaults(
  "remote-insecure-reaches-build",
  {
    title: "--registry-insecure also holds for the build on the cluster, with either builder",
    level: "must",
    harm: "outage",
    basis: "documented",
    source:
      "knative/func v1.22.2, pkg/functions/client_registry_insecure_test.go: TestClient_RunPipeline_RegistryInsecureFromClient",
    needs: ["env:registry-hosts"],
    covers: ["--registry-insecure"],
  },
  async ({ check, cli, functions, registry }) => {
    const pushesWithLogin = async (builder: string): Promise<boolean> => {
      const project = await registry.project({ ownHost: { tls: true } });
      const { deploy, cwd } = await fromGit({ cli, functions }, { name: `with-${builder}`, registry: project });
      // Whether the nodes can then pull from this registry is not up to the CLI.
      const started = await cli.start([...deploy, "--registry-insecure", "--builder", builder], { cwd });
      const { username } = await during(started, project.sees("the build's push", { ...IMAGE_PUSH, status: 201 }));
      return username === project.account.username;
    };

    for (const builder of ["pack", "s2i"]) await check.equal(builder, true, () => pushesWithLogin(builder));
  },
);

withFaults(
  "remote-run-deleted",
  {
    title: "The deploy fails, and does not hang, when its PipelineRun is deleted",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "No hang: a command that waits for ever also holds one of the operator's workers for ever",
  },
  async ({ cli, functions, cluster, timeline }) => {
    const { started, run } = await heldBuild({ cli, timeline }, await fromGit({ cli, functions }));

    await cluster.delete(pipelineRuns, run.metadata.name);

    refusal(await started.finished, "a build that was deleted");
  },
);

withFaults(
  "remote-interrupt-stops-build",
  {
    title: "Interrupting the deploy stops its build",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A build that is left running deploys what the user has just called off",
  },
  async ({ check, cli, functions, cluster, timeline }) => {
    const { started } = await heldBuild({ cli, timeline }, await fromGit({ cli, functions }));

    started.kill("SIGINT");

    const { code } = await started.finished;
    await check.equal("the exit code", 130, () => code, { harm: "cosmetic" });
    const ended = (run: PipelineRun): boolean => conditionOf(run, "Succeeded")?.status === "False";
    await check("the build ends", () => cluster.untilList(pipelineRuns, "the build end", (runs) => runs.every(ended)));
  },
);

withFaults(
  "remote-rerun-adopts-build",
  {
    title: "A deploy that is killed and run again follows the same build",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "Two builds of one function share a volume, and race to deploy",
  },
  async (fixtures) => {
    const { check, cli, functions, cluster, timeline } = fixtures;
    const hello = await fromGit({ cli, functions });
    const { started } = await heldBuild({ cli, timeline }, hello);
    started.kill("SIGKILL");
    await started.finished;

    // The build is held until the CLI has looked, so that it always finds one that is running.
    const proxy = await cluster.proxy();
    const again = await cli.start(hello.deploy, { cwd: hello.cwd, access: proxy.access });
    const looks = (): Promise<unknown> => proxy.sees(({ resource }) => resource === "pipelineruns");
    await during(again, timeline.waitFor("a request about PipelineRuns", looks));
    await hello.project.setFaults([]);

    const result = await again.finished;
    await buildsEnded(fixtures, fixtures.namespace);
    await check.equal("one build", 1, async () => (await hello.workload.builds()).length);
    await check.equal(
      "the second deploy serves",
      "v1",
      async () => {
        expectSuccess(result);
        return (await hello.workload.invoke()).reply;
      },
      { harm: "outage" },
    );
  },
);

scenario(
  "remote-broken-watch",
  {
    title: "The deploy sees its build finish although it cannot watch it",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "Proxies cut watches, and a build that succeeds should not be lost to that",
    needs: ["cli:remote-build"],
  },
  async ({ cli, functions, cluster }) => {
    const { workload, deploy, cwd } = await fromGit({ cli, functions });

    const proxy = await cluster.proxy();
    proxy.inject({ when: ({ verb, resource }) => verb === "watch" && resource === "pipelineruns", status: 500 });

    await cli.succeeds(deploy, { cwd, access: proxy.access });

    expect((await workload.invoke()).reply, "the answer").toBe("v1");
  },
);

scenario(
  "remote-needs-no-catalogue",
  {
    title: "The pipeline names no resolver that downloads its steps",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A cluster with no way out to the internet can then build too",
  },
  async ({ cli, functions, cluster }) => {
    const { deploy, cwd } = await fromGit({ cli, functions });

    const started = await cli.start(deploy, { cwd });
    const runs = await during(
      started,
      cluster.untilList(pipelineRuns, "a PipelineRun", (found) => found.length > 0),
    );

    const specs = JSON.stringify([...runs, ...(await cluster.list(pipelines))].map(({ spec }) => spec));
    const resolvers = [...specs.matchAll(/"resolver":"(\w+)"/g)].map(([, resolver]) => resolver);
    expect(
      resolvers.filter((resolver) => resolver !== "cluster"),
      "the resolvers that download definitions",
    ).toEqual([]);
  },
);
