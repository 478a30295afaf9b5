import {
  type Deployed,
  expect,
  type Fixtures,
  type FunctionResource,
  type KnativeService,
  knativeServices,
  type Secret,
  secrets,
  secretText,
  suite,
} from "func-conformance";
import { pushers } from "../shared/images.ts";
import { complainsOf, configure, HEALS, rebuilt } from "../shared/operator-steps.ts";

const scenario = suite("scope", {
  needs: ["operator:global-credential", "operator:builds", "env:registry-gateway"],
  operator: "own",
  basis: "advice",
  judges: ["operator"],
});
const GLOBAL = "global-login";

/** Starts an operator that does not watch its own namespace, and resolves with where its global credential belongs. */
async function startWithGlobal(fixtures: Fixtures): Promise<{ namespace: string; name: string }> {
  await configure(fixtures, { registrySecret: GLOBAL });
  await fixtures.operators.start({ rights: "namespaced" });
  return { namespace: await fixtures.operators.systemNamespace(), name: GLOBAL };
}

function pullSecretsOf({ spec }: KnativeService): string[] {
  return (spec.template.spec.imagePullSecrets ?? []).flatMap(({ name }) => name ?? []);
}

interface Derivation {
  hello: Deployed;
  resource: FunctionResource;
  source: { namespace: string; name: string };
  derived: Secret;
}

/** The names of the Secrets that have the text in a docker config. */
function holding(all: Secret[], text: string): string[] {
  return all
    .filter((secret) => [".dockerconfigjson", "config.json"].some((key) => secretText(secret, key)?.includes(text)))
    .map(({ metadata }) => metadata.name);
}

/** A private function that was rebuilt with the global credential, and the Secret that it now pulls with. */
async function derive(fixtures: Fixtures, otherLogins: Record<string, object> = {}): Promise<Derivation> {
  const { functions, middleware, cluster } = fixtures;
  const source = await startWithGlobal(fixtures);
  const hello = await functions.deployed({ middleware: middleware.previous, registry: { private: true } });
  const auths = { ...JSON.parse(hello.project.dockerConfig()).auths, ...otherLogins };
  const type = "kubernetes.io/dockerconfigjson";
  await cluster.putSecret({ ".dockerconfigjson": JSON.stringify({ auths }) }, { ...source, type });
  const resource = await functions.manage(hello, { registrySecret: undefined });
  await rebuilt(hello, resource);
  const [name = "(none)"] = pullSecretsOf(await hello.workload.service());
  return { hello, resource, source, derived: await cluster.get(secrets, name) };
}

scenario(
  "global-credential-followed",
  {
    title: "The global credential is found and followed in a namespace that is not watched",
    level: "should",
    source: "One credential can then serve every namespace, and be added after the Functions that need it",
    judges: ["operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, middleware } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: undefined });
    await complainsOf(resource, GLOBAL);

    await hello.project.secret(source);

    await rebuilt(hello, resource, HEALS);
  },
);

scenario(
  "global-credential-yields-to-own",
  {
    title: "A Function's own registry Secret wins, and the global one stays out of its namespace",
    level: "must",
    source: "A team that brings its own login pushes as itself, and cannot read the cluster's",
    judges: ["operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, middleware, cluster } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed({ middleware: middleware.previous });
    const account = await hello.project.addAccount();
    await hello.project.secret({ ...source, account });

    const resource = await functions.manage(hello);
    await rebuilt(hello, resource);

    expect(await pushers(hello.project), "the accounts that pushed").toEqual([hello.project.account.username]);
    expect(holding(await cluster.list(secrets), account.username), "copies of the global credential").toEqual([]);

    // It was the Function's own Secret that kept the global one out.
    await resource.patch({ spec: { registry: { authSecretRef: null } } });
    await cluster.untilList(
      secrets,
      "a copy of the global credential, once the Function has no Secret",
      (all) => holding(all, account.username).length > 0,
    );
  },
);

scenario(
  "derived-secret-repaired",
  {
    title: "A derived pull Secret is recreated when deleted, and follows its source",
    level: "should",
    source: "A copy that is lost or stale stops new pods from pulling, long after the change that caused it",
  },
  async (fixtures) => {
    const { hello, source, derived } = await derive(fixtures);
    const { cluster } = fixtures;
    const { name, uid } = derived.metadata;

    await cluster.delete(secrets, name);
    await cluster.until(secrets, name, "come back", ({ metadata }) => metadata.uid !== uid);
    const account = await hello.project.addAccount();
    await hello.project.secret({ ...source, account });

    const rotated = (secret: Secret): unknown => secretText(secret, ".dockerconfigjson")?.includes(account.username);
    await cluster.until(secrets, name, "get the new credentials", rotated);
    expect(await hello.workload.builds(), "the builds").toHaveLength(1);
  },
);

scenario(
  "derived-secret-cleared",
  {
    title: "When its source goes, a derived Secret and the reference to it go too, until the source is back",
    level: "must",
    source: "Deleting a credential then withdraws it everywhere, and leaves no reference to a missing Secret",
  },
  async (fixtures) => {
    const { hello, resource, source, derived } = await derive(fixtures);
    const { cluster } = fixtures;
    const { name } = derived.metadata;

    await cluster.delete(secrets, source);
    await cluster.until(
      knativeServices,
      "hello",
      "drop the pull Secret",
      (service) => !pullSecretsOf(service).includes(name),
    );
    await cluster.gone(secrets, name);
    const builders = (await cluster.list(secrets)).filter((secret) => secretText(secret, "config.json"));
    expect(holding(builders, hello.project.host), "the builds' Secrets that still hold the login").toEqual([]);
    expect(await hello.workload.invoke()).toMatchObject({ reply: "v1" });
    await hello.project.secret(source);

    await cluster.until(knativeServices, "hello", "get the pull Secret back", (service) =>
      pullSecretsOf(service).includes(name),
    );
    await cluster.get(secrets, name);
    await resource.reaches("Ready", HEALS);
  },
);

scenario(
  "derived-secret-holds-one-login",
  {
    title: "Only the login for the function's own registry is copied out of the global credential",
    level: "must",
    source: "Whoever can read Secrets in one namespace learns no login for a registry that it does not use",
  },
  async (fixtures) => {
    const { cluster, plant } = fixtures;
    const other = { username: "other", password: plant("password-for-elsewhere") };

    const { hello, derived } = await derive(fixtures, { "elsewhere.invalid": other });

    expect(holding([derived], hello.project.host).length, "pull Secrets with the function's own login").toBe(1);
    expect(holding(await cluster.list(secrets), "elsewhere.invalid"), "Secrets with the other login").toEqual([]);
  },
);

scenario(
  "derived-secret-outlives-function",
  {
    title: "A derived pull Secret stays for as long as the workload that pulls with it",
    level: "should",
    source: "Deleting a Function leaves its workload running, whose next Pod would otherwise fail to pull",
    needs: ["env:garbage-collection"],
  },
  async (fixtures) => {
    const { resource, derived } = await derive(fixtures);
    const { cluster, timeline } = fixtures;
    const { name } = derived.metadata;
    await timeline.settled();

    // In the foreground, a Function goes only after all that nothing else owns.
    await cluster.kubectl(["delete", "functions.functions.dev", "hello", "--cascade=foreground", "--wait=false"]);
    await resource.gone();
    await timeline.settled();

    expect(Boolean(await cluster.find(secrets, name)), "the pull Secret is still there").toBe(true);
    await cluster.delete(knativeServices, "hello");
    await cluster.gone(secrets, name);
  },
);
