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
import { holdBuilds, untouched } from "../operator-steps.ts";

const scenario = suite("lifecycle");

/** An operator has most to clean up when it owns the workload. */
function owner({ environment }: Fixtures): { owner: "operator" | "cli" } {
  return { owner: environment.has("operator:first-deploy") ? "operator" : "cli" };
}

scenario(
  "delete-removes-owned-workload",
  {
    title: "Deleting a Function with spec.source removes its workload and its builds, for good",
    level: "must",
    needs: ["operator:first-deploy", "operator:builds", "env:garbage-collection"],
  },
  async ({ functions, cluster, timeline }) => {
    const hello = await functions.published();
    const resource = await functions.manage(hello, { owner: "operator" });
    await resource.reaches("Ready");

    await resource.delete();

    await resource.gone();
    // An operator that deploys again after finalizing is silent while its CLI starts.
    await timeline.settled(8);
    expect((await hello.workload.builds()).length, "the number of builds, past ones included").toBe(1);
    await hello.workload.gone();
    const labelSelector = `${FUNCTION_NAME_LABEL}=hello`;
    await cluster.untilList(pipelineRuns, "the builds go", (left) => left.length === 0, { labelSelector });
    await cluster.untilList(secrets, "the builds' Secrets go", (left) => left.length === 0, { labelSelector });
  },
);

scenario(
  "delete-keeps-cli-workload",
  {
    title: "Deleting a Function with spec.repository leaves the workload running",
    level: "must",
    needs: ["operator:repository"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.deployed();
    const resource = await fixtures.functions.manage(hello);
    await resource.reaches("Ready");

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
    needs: ["env:git-gateway"],
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.deployed({ git: { private: true } });
    const resource = await functions.manage(hello, owner(fixtures));
    await resource.reaches("Ready");
    await hello.repository.remove();
    for (const { metadata } of await cluster.list(secrets)) await cluster.delete(secrets, metadata);

    await resource.delete();

    await resource.gone();
  },
);

scenario(
  "delete-without-workload",
  { title: "Deletion finishes when the workload is already gone", level: "should", operator: "own" },
  async (fixtures) => {
    const { functions, cluster, operators } = fixtures;
    const operator = await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello, owner(fixtures));
    await resource.reaches("Ready");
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
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { functions, cluster, middleware } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello, owner(fixtures));
    await building();

    await resource.delete();

    await resource.gone();
    await cluster.untilList(pipelineRuns, "the build end", (runs) =>
      runs.every((run) => conditionOf(run, "Succeeded")?.status === "False"),
    );
  },
);

scenario(
  "delete-terminating-namespace",
  {
    title: "A Function does not hold up the deletion of its namespace, even during a build",
    level: "should",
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
  { title: "Deleting one Function leaves its neighbour's workload and Secrets alone", level: "must" },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const [hello, neighbour] = [await functions.deployed(), await functions.deployed({ name: "hello-too" })];
    const labels = { [FUNCTION_NAME_LABEL]: neighbour.name };
    await cluster.create(secrets, { metadata: { name: "hello-too-build", labels } });
    const [resource, other] = [
      await functions.manage(hello, owner(fixtures)),
      await functions.manage(neighbour, owner(fixtures)),
    ];
    await Promise.all([resource.reaches("Ready"), other.reaches("Ready")]);

    await resource.delete();
    await resource.gone();

    await untouched(fixtures, neighbour);
    await cluster.get(secrets, "hello-too-build");
    await other.reaches("Ready");
  },
);
