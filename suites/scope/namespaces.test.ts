import { type Fixtures, type FunctionResource, knativeServices, suite } from "func-conformance";
import { cloned, complainsOf, HEALS, rebuilt } from "../shared/operator-steps.ts";

const INSTALL_MODES = "func-operator v0.3.2, test/e2e/bundle_test.go";

const scenario = suite("scope", { harm: "security", judges: ["operator"] });
const scoped = suite("scope", {
  harm: "security",
  judges: ["operator"],
  needs: ["operator:watch-namespace"],
  operator: "own",
});

/** Creates a Function of that name in each namespace, and checks that operators take up those in `watched` alone. */
async function servesOnly(fixtures: Fixtures, watched: string[], others: string[], name = "hello"): Promise<void> {
  const { functions, timeline, check } = fixtures;
  const hello = await functions.published({ name });
  const create = (namespace: string): Promise<FunctionResource> =>
    functions.create({ name, namespace, url: hello.repository.url });
  const ignored = await Promise.all(others.map(create));
  const served = await Promise.all(watched.map(create));
  await check(`${name} is served where it is watched`, { harm: "outage" }, async () => {
    for (const resource of served) await resource.reaches("SourceReady");
  });
  await cloned(fixtures, hello);
  if (others.length === 0) return;
  await check.equal(`${name} is served nowhere else`, [], async () => {
    await timeline.settled();
    const all = await Promise.all(ignored.map((resource) => resource.read()));
    return all.flatMap(({ status, metadata }) => (status ? metadata.namespace : []));
  });
}

scoped(
  "scope-own-namespace",
  {
    title: "An operator that watches only its own namespace serves no other",
    level: "must",
    upstreamTests: ["bundle / OwnNamespace, inside", "bundle / OwnNamespace, outside"],
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const watch = [await fixtures.operators.systemNamespace()];
    await fixtures.operators.start({ watch });

    await servesOnly(fixtures, watch, [fixtures.namespace]);
  },
);

scoped(
  "scope-single-namespace",
  {
    title: "An operator that watches one namespace serves no other, not even its own",
    level: "must",
    upstreamTests: ["bundle / SingleNamespace, inside", "bundle / SingleNamespace, outside"],
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const { operators, namespace } = fixtures;
    await operators.start({ watch: [namespace] });

    await servesOnly(fixtures, [namespace], [await operators.systemNamespace()]);
  },
);

scoped(
  "scope-several-namespaces",
  {
    title: "WATCH_NAMESPACE takes a list, and the operator serves exactly those",
    level: "must",
    upstreamTests: ["bundle / MultiNamespace, inside", "bundle / MultiNamespace, outside"],
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const { operators, cluster, namespace } = fixtures;
    const watch = [namespace, await cluster.newNamespace("second")];
    await operators.start({ watch });

    await servesOnly(fixtures, watch, [await cluster.newNamespace("third")]);
  },
);

scoped(
  "scope-two-instances",
  {
    title: "Two operators with a namespace each keep to their own",
    level: "must",
    upstreamTests: ["bundle / two instances, inside", "bundle / two instances, outside"],
    basis: "documented",
    source: INSTALL_MODES,
  },
  async (fixtures) => {
    const { operators, cluster, namespace } = fixtures;
    const other = await cluster.newNamespace();
    const [, second] = await Promise.all([
      operators.start({ watch: [namespace] }),
      operators.start({ watch: [other] }),
    ]);
    await servesOnly(fixtures, [namespace, other], []);

    await second.stop();

    await servesOnly(fixtures, [namespace], [other], "later");
  },
);

scenario(
  "scope-all-namespaces",
  {
    title: "An operator that is not limited serves every namespace, new ones included",
    level: "must",
    upstreamTests: ["bundle / AllNamespaces"],
    harm: "outage",
    basis: "documented",
    source: INSTALL_MODES,
  },
  async (fixtures) => {
    const { functions, cluster, check } = fixtures;
    const namespaces = { first: fixtures.namespace, second: await cluster.newNamespace() };

    for (const [which, namespace] of Object.entries(namespaces)) {
      const hello = await functions.deployed({ namespace });
      await check(`the ${which} namespace is served`, () => functions.manageUntil(hello, "Ready"));
      await cloned(fixtures, hello, `the ${which} namespace's repository is cloned`);
    }
  },
);

scoped(
  "scope-namespaced-roles",
  {
    title: "With rights in the watched namespace and its own alone, an operator follows a plain Secret and rebuilds",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A team can then install an operator without cluster-wide rights, and add a Secret after its Function",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds"],
  },
  async ({ check, functions, operators, middleware }) => {
    await operators.start({ rights: "namespaced" });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: "plain-login" });
    await check("the missing Secret is named", { harm: "wrong-result" }, () => complainsOf(resource, "plain-login"));

    await hello.project.secret({ name: "plain-login" });

    await rebuilt(hello, resource, HEALS);
  },
);

scenario(
  "scope-secret-of-other-namespace",
  {
    title: "A Secret of the same name in another namespace is never used",
    level: "must",
    basis: "expected",
    source: "Kubernetes API conventions: a LocalObjectReference names an object in the referrer's own namespace",
    needs: ["env:git-gateway"],
    operator: "own",
  },
  async ({ check, functions, operators }) => {
    await operators.start();
    const hello = await functions.published({ git: { private: true } });
    const gitSecret = await hello.repository.secret({ namespace: await operators.systemNamespace() });

    await check("the source is not ready", { harm: "wrong-result" }, () =>
      functions.manageUntil(hello, "SourceReady", { gitSecret, status: "False" }),
    );

    // The operator does log in with a Secret that is beside its Function.
    const control = await functions.published({ name: "control", git: { private: true } });
    await functions.manageUntil(control, "SourceReady");
    await control.repository.sees("a login with the Secret of the Function's own namespace", { auth: "accepted" });
    await check.equal("its login is never presented", [], async () => [
      ...new Set((await hello.repository.requests({ auth: "accepted" })).map(({ username }) => username)),
    ]);
  },
);

scenario(
  "scope-namespace-in-func-yaml",
  {
    title: "A rebuild stays in the Function's namespace, whichever one func.yaml names",
    level: "must",
    basis: "expected",
    source: "Kubernetes API conventions: a namespaced object gives its author no power over another namespace",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds"],
  },
  async ({ check, functions, cluster, middleware }) => {
    const elsewhere = await cluster.newNamespace();
    const funcYaml = { namespace: elsewhere, deploy: { namespace: elsewhere } };
    const [hello, namesake] = [
      await functions.deployed({ middleware: middleware.previous, funcYaml }),
      await functions.deployed({ namespace: elsewhere }),
    ];

    await check("its own Service is rebuilt", { harm: "outage" }, async () =>
      rebuilt(hello, await functions.manage(hello)),
    );

    await check.equal("the other namespace is left alone", [namesake.pinned], async () =>
      (await cluster.list(knativeServices, { namespace: elsewhere })).map(
        ({ spec }) => spec.template.spec.containers[0]?.image,
      ),
    );
  },
);
