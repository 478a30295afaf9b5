// The pipeline's own Secret. Upstream makes it with the same helper as the operator's, so a fix for one can break it.
import {
  expect,
  type Fixtures,
  FUNCTION_NAME_LABEL,
  type Published,
  secrets,
  secretText,
  serviceAccounts,
  suite,
} from "func-conformance";
import { pushers } from "../shared/images.ts";
import { expectPulled, expectPushed, expectResolves } from "./evidence.ts";

const scenario = suite("secrets", {
  harm: "outage",
  needs: ["cli:remote-build", "env:registry-gateway"],
  operator: "none",
  judges: ["cli"],
});

async function deployRemotely({ cli }: Fixtures, { repository }: Published): Promise<void> {
  const source = ["--remote", "--builder", "s2i", ...cli.gitFlags({ url: repository.url })];
  await cli.succeeds(["deploy", ...source], { cwd: await repository.checkout() });
}

scenario(
  "secret-build-finds-config",
  {
    title: "A remote build pushes to a private registry with the developer's login, and its image is pulled",
    level: "must",
    upstreamTests: ["e2e.TestMatrix_Remote"],
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/building-functions/on_cluster_build.md; pkg/pipelines/tekton/task-s2i.yaml.tmpl: the dockerconfig workspace",
  },
  async (fixtures) => {
    const { functions, cli, cluster, check } = fixtures;
    const hello = await functions.published({ registry: { private: true } });
    const { project, workload } = hello;
    await cli.login(project);
    // Not by --image-pull-secret, which a build from git may lose: that is a defect with a scenario of its own.
    await cluster.patch(serviceAccounts, "default", { imagePullSecrets: [{ name: await project.secret() }] });

    await deployRemotely(fixtures, hello);

    await check("the developer's login pushes", () => expectPushed(project, project.account));
    const { spec } = await workload.ready();
    await check("the node pulls the image", async () => expectPulled(project, await workload.image(), project.account));
    await check("Knative resolves a tag", () =>
      expectResolves(fixtures, project, spec.template.spec.imagePullSecrets, project.account),
    );
  },
);

/** Adds a token to each Secret that a build has used, and makes it anew where the CLI removed it after the build. */
async function addToken({ cluster }: Fixtures): Promise<string[]> {
  const used = cluster
    .history(secrets)
    .map(({ object }) => object)
    .filter(({ metadata, data }) => metadata.labels?.[FUNCTION_NAME_LABEL] === "hello" && data?.["config.json"]);
  const byName = new Map(used.map((secret) => [secret.metadata.name, secret]));
  const stringData = { "provider.token": "only kept here" };
  for (const [name, { metadata, type, data }] of byName) {
    if (await cluster.find(secrets, name)) await cluster.patch(secrets, name, { stringData });
    else await cluster.create(secrets, { metadata: { name, labels: metadata.labels }, type, data, stringData });
  }
  return [...byName.keys()];
}

// Pipelines-as-Code keeps its tokens in the Secret of the same name.
scenario(
  "secret-build-keeps-tokens",
  {
    title: "A remote build with a new login pushes with it, and keeps other keys in the pipeline's Secret",
    level: "must",
    basis: "expected",
    source: "No lost data: Pipelines-as-Code keeps its tokens in that Secret",
  },
  async (fixtures) => {
    const { check, functions, cli, cluster } = fixtures;
    const hello = await functions.published();
    const { project, repository } = hello;
    await cli.login(project);
    await deployRemotely(fixtures, hello);
    const names = await addToken(fixtures);
    expect(names.length, "the function's Secrets that hold config.json").toBeGreaterThan(0);
    const account = await project.addAccount();
    await cli.login(project, account);
    await repository.commit(hello.source({ reply: "v2" }));

    await deployRemotely(fixtures, hello);

    await check("the new login pushes", async () => {
      expect(await pushers(project), "the accounts that pushed").toContain(account.username);
    });
    await check("other keys are kept", { harm: "data-loss" }, async () => {
      for (const name of names) {
        const kept = secretText((await cluster.find(secrets, name)) ?? {}, "provider.token");
        expect(kept, "provider.token in the pipeline's Secret").toBe("only kept here");
      }
    });
  },
);
