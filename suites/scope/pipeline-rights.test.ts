import { isDeepStrictEqual } from "node:util";
import { expect, type KubeObject, roleBindings, roles, suite } from "func-conformance";
import { buildsEnded, rightsCollected } from "../shared/builds.ts";
import { holdBuilds, rebuilt } from "../shared/operator-steps.ts";

type Role = KubeObject & { rules?: unknown[] };

const scenario = suite("scope", { harm: "outage" });

scenario(
  "scope-pipeline-rights-shared",
  {
    title: "Deleting one Function takes no rights from the build of another in its namespace",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, internal/controller/function_rbac_test.go: each Function stays an owner of the pipeline's RoleBinding",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds", "env:registry-gateway"],
  },
  async (fixtures) => {
    const { check, functions, cluster, middleware, namespace } = fixtures;
    const outdated = { middleware: middleware.previous };
    const [hello, neighbour] = await Promise.all([
      functions.deployed(outdated),
      functions.deployed({ ...outdated, name: "hello-too" }),
    ]);
    const building = await holdBuilds(hello);
    const resource = await functions.manage(hello);
    await building();
    const granted = async (without?: string): Promise<string[]> =>
      [...(await cluster.list(roles)), ...(await cluster.list(roleBindings))]
        // The garbage collector takes its time, but the owners say what it will remove.
        .filter(
          ({ metadata: { ownerReferences: owners = [] } }) => !owners[0] || owners.some(({ uid }) => uid !== without),
        )
        .map(({ metadata }) => metadata.name);
    const needed = await granted();
    const other = await functions.manage(neighbour);
    const { metadata } = await rebuilt(neighbour, other);
    await check.equal("none would go with the first Function", [], async () => {
      const left = await granted((await resource.read()).metadata.uid);
      return needed.filter((name) => !left.includes(name));
    });

    await other.delete();
    await other.gone();

    const left = await granted(metadata.uid);
    await check.equal("no Role or RoleBinding goes with it", [], () => needed.filter((name) => !left.includes(name)));
    // So the held build always meets what the deletion did, and always has done so by the scenario's end.
    await rightsCollected(fixtures, metadata.uid);
    await hello.project.setFaults([]);
    await buildsEnded(fixtures, namespace);
    await check("the other build ends well", { after: "no Role or RoleBinding goes with it" }, () =>
      rebuilt(hello, resource),
    );
  },
);

scenario(
  "scope-pipeline-rights-updated",
  {
    title: "A function is rebuilt where an earlier release of the operator has left a Role with fewer rights",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, internal/controller/function_rbac.go: the pipeline's Role is kept up to date",
    judges: ["operator"],
    needs: ["operator:builds"],
  },
  async ({ functions, cluster, middleware }) => {
    const outdated = { middleware: middleware.previous };
    const [hello, later] = await Promise.all([
      functions.deployed(outdated),
      functions.deployed({ ...outdated, name: "later" }),
    ]);
    const others = (await cluster.list(roles)).map(({ metadata }) => metadata.uid);
    await rebuilt(hello, await functions.manage(hello));
    const own = async (): Promise<Role[]> =>
      (await cluster.list(roles)).filter(({ metadata }) => !others.includes(metadata.uid));
    const rulesOf = (some: Role[]): unknown[] => some.map(({ rules }) => rules);
    const before = await own();
    for (const { metadata, rules = [] } of before)
      await cluster.patch(roles, metadata.name, { rules: rules.slice(0, -1) });

    await rebuilt(later, await functions.manage(later));

    expect(isDeepStrictEqual(rulesOf(await own()), rulesOf(before)) ? "all" : "fewer", "the Role's rights").toBe("all");
  },
);
