// The Secret that the CLI leaves for the operator, on a new cluster and on one that older CLIs have used.
import {
  type Account,
  basicAuth,
  type CliResult,
  Failure,
  type Fixtures,
  functionResources,
  intentOf,
  type Published,
  type Secret,
  secrets,
  secretText,
  suite,
} from "func-conformance";
import { refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { DOCKER_CONFIG_TYPE, expectPulled, expectResolves } from "./evidence.ts";

const scenario = suite("secrets", {
  harm: "outage",
  needs: ["cli:sync", "operator:repository", "env:registry-gateway"],
  operator: "none",
  judges: ["cli"],
});

const NAME = "hello-registry-auth";

/** Deploys a ready image from a checkout, as a developer who is logged in to its registry. */
async function deploy(
  { cli }: Fixtures,
  { project, repository }: Published,
  { how = "succeeds", account }: { how?: "run" | "succeeds"; account?: Account } = {},
): Promise<CliResult> {
  const { pinned } = await project.pushFunction({ commit: repository.head });
  await cli.login(project, account);
  const pull = project.private
    ? ["--image-pull-secret", await project.secret({ account: await project.addAccount("pull") })]
    : [];
  return cli[how]([...deployImage(pinned), ...pull], { cwd: await repository.checkout() });
}

/** The Secret that the Function names. */
async function handedOver({ functions, cluster }: Fixtures, { output }: CliResult): Promise<Secret> {
  const resource = await cluster.find(functionResources, functions.get().ref);
  const name = resource && intentOf(resource).registrySecret;
  if (name) return cluster.get(secrets, name);
  const warning = output.split("\n").find((line) => /^(Warning|Error)/i.test(line));
  throw new Failure(`The CLI left no Function that names a registry Secret: ${warning ?? "it gave no warning"}`, {
    cause: warning ?? (resource ? "no authSecretRef" : "no Function"),
  });
}

/** The names of those accounts whose password the Secret holds, in whichever format. */
function loginsIn(secret: Secret, accounts: Record<string, Account>): string[] {
  const content = Object.keys(secret.data ?? {})
    .map((key) => secretText(secret, key))
    .join("\n");
  return Object.entries(accounts).flatMap(([name, account]) =>
    content.includes(account.password) || content.includes(basicAuth(account)) ? name : [],
  );
}

scenario(
  "secret-written-pulls",
  {
    title: "The registry Secret that the CLI writes serves Knative's tag resolver and the kubelet",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_deploy_test.go: the registry Secret becomes the pull Secret; knative/func issue 4081",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published({ registry: { private: true } });
    const { project } = hello;

    const { name } = (await handedOver(fixtures, await deploy(fixtures, hello))).metadata;

    await fixtures.check("Knative resolves a tag", () =>
      expectResolves(fixtures, project, [{ name }], project.account),
    );
    await fixtures.check("the node pulls an image", { after: "Knative resolves a tag" }, async () => {
      const { pinned } = await project.pushFunction({ name: "other", reply: "another image" });
      await fixtures.workloads.deploy(pinned, { name: "other", pullSecret: name });
      await expectPulled(project, pinned, project.account);
    });
  },
);

scenario(
  "secret-written-one-login",
  {
    title: "The CLI copies only the login for the function's registry into the cluster",
    level: "must",
    harm: "security",
    basis: "expected",
    source: "No leaked credential: whoever reads the namespace's Secrets must not get the developer's other logins",
    needs: ["env:registry-hosts"],
  },
  async (fixtures) => {
    const { check, functions, registry, cli, cluster } = fixtures;
    const [hello, other] = await Promise.all([functions.published(), registry.project({ ownHost: {} })]);
    await cli.login(other);

    const written = await handedOver(fixtures, await deploy(fixtures, hello));

    await check.equal(
      "the function's login is copied",
      ["own"],
      () => loginsIn(written, { own: hello.project.account }),
      { harm: "outage" },
    );
    await check.equal("no Secret holds another login", [], async () =>
      (await cluster.list(secrets))
        .filter((secret) => loginsIn(secret, { other: other.account }).length > 0)
        .map(({ metadata }) => metadata.name),
    );
    await check.equal("the registry is sent no other login", [], async () => [
      ...new Set((await hello.project.requests({ username: other.account.username })).map(({ action }) => action)),
    ]);
  },
);

scenario(
  "secret-written-rotated",
  {
    title: "A deploy with a new login brings the registry Secret up to date",
    level: "must",
    basis: "expected",
    source: "Logins expire, and a Secret that keeps a revoked one fails every later rebuild",
  },
  async (fixtures) => {
    const { functions, cluster, check } = fixtures;
    const hello = await functions.published({ registry: { private: true } });
    const { project } = hello;
    const expired = await project.addAccount();
    await deploy(fixtures, hello, { account: expired });
    await project.revoke(expired);

    await check.equal("its own Secret gets the new login", ["new"], async () =>
      loginsIn(await handedOver(fixtures, await deploy(fixtures, hello)), { expired, new: project.account }),
    );

    await cluster.delete(secrets, NAME);
    await project.secret({ name: NAME, account: expired });
    await check("a Secret that kubectl made gets the new login", async () => {
      const { name } = (await handedOver(fixtures, await deploy(fixtures, hello))).metadata;
      await expectResolves(fixtures, project, [{ name }], project.account);
    });
  },
);

// The type of a Secret is immutable, so a CLI that only changes what it writes fails for everyone who has deployed.
scenario(
  "secret-upgrade-replaces",
  {
    title: "The CLI hands over a usable Secret where an older CLI left an Opaque one",
    level: "should",
    basis: "expected",
    source: "knative/func issue 4081; Kubernetes does not let the type of a Secret change",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published({ registry: { private: true } });
    const { project } = hello;
    await fixtures.cluster.putSecret({ "config.json": project.dockerConfig() }, { name: NAME });

    const { type, metadata } = await handedOver(fixtures, await deploy(fixtures, hello));

    await fixtures.check.equal("it has the right type", DOCKER_CONFIG_TYPE, () => type);
    await fixtures.check("Knative resolves a tag", { after: "it has the right type" }, () =>
      expectResolves(fixtures, project, [{ name: metadata.name }], project.account),
    );
  },
);

scenario(
  "secret-upgrade-spares-others",
  {
    title: "The CLI spares a Secret of that name which holds anything else, and either says so or uses another",
    level: "must",
    harm: "data-loss",
    basis: "expected",
    source: "No lost data: a Secret may hold the only copy of a token",
  },
  async (fixtures) => {
    const { check, functions, cluster } = fixtures;
    const hello = await functions.published();
    await cluster.putSecret(
      { "config.json": hello.project.dockerConfig(), "provider.token": "only kept here" },
      { name: NAME },
    );
    const before = await cluster.get(secrets, NAME);

    const result = await deploy(fixtures, hello, { how: "run" });

    if (result.code !== 0) refusal(result, "a Secret that is not its own");
    const after = (await cluster.find(secrets, NAME))?.data ?? {};
    await check.equal("the Secret is left as it was", [], () =>
      Object.keys({ ...before.data, ...after }).filter((key) => after[key] !== before.data?.[key]),
    );
    await check("the CLI uses another Secret, or names this one", { harm: "wrong-result" }, async () => {
      const resource = await cluster.find(functionResources, functions.get().ref);
      const usesAnother = ((resource && intentOf(resource).registrySecret) ?? NAME) !== NAME;
      if (usesAnother || result.output.includes(NAME)) return;
      throw new Failure(`The CLI used no other Secret, and said nothing of ${NAME}.`, { cause: "neither" });
    });
  },
);
