import { expect, type Fixtures, type RegistryProject, suite } from "func-conformance";
import { authOf, complaints, pullSecret } from "./evidence.ts";

const scenario = suite("secrets", { needs: ["env:registry-gateway"] });

/** A rebuild is due, and the only login in the Secret is for somewhere else. */
async function expectWithheld(fixtures: Fixtures, other: RegistryProject, key: string): Promise<void> {
  const { functions, middleware, timeline } = fixtures;
  const hello = await functions.deployed({ middleware: middleware.previous });
  const registrySecret = await pullSecret(fixtures, { auths: { [key]: { auth: authOf(other.account) } } });

  const resource = await functions.manage(hello, { registrySecret });

  await resource.until("report that it cannot push", (object) => complaints(object).length > 0);
  await timeline.settled();
  // A ping names no repository, and is recorded for the project of the account that it presents.
  const { username } = other.account;
  const sent = [...(await hello.project.requests({ username })), ...(await other.requests({ username }))];
  expect(sent.length, "requests that presented the other login").toBe(0);
}

scenario(
  "secret-other-registry",
  {
    title: "A login for one registry is never sent to another, even on another port of the same machine",
    level: "must",
    needs: ["env:registry-hosts"],
  },
  async (fixtures) => {
    const other = await fixtures.registry.project({ ownHost: {} });
    await expectWithheld(fixtures, other, other.host);
  },
);

scenario(
  "secret-other-repository",
  {
    title: "A login for one path in a registry is never sent for another",
    level: "must",
  },
  async (fixtures) => {
    const other = await fixtures.registry.project();
    await expectWithheld(fixtures, other, other.prefix);
  },
);

/** The subjects fetched a blob from the host that the registry sent them to, and took no login there. */
async function expectAnonymousDownloads(project: RegistryProject): Promise<void> {
  const downloads = await project.requests({ action: "redirected", client: "other" });
  expect([...new Set(downloads.map(({ auth }) => auth))], "how the blob store was approached").toEqual(["anonymous"]);
}

scenario(
  "secret-redirect-operator",
  {
    title: "The operator's registry login does not follow a redirect to another host",
    level: "must",
    needs: ["env:registry-hosts"],
  },
  async ({ functions, registry }) => {
    const project = await registry.project({ ownHost: { redirectBlobs: true } });
    const hello = await functions.deployed({ registry: project });

    const resource = await functions.manage(hello);

    // The middleware's version is in the image's configuration, which is a blob.
    await resource.reaches("MiddlewareUpToDate");
    await expectAnonymousDownloads(project);
  },
);

scenario(
  "secret-redirect-cli",
  {
    title: "A registry login that the CLI uses does not follow a redirect to another host",
    level: "must",
    needs: ["env:registry-hosts"],
    operator: "none",
  },
  async ({ workloads, registry, cli }) => {
    const project = await registry.project({ ownHost: { redirectBlobs: true } });
    const { pinned } = await project.pushFunction();
    const { namespace = "" } = (await workloads.deploy(pinned, { pullSecret: await project.secret() })).ref;
    await cli.login(project);

    await cli.succeeds(["describe", "hello", "-n", namespace, "-o", "json"]);

    await expectAnonymousDownloads(project);
  },
);
