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
import { pushers } from "../images.ts";
import { complainsOf, configure, HEALS, rebuilt } from "../operator-steps.ts";

const scenario = suite("scope", {
  needs: ["operator:global-credential", "operator:builds", "env:registry-gateway"],
  operator: "own",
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

/** A private function that was rebuilt with the global credential, and the Secret that it now pulls with. */
async function derive(fixtures: Fixtures): Promise<Derivation> {
  const { functions, middleware, cluster } = fixtures;
  const source = await startWithGlobal(fixtures);
  const hello = await functions.deployed({ middleware: middleware.previous, registry: { private: true } });
  await hello.project.secret(source);
  const resource = await functions.manage(hello, { registrySecret: undefined });
  await rebuilt(hello, resource);
  const [name = "(none)"] = pullSecretsOf(await hello.workload.service());
  return { hello, resource, source, derived: await cluster.get(secrets, name) };
}

scenario(
  "global-credential-followed",
  { title: "The global credential is found and followed in a namespace that is not watched", level: "should" },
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
  { title: "A Function's own registry Secret wins, and the global one stays out of its namespace", level: "must" },
  async (fixtures) => {
    const { functions, middleware, cluster } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed({ middleware: middleware.previous });
    const account = await hello.project.addAccount();
    await hello.project.secret({ ...source, account });

    await rebuilt(hello, await functions.manage(hello));

    expect(await pushers(hello.project), "the accounts that pushed").toEqual([hello.project.account.username]);
    const copies = (await cluster.list(secrets)).filter((secret) =>
      secretText(secret, ".dockerconfigjson")?.includes(account.username),
    );
    expect(
      copies.map(({ metadata }) => metadata.name),
      "copies of the global credential",
    ).toEqual([]);
  },
);

scenario(
  "derived-secret-repaired",
  { title: "A derived pull Secret is recreated when deleted, and follows its source", level: "should" },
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
    const builders = (await cluster.list(secrets)).flatMap((secret) => secretText(secret, "config.json") ?? []);
    const hosts = builders.flatMap((text) => Object.keys(JSON.parse(text).auths ?? {}));
    expect(hosts, "logins that the builds' Secrets still hold").toEqual([]);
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
  { title: "Only the login for the function's own registry is copied out of the global credential", level: "must" },
  async (fixtures) => {
    const { functions, cluster, plant } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed();
    const config = JSON.parse(hello.project.dockerConfig());
    config.auths["elsewhere.invalid"] = { username: "other", password: plant("password-for-elsewhere") };
    const type = "kubernetes.io/dockerconfigjson";
    await cluster.putSecret({ ".dockerconfigjson": JSON.stringify(config) }, { ...source, type });

    await functions.manageUntil(hello, "Ready", { registrySecret: undefined });

    const documents = (await cluster.list(secrets)).flatMap((secret) => secretText(secret, ".dockerconfigjson") ?? []);
    const hosts = documents.flatMap((text) => Object.keys(JSON.parse(text).auths));
    expect(
      hosts.filter((host) => host !== hello.project.host),
      "logins for other registries",
    ).toEqual([]);
  },
);
