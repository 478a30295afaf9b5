import { isDeepStrictEqual } from "node:util";
import { expect, roleBindings, roles, suite } from "func-conformance";
import { buildsEnded, rightsCollected } from "../shared/builds.ts";
import { holdBuilds, rebuilt } from "../shared/operator-steps.ts";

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
    const lostWith = async (owner: string): Promise<string[]> => {
      const left = await granted(owner);
      return needed.filter((name) => !left.includes(name));
    };
    const other = await functions.manage(neighbour);
    const { metadata } = await rebuilt(neighbour, other);
    await check.equal("none would go with the first Function", [], async () =>
      lostWith((await resource.read()).metadata.uid),
    );

    await other.delete();
    await other.gone();

    await check.equal("no Role or RoleBinding goes with it", [], () => lostWith(metadata.uid));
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
    const own = async (): Promise<{ name: string; rules: unknown[] }[]> =>
      (await cluster.list(roles))
        .filter(({ metadata }) => !others.includes(metadata.uid))
        .map(({ metadata, rules = [] }) => ({ name: metadata.name, rules }));
    const before = await own();
    for (const { name, rules } of before) await cluster.patch(roles, name, { rules: rules.slice(0, -1) });

    await rebuilt(later, await functions.manage(later));

    expect(isDeepStrictEqual(await own(), before) ? "all" : "fewer", "the Role's rights").toBe("all");
  },
);
