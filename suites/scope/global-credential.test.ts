import {
  type Deployed,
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
  harm: "outage",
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
    const { check, functions, middleware } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { registrySecret: undefined });
    await check("the missing Secret is named", { harm: "wrong-result" }, () => complainsOf(resource, GLOBAL));

    await hello.project.secret(source);

    await rebuilt(hello, resource, HEALS);
  },
);

scenario(
  "global-credential-yields-to-own",
  {
    title: "A Function's own registry Secret wins, and the global one stays out of its namespace",
    level: "must",
    harm: "security",
    source: "A team that brings its own login pushes as itself, and cannot read the cluster's",
    judges: ["operator", "operatorCli"],
  },
  async (fixtures) => {
    const { check, functions, middleware, cluster } = fixtures;
    const source = await startWithGlobal(fixtures);
    const hello = await functions.deployed({ middleware: middleware.previous });
    const account = await hello.project.addAccount();
    await hello.project.secret({ ...source, account });

    const resource = await functions.manage(hello);
    await rebuilt(hello, resource);

    await check.equal("the Function's own login pushes", [hello.project.account.username], () =>
      pushers(hello.project),
    );
    await check.equal("the global login is not copied", [], async () =>
      holding(await cluster.list(secrets), account.username),
    );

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
    const { cluster, check } = fixtures;
    const { name, uid } = derived.metadata;

    await cluster.delete(secrets, name);
    await check("it is recreated", () =>
      cluster.until(secrets, name, "come back", ({ metadata }) => metadata.uid !== uid),
    );
    const account = await hello.project.addAccount();
    await hello.project.secret({ ...source, account });

    const rotated = (secret: Secret): unknown => secretText(secret, ".dockerconfigjson")?.includes(account.username);
    await check("it follows its source", () => cluster.until(secrets, name, "get the new credentials", rotated));
    await check.equal("neither causes a build", 1, async () => (await hello.workload.builds()).length, {
      harm: "wrong-result",
    });
  },
);

scenario(
  "derived-secret-cleared",
  {
    title: "When its source goes, a derived Secret and the reference to it go too, until the source is back",
    level: "must",
    harm: "security",
    source: "Deleting a credential then withdraws it everywhere, and leaves no reference to a missing Secret",
  },
  async (fixtures) => {
    const { hello, resource, source, derived } = await derive(fixtures);
    const { cluster, check } = fixtures;
    const { name } = derived.metadata;

    await cluster.delete(secrets, source);
    const isNamed = (service: KnativeService): boolean => pullSecretsOf(service).includes(name);
    await check("the Service drops it", { harm: "wrong-result" }, () =>
      cluster.until(knativeServices, "hello", "drop the pull Secret", (service) => !isNamed(service)),
    );
    await check("the derived Secret goes", () => cluster.gone(secrets, name));
    await check.equal("no build's Secret keeps the login", [], async () => {
      const builders = (await cluster.list(secrets)).filter((secret) => secretText(secret, "config.json"));
      return holding(builders, hello.project.host);
    });
    await check.equal("the function keeps serving", "v1", async () => (await hello.workload.invoke()).reply, {
      harm: "outage",
    });

    await hello.project.secret(source);

    await check("both return with the source", { harm: "outage" }, async () => {
      await cluster.until(knativeServices, "hello", "get the pull Secret back", isNamed);
      await cluster.get(secrets, name);
      await resource.reaches("Ready", HEALS);
    });
  },
);

scenario(
  "derived-secret-holds-one-login",
  {
    title: "Only the login for the function's own registry is copied out of the global credential",
    level: "must",
    harm: "security",
    source: "Whoever can read Secrets in one namespace learns no login for a registry that it does not use",
  },
  async (fixtures) => {
    const { check, cluster, plant } = fixtures;
    const other = { username: "other", password: plant("password-for-elsewhere") };

    const { hello, derived } = await derive(fixtures, { "elsewhere.invalid": other });

    await check.equal(
      "the function's own login is copied",
      [derived.metadata.name],
      () => holding([derived], hello.project.host),
      { harm: "outage" },
    );
    await check.equal("no other login is copied", [], async () =>
      holding(await cluster.list(secrets), "elsewhere.invalid"),
    );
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
    const { cluster, timeline, check } = fixtures;
    const { name } = derived.metadata;
    await timeline.settled(1.5);

    // In the foreground, a Function goes only after all that nothing else owns.
    await cluster.kubectl(["delete", "functions.functions.dev", "hello", "--cascade=foreground", "--wait=false"]);
    await resource.gone();
    await timeline.settled();

    await check("it outlives the Function", () => cluster.get(secrets, name));
    await cluster.delete(knativeServices, "hello");
    await check("it goes with the Service", { after: "it outlives the Function", harm: "security" }, () =>
      cluster.gone(secrets, name),
    );
  },
);
