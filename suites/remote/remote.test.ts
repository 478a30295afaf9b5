import { dirname, join } from "node:path";
import {
  expect,
  type Fixtures,
  FUNCTION_NAME_LABEL,
  functionResources,
  intentOf,
  type KubeObject,
  knativeServices,
  pipelineRuns,
  pipelines,
  type Resource,
  secrets,
  suite,
  volumeClaims,
  writeFiles,
} from "func-conformance";
import { labelsOf, MIDDLEWARE_LABEL, pullAccess, unmanaged } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

scenario(
  "remote-upload",
  {
    title: "Local source is built on the cluster, and a second deploy has only the files that are left",
    level: "must",
    eachRuntime: true,
    upstreamTests: [
      "e2e.TestRemote_Deploy",
      "e2e.TestRemote_Update",
      "e2e.TestMatrix_Remote",
      "k8s.TestInt_UploadToVolume",
      "tekton.TestInt_Remote_Default",
      "tekton.TestInt_createAndApplyPipelineTemplate",
    ],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: Remote",
    covers: ["--remote"],
  },
  async ({ check, cli, registry, workloads, middleware, functions }) => {
    const project = await registry.project();
    await cli.login(project);
    const beside = (file: string): string => join(dirname(functions.runtime.handlerFile), file);
    const source = functions.source({ variant: "files", registry: project.prefix });
    const cwd = await cli.directory({ ...source, [beside("first.txt")]: "" });
    const workload = workloads.get();

    await cli.succeeds(["deploy", "--remote"], { cwd });
    await check.equal("the files", "first.txt", async () => (await workload.request()).body);
    const label = async (): Promise<unknown> => (await labelsOf(project, await workload.image()))[MIDDLEWARE_LABEL];
    await check.equal("the middleware label", middleware.cliLatest, label, { harm: "wrong-result" });

    await writeFiles(cwd, { [beside("first.txt")]: null, [beside("second.txt")]: "" });
    await check.equal("the files after a second deploy", "second.txt", async () => {
      await cli.succeeds(["deploy", "--remote"], { cwd });
      return (await workload.request()).body;
    });
  },
);

scenario(
  "remote-after-local-settings",
  {
    title: "An operator's command line builds a func.yaml that records a host build and an image digest",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A function that was first built on a laptop can then be rebuilt without an edit of func.yaml",
  },
  async ({ cli, functions, namespace, environment, cluster }) => {
    const { project, repository, workload, source } = await functions.published();
    const { pinned } = await project.pushFunction({ reply: "the old image" });
    const funcYaml = { image: pinned, build: { builder: "host" }, deploy: { namespace, image: pinned } };
    await repository.commit(source({ reply: "rebuilt", funcYaml }));
    const home = await cli.home();
    await writeFiles(home, { "auth-file.json": project.dockerConfig() });
    const login = [
      "--registry-authfile",
      join(home, "auth-file.json"),
      ...(await pullAccess({ environment, cluster }, project)),
    ];

    await cli.succeeds(["deploy", "--remote", "--namespace", namespace, ...unmanaged({ environment }), ...login], {
      cwd: await repository.checkout(),
    });

    expect((await workload.invoke()).reply, "the answer").toBe("rebuilt");
  },
);

scenario(
  "remote-sync",
  {
    title: "A remote deploy creates the Function too",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A function is then kept up to date wherever it was built",
    needs: ["cli:sync", "operator:repository"],
  },
  async ({ cli, functions }) => {
    const { project, repository } = await functions.published();
    await cli.login(project);

    await cli.succeeds(["deploy", "--remote"], { cwd: await repository.checkout() });

    expect(intentOf(await functions.get().read()).url, "the Function's repository").toBe(repository.url);
  },
);

const KINDS: Resource[] = [knativeServices, functionResources, pipelineRuns, pipelines, volumeClaims, secrets];

async function inventory(cluster: Fixtures["cluster"]): Promise<string[]> {
  return namesOf((await Promise.all(KINDS.map((kind) => cluster.list(kind)))).flat());
}

function namesOf(objects: KubeObject[]): string[] {
  return objects.flatMap(({ kind, metadata }) => (metadata.deletionTimestamp ? [] : `${kind} ${metadata.name}`));
}

scenario(
  "remote-delete-leaves-nothing",
  {
    title: "delete removes what a remote deploy made, its credentials included, and nothing else",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_delete.md: --all, which is the default",
  },
  async ({ check, cli, registry, cluster, workloads, functions }) => {
    const project = await registry.project();
    await cli.login(project);
    await cluster.create(secrets, { metadata: { name: "neighbour", labels: { [FUNCTION_NAME_LABEL]: "hello-2" } } });
    const cwd = await cli.directory(functions.source({ registry: project.prefix }));
    const before = await inventory(cluster);
    await cli.succeeds(["deploy", "--remote"], { cwd });
    const workload = workloads.get();
    await workload.ready();
    expect((await workload.builds()).length, "the builds before the delete").toBeGreaterThan(0);

    await cli.succeeds(["delete"], { cwd });

    // A CLI may leave some of it to the garbage collector.
    const onlyOld = (objects: KubeObject[]): boolean => namesOf(objects).every((name) => before.includes(name));
    for (const kind of KINDS) {
      await check(`no ${kind.kind} is left`, { harm: kind === secrets ? "security" : undefined }, () =>
        cluster.untilList(kind, `every ${kind.kind} of the function go`, onlyOld),
      );
    }
    const left = await inventory(cluster);
    await check.equal("nothing else is removed", [], () => before.filter((name) => !left.includes(name)), {
      harm: "data-loss",
    });
  },
);
