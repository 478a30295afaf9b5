import {
  conditionOf,
  expect,
  type Fixtures,
  FUNCTION_NAME_LABEL,
  knativeServices,
  namespaces,
  pipelineRuns,
  secrets,
  suite,
} from "func-conformance";
import { buildsEnded, rightsCollected } from "../shared/builds.ts";
import { holdBuilds, imageFate, reconciled, untouched } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { harm: "outage", judges: ["operator"] });

/** An operator has most to clean up when it owns the workload. */
function owner({ environment }: Fixtures): { owner: "operator" | "cli" } {
  return { owner: environment.has("operator:first-deploy") ? "operator" : "cli" };
}

scenario(
  "delete-removes-owned-workload",
  {
    title: "Deleting a Function with spec.source removes its workload and its builds, for good",
    level: "must",
    harm: "wrong-result",
    basis: "expected",
    source: "Kubernetes convention: what a controller made for an object goes with that object",
    judges: ["operator", "operatorCli"],
    needs: ["operator:first-deploy", "operator:builds", "env:garbage-collection"],
  },
  async ({ check, functions, cluster, timeline }) => {
    const hello = await functions.published();
    const resource = await functions.manage(hello, { owner: "operator" });
    await resource.reaches("Ready");

    await resource.delete();

    await resource.gone();
    await check("nothing is deployed again", async () => {
      await timeline.settled();
      expect((await hello.workload.builds()).length, "the number of builds, past ones included").toBe(1);
    });
    await check("the Service goes", () => hello.workload.gone());
    const labelSelector = `${FUNCTION_NAME_LABEL}=hello`;
    await check("the builds go", () =>
      cluster.untilList(pipelineRuns, "the builds go", (left) => left.length === 0, { labelSelector }),
    );
    await check("the builds' Secrets go", { harm: "security" }, () =>
      cluster.untilList(secrets, "the builds' Secrets go", (left) => left.length === 0, { labelSelector }),
    );
  },
);

scenario(
  "delete-keeps-cli-workload",
  {
    title: "Deleting a Function with spec.repository leaves the workload running",
    level: "must",
    harm: "data-loss",
    basis: "expected",
    source: "No lost data: a Function only registers a workload that somebody else deployed",
    needs: ["operator:repository"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();
    const resource = await fixtures.functions.manage(hello);
    await reconciled(fixtures, hello, resource);

    await resource.delete();

    await resource.gone();
    await untouched(fixtures, hello);
  },
);

scenario(
  "delete-without-repository",
  {
    title: "Deletion finishes when the repository and the Secrets are already gone",
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a finalizer must not block deletion for ever over something that is already gone",
    needs: ["env:git-gateway"],
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.deployed({ git: { private: true } });
    const resource = await functions.manage(hello, owner(fixtures));
    await reconciled(fixtures, hello, resource);
    await hello.repository.remove();
    for (const { metadata } of await cluster.list(secrets)) await cluster.delete(secrets, metadata);

    await resource.delete();

    await resource.gone();
  },
);

scenario(
  "delete-without-workload",
  {
    title: "Deletion finishes when the workload is already gone",
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a finalizer must not block deletion for ever over something that is already gone",
    operator: "own",
  },
  async (fixtures) => {
    const { functions, cluster, operators } = fixtures;
    const operator = await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello, owner(fixtures));
    await reconciled(fixtures, hello, resource);
    // A running operator might bring the workload back first.
    await operator.stop();
    await cluster.delete(knativeServices, "hello");
    await hello.workload.gone();

    await resource.delete();
    await operators.start();

    await resource.gone();
  },
);

scenario(
  "delete-during-build",
  {
    title: "Deleting a Function ends its build, and does not wait for it",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "A build that outlives its Function can still deploy, with nothing left to report it",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { check, functions, cluster, middleware } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello, owner(fixtures));
    await building();
    await cluster.untilList(pipelineRuns, "a build that is running", (runs) =>
      runs.some((run) => (conditionOf(run, "Succeeded")?.status ?? "Unknown") === "Unknown"),
    );
    const { uid } = (await resource.read()).metadata;

    await resource.delete();

    if (await check("the Function goes at once", () => resource.gone())) await rightsCollected(fixtures, uid);
    await check("the build is ended", () =>
      cluster.untilList(pipelineRuns, "the build end", (runs) =>
        runs.every((run) => conditionOf(run, "Succeeded")?.status === "False"),
      ),
    );
    // A PipelineRun that is gone says nothing of the CLI that started it.
    await hello.project.setFaults([]);
    await check("the build is never deployed", async () => {
      await buildsEnded(fixtures, hello.namespace);
      await fixtures.timeline.settled();
      if (await cluster.find(knativeServices, "hello"))
        expect(await imageFate(hello), "the deployed image").toBe("kept");
    });
  },
);

scenario(
  "delete-terminating-namespace",
  {
    title: "A Function does not hold up the deletion of its namespace, even during a build",
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a finalizer must finish in a terminating namespace, where nothing can be created",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway", "env:garbage-collection"],
  },
  async (fixtures) => {
    const { functions, cluster, middleware } = fixtures;
    const namespace = await cluster.newNamespace();
    const hello = await functions.deployed({ namespace, middleware: middleware.previous, git: { private: true } });
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello, owner(fixtures));
    await building();

    await cluster.delete(namespaces, { name: namespace });

    // Kubernetes deletes the Pods first, and may then pause for half their grace period, which Knative sets to 300 s.
    await resource.gone({ silenceSeconds: 60 });
  },
);

scenario(
  "delete-spares-neighbour",
  {
    title: "Deleting one Function leaves its neighbour's workload and Secrets alone",
    level: "must",
    harm: "data-loss",
    basis: "expected",
    source: "No lost data: deleting one object must not remove another's",
  },
  async (fixtures) => {
    const { check, functions, cluster } = fixtures;
    const [hello, neighbour] = [await functions.deployed(), await functions.deployed({ name: "hello-too" })];
    const labels = { [FUNCTION_NAME_LABEL]: neighbour.name };
    await cluster.create(secrets, { metadata: { name: "hello-too-build", labels } });
    const [resource, other] = [
      await functions.manage(hello, owner(fixtures)),
      await functions.manage(neighbour, owner(fixtures)),
    ];
    await reconciled(fixtures, hello, resource);
    await reconciled(fixtures, neighbour, other);

    await resource.delete();
    await resource.gone();

    await check("the neighbour's workload stays", () => untouched(fixtures, neighbour));
    await check("the neighbour's Secret stays", () => cluster.get(secrets, "hello-too-build"));
    await check("the neighbour stays Ready", { harm: "wrong-result" }, () => other.reaches("Ready"));
  },
);
