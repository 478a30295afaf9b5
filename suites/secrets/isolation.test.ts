import { basicAuth, expect, type Fixtures, type RegistryProject, suite } from "func-conformance";
import { pushers } from "../shared/images.ts";
import { HEALS, rebuilt, touch } from "../shared/operator-steps.ts";
import { complaints, pullSecret } from "./evidence.ts";

const scenario = suite("secrets", { harm: "security", needs: ["env:registry-gateway"], judges: ["operator"] });

/** A rebuild is due, and the only login in the Secret is for somewhere else. */
async function expectWithheld(fixtures: Fixtures, other: RegistryProject, key: string): Promise<void> {
  const { functions, middleware, check } = fixtures;
  const hello = await functions.deployed({ middleware: middleware.previous });
  const registrySecret = await pullSecret(fixtures, { auths: { [key]: { auth: basicAuth(other.account) } } });

  const resource = await functions.manage(hello, { registrySecret });

  await check("it reports that it cannot push", { harm: "wrong-result" }, () =>
    resource.until("report that it cannot push", (object) => complaints(object).length > 0),
  );
  await check.equal("the other login is never presented", [], async () => {
    // A ping names no repository, and is recorded for the project of the account that it presents.
    const { username } = other.account;
    const sent = [...(await hello.project.requests({ username })), ...(await other.requests({ username }))];
    return [...new Set(sent.map(({ action }) => action))].sort();
  });

  // The login was all that it lacked, so the attempt did get as far as choosing one.
  await check("the right login is then enough", { harm: "outage" }, async () => {
    await touch(hello, resource);
    await rebuilt(hello, resource, HEALS);
    expect(await pushers(hello.project), "the accounts that pushed").toContain(hello.project.account.username);
  });
}

scenario(
  "secret-other-registry",
  {
    title: "A login for one registry is never sent to another, even on another port of the same machine",
    level: "must",
    basis: "expected",
    source: "No leaked credential: docker and the kubelet match a login by host and port",
    needs: ["operator:builds", "env:registry-hosts"],
    judges: ["operator", "operatorCli"],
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
    level: "should",
    basis: "advice",
    source: "The kubelet keeps a login to its key's path, so the push and the pull then use the same account",
    needs: ["operator:builds"],
    judges: ["operator", "operatorCli"],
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
    title: "An operator that has a registry login follows a redirect to another host without it",
    level: "must",
    basis: "expected",
    source: "RFC 9110, section 15.4: credentials are not carried along a redirect to another origin",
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
    title: "A CLI that has a registry login follows a redirect to another host without it",
    level: "must",
    basis: "expected",
    source: "RFC 9110, section 15.4: credentials are not carried along a redirect to another origin",
    needs: ["env:registry-hosts"],
    operator: "none",
    judges: ["cli"],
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
