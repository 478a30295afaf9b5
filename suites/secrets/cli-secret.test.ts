// The Secret that the CLI leaves for the operator, on a new cluster and on one that older CLIs have used.
import {
  type Account,
  type CliResult,
  expect,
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
import { deployImage } from "../shared/images.ts";
import { authOf, DOCKER_CONFIG_TYPE, expectPulled, expectResolves } from "./evidence.ts";

const scenario = suite("secrets", {
  needs: ["cli:sync", "operator:repository", "env:registry-gateway"],
  operator: "none",
  judges: ["cli"],
});

const NAME = "hello-registry-auth";

/** Deploys a ready image from a checkout, as a developer who is logged in to its registry. */
async function deploy(
  { cli }: Fixtures,
  { project, repository }: Published,
  how: "run" | "succeeds" = "succeeds",
): Promise<CliResult> {
  const { pinned } = await project.pushFunction({ commit: repository.head });
  await cli.login(project);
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

    await expectResolves(fixtures, project, [{ name }], project.account);
    const { pinned, digest } = await project.pushFunction({ name: "other", reply: "another image" });
    await fixtures.workloads.deploy(pinned, { name: "other", pullSecret: name });
    await expectPulled(project, digest, project.account);
  },
);

scenario(
  "secret-written-one-login",
  {
    title: "The CLI copies only the login for the function's registry into the cluster",
    level: "must",
    basis: "expected",
    source: "No leaked credential: whoever reads the namespace's Secrets must not get the developer's other logins",
    needs: ["env:registry-hosts"],
  },
  async (fixtures) => {
    const { functions, registry, cli, cluster } = fixtures;
    const [hello, other] = await Promise.all([functions.published(), registry.project({ ownHost: {} })]);
    await cli.login(other);

    const written = await handedOver(fixtures, await deploy(fixtures, hello));

    const holds = (secret: Secret, account: Account): boolean =>
      Object.keys(secret.data ?? {}).some((key) =>
        [account.password, authOf(account)].some((text) => secretText(secret, key)?.includes(text)),
      );
    expect(holds(written, hello.project.account), "whether the Secret holds the function's login").toBe(true);
    const holders = (await cluster.list(secrets)).filter((secret) => holds(secret, other.account));
    expect(
      holders.map(({ metadata }) => metadata.name),
      "Secrets that hold the login for another registry",
    ).toEqual([]);
    const sent = await hello.project.requests({ username: other.account.username });
    expect(sent.length > 0, "whether the function's registry was sent that login").toBe(false);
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
    const hello = await fixtures.functions.published({ registry: { private: true } });
    const { project } = hello;
    const expired = await project.addAccount();
    await project.secret({ name: NAME, account: expired });
    await project.revoke(expired);

    const { name } = (await handedOver(fixtures, await deploy(fixtures, hello))).metadata;

    await expectResolves(fixtures, project, [{ name }], project.account);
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

    expect(type, "the type of the registry Secret after the upgrade").toBe(DOCKER_CONFIG_TYPE);
    await expectResolves(fixtures, project, [{ name: metadata.name }], project.account);
  },
);

scenario(
  "secret-upgrade-spares-others",
  {
    title: "The CLI spares a Secret of that name which holds anything else, and either says so or uses another",
    level: "must",
    basis: "expected",
    source: "No lost data: a Secret may hold the only copy of a token",
  },
  async (fixtures) => {
    const { functions, cluster } = fixtures;
    const hello = await functions.published();
    await cluster.putSecret(
      { "config.json": hello.project.dockerConfig(), "provider.token": "only kept here" },
      { name: NAME },
    );
    const before = await cluster.get(secrets, NAME);

    const { output } = await deploy(fixtures, hello, "run");

    const after = await cluster.find(secrets, NAME);
    expect(Object.keys(after?.data ?? {}), "the keys of the user's Secret").toEqual(["config.json", "provider.token"]);
    const changed = Object.keys(before.data ?? {}).filter((key) => after?.data?.[key] !== before.data?.[key]);
    expect(changed, "the keys whose values changed").toEqual([]);
    const resource = await cluster.find(functionResources, functions.get().ref);
    const usesAnother = ((resource && intentOf(resource).registrySecret) ?? NAME) !== NAME;
    expect(usesAnother || output.includes(NAME), "whether the CLI used another Secret, or named this one").toBe(true);
  },
);
