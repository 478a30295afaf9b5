import { expect, type Fixtures, type FunctionResource, knativeServices, suite } from "func-conformance";
import { complainsOf, HEALS, rebuilt } from "../shared/operator-steps.ts";
import { expectCloned } from "./taken-up.ts";

const INSTALL_MODES = "func-operator v0.3.2, test/e2e/bundle_test.go";

const scenario = suite("scope", { judges: ["operator"] });
const scoped = suite("scope", { judges: ["operator"], needs: ["operator:watch-namespace"], operator: "own" });

const SERVED = "the namespaces that were served";

/** Creates a Function in each namespace, and says in which of them an operator took it up. */
async function served(fixtures: Fixtures, expected: string[], others: string[], name = "hello"): Promise<string[]> {
  const { functions, timeline } = fixtures;
  const hello = await functions.published();
  const create = (namespace: string): Promise<FunctionResource> =>
    functions.create({ name, namespace, url: hello.repository.url });
  const ignored = await Promise.all(others.map(create));
  const watched = await Promise.all(expected.map(create));
  for (const resource of watched) await resource.reaches("SourceReady");
  await expectCloned(fixtures, hello);
  await timeline.settled();
  const all = await Promise.all([...watched, ...ignored].map((resource) => resource.read()));
  return all.flatMap(({ status, metadata }) => (status ? (metadata.namespace ?? []) : []));
}

scoped(
  "scope-own-namespace",
  {
    title: "An operator that watches only its own namespace serves no other",
    level: "must",
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const watch = [await fixtures.operators.systemNamespace()];
    await fixtures.operators.start({ watch });

    expect(await served(fixtures, watch, [fixtures.namespace]), SERVED).toEqual(watch);
  },
);

scoped(
  "scope-single-namespace",
  {
    title: "An operator that watches one namespace serves no other, not even its own",
    level: "must",
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const { operators, namespace } = fixtures;
    await operators.start({ watch: [namespace] });

    expect(await served(fixtures, [namespace], [await operators.systemNamespace()]), SERVED).toEqual([namespace]);
  },
);

scoped(
  "scope-several-namespaces",
  {
    title: "WATCH_NAMESPACE takes a list, and the operator serves exactly those",
    level: "must",
    basis: "documented",
    source: INSTALL_MODES,
    covers: ["WATCH_NAMESPACE"],
  },
  async (fixtures) => {
    const { operators, cluster, namespace } = fixtures;
    const watch = [namespace, await cluster.newNamespace("second")];
    await operators.start({ watch });

    expect(await served(fixtures, watch, [await cluster.newNamespace("third")]), SERVED).toEqual(watch);
  },
);

scoped(
  "scope-two-instances",
  {
    title: "Two operators with a namespace each keep to their own",
    level: "must",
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
    expect(await served(fixtures, [namespace, other], []), SERVED).toEqual([namespace, other]);

    await second.stop();

    expect(await served(fixtures, [namespace], [other], "later"), SERVED).toEqual([namespace]);
  },
);

scenario(
  "scope-all-namespaces",
  {
    title: "An operator that is not limited serves every namespace, new ones included",
    level: "must",
    basis: "documented",
    source: INSTALL_MODES,
  },
  async (fixtures) => {
    const both = [fixtures.namespace, await fixtures.cluster.newNamespace()];

    for (const namespace of both) {
      const hello = await fixtures.functions.deployed({ namespace });
      await fixtures.functions.manageUntil(hello, "Ready");
      await expectCloned(fixtures, hello);
    }
  },
);

scoped(
  "scope-namespaced-roles",
  {
    title: "With rights in the watched namespace and its own alone, an operator follows a plain Secret and rebuilds",
    level: "should",
    basis: "advice",
    source: "A team can then install an operator without cluster-wide rights, and add a Secret after its Function",
    judges: ["operator", "operatorCli"],
    needs: ["operator:builds"],
  },
  async ({ functions, operators, middleware }) => {
    await operators.start({ rights: "namespaced" });
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: "plain-login" });
    await complainsOf(resource, "plain-login");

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
  async ({ functions, operators }) => {
    await operators.start();
    const hello = await functions.published({ git: { private: true } });
    const gitSecret = await hello.repository.secret({ namespace: await operators.systemNamespace() });

    await functions.manageUntil(hello, "SourceReady", { gitSecret, status: "False" });

    // The operator does log in with a Secret that is beside its Function.
    const control = await functions.published({ name: "control", git: { private: true } });
    await functions.manageUntil(control, "SourceReady");
    await control.repository.sees("a login with the Secret of the Function's own namespace", { auth: "accepted" });
    expect(await hello.repository.requests({ auth: "accepted" }), "logins at the git server").toEqual([]);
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
  async ({ functions, cluster, middleware }) => {
    const elsewhere = await cluster.newNamespace();
    const funcYaml = { namespace: elsewhere, deploy: { namespace: elsewhere } };
    const [hello, namesake] = [
      await functions.deployed({ middleware: middleware.previous, funcYaml }),
      await functions.deployed({ namespace: elsewhere }),
    ];

    await rebuilt(hello, await functions.manage(hello));

    const images = (await cluster.list(knativeServices, { namespace: elsewhere })).map(
      ({ spec }) => spec.template.spec.containers[0]?.image,
    );
    expect(images, "the images in the namespace that func.yaml names").toEqual([namesake.pinned]);
  },
);
