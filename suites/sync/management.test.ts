// Whether a deploy writes a Function and its credentials, and what it leaves alone in one that exists.
import { join } from "node:path";
import {
  expect,
  type Fixtures,
  functionResources,
  intentOf,
  type Published,
  secrets,
  secretText,
  suite,
  writeFiles,
} from "func-conformance";
import { deployImage } from "../shared/images.ts";
import { type HandOver, type HandOverOptions, handOver } from "./hand-over.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:sync", "operator:repository"] });

/** The Secrets that hold the project's password, whatever they are called. */
async function secretsWithLogin(cluster: Fixtures["cluster"], { project }: Published): Promise<string[]> {
  const { username, password } = project.account;
  const forms = [password, Buffer.from(`${username}:${password}`).toString("base64")];
  return (await cluster.list(secrets)).flatMap((secret) => {
    const texts = Object.keys(secret.data ?? {}).map((key) => secretText(secret, key));
    return texts.some((text) => forms.some((form) => text?.includes(form))) ? secret.metadata.name : [];
  });
}

async function functionNames(cluster: Fixtures["cluster"]): Promise<string[]> {
  return (await cluster.list(functionResources)).map(({ metadata }) => metadata.name);
}

scenario(
  "sync-management-disabled",
  {
    title: "With --management-disabled no Function is created, and no credentials are stored",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_deploy.md: --management-disabled",
    covers: ["--management-disabled"],
  },
  async (fixtures) => {
    const { check, cluster, functions } = fixtures;
    const hello = await functions.published();
    const before = await secretsWithLogin(cluster, hello);

    await handOver(fixtures, hello, { cwd: await hello.repository.checkout(), flags: ["--management-disabled"] });

    await hello.workload.ready();
    await check.equal("no Function", [], () => functionNames(cluster));
    await check.equal("no Secret holds the login", before, () => secretsWithLogin(cluster, hello), {
      harm: "security",
    });
    await check.equal("a Function without the flag", ["hello"], async () => {
      // A new checkout, because func.yaml remembers the flag.
      await handOver(fixtures, hello, { cwd: await hello.repository.checkout() });
      return functionNames(cluster);
    });
  },
);

scenario(
  "sync-keeps-user-fields",
  {
    title: "A deploy keeps the git Secret and the update policy that a user set on the Function",
    level: "should",
    harm: "data-loss",
    basis: "expected",
    source: "No lost data: a client that updates a Kubernetes object keeps the fields that others set",
    needs: ["operator:auto-update"],
  },
  async (fixtures) => {
    const { check, functions } = fixtures;
    const hello = await functions.published({ git: { private: true } });
    await hello.repository.commit({}, { branch: "next" });
    const resource = await functions.manage(hello, { autoUpdate: false, registrySecret: undefined });

    const { expectLocation } = await handOver(fixtures, hello, { cwd: await hello.repository.checkout("next") });

    const { autoUpdate, gitSecret } = intentOf(await resource.read());
    await check("the branch is updated", { harm: "wrong-result" }, () => expectLocation({ ref: "next" }));
    await check.equal("the update policy", false, () => autoUpdate);
    await check.equal("the git Secret", "hello-git", () => gitSecret);
  },
);

scenario(
  "sync-authfile-credentials",
  {
    title: "Credentials from --registry-authfile are handed over to the operator",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "CI often has no other login, and without one the operator cannot push a rebuild",
    needs: ["env:registry-gateway"],
    covers: ["--registry-authfile"],
  },
  async ({ cli, functions, cluster }) => {
    const hello = await functions.published();
    const { project, repository } = hello;
    const { image } = await project.pushFunction();
    const home = await cli.home();
    await writeFiles(home, { "ci-auth.json": project.dockerConfig() });

    await cli.succeeds([...deployImage(image), "--registry-authfile", join(home, "ci-auth.json")], {
      cwd: await repository.checkout(),
    });

    const name = intentOf(await functions.get().read()).registrySecret;
    expect(name, "the Function's registry Secret").toBeDefined();
    expect(await secretsWithLogin(cluster, hello), "the Secrets that hold the login").toContain(name);
  },
);

scenario(
  "sync-delete-cleans-up",
  {
    title: "delete removes the Function and the credentials that the deploy made",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_delete.md: --all removes all that was created for a function",
  },
  async (fixtures) => {
    const { check, cli, cluster, functions } = fixtures;
    const hello = await functions.published();
    const cwd = await hello.repository.checkout();
    const before = await secretsWithLogin(cluster, hello);
    await handOver(fixtures, hello, { cwd });
    const resource = functions.get();
    await resource.read();
    const made = (await secretsWithLogin(cluster, hello)).filter((name) => !before.includes(name));

    await cli.succeeds(["delete"], { cwd });

    await check("the Function goes", () => resource.gone());
    // Only the gateway is sure to demand a login.
    await check("the deploy had stored the login", { needs: ["env:registry-gateway"] }, () => {
      expect(made, "the Secrets that it made").not.toEqual([]);
    });
    await check("the login goes", { harm: "security" }, async () => {
      for (const name of made) await cluster.gone(secrets, name);
    });
  },
);

scenario(
  "sync-settings",
  {
    title:
      "Flag, variable and func.yaml decide whether a Function is written and what it names, and the deploy stands without one",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_deploy.md: --management-disabled; pkg/operator/sync_test.go",
    covers: ["--management-disabled", "FUNC_MANAGEMENT_DISABLED", "func.yaml deploy.managementDisabled"],
  },
  async (fixtures) => {
    const { check, cluster, functions, git } = fixtures;
    const mirror = await git.repository({});
    const disabled = { deploy: { managementDisabled: true } };
    const env = { FUNC_MANAGEMENT_DISABLED: "true" };
    type Case = HandOverOptions & { funcYaml?: Record<string, unknown> };
    const deployed = async (name: string, { funcYaml, ...options }: Case): Promise<HandOver & Published> => {
      const hello = await functions.published({ name, funcYaml });
      const handedOver = await handOver(fixtures, hello, { ...options, cwd: await hello.repository.checkout() });
      await hello.workload.ready();
      return { ...hello, ...handedOver };
    };
    const withoutFunction: Record<string, Case> = {
      variable: { env },
      saved: { funcYaml: disabled },
      forbidden: { faults: [{ when: ({ resource }) => resource === "functions", status: 403 }] },
    };

    for (const [name, options] of Object.entries(withoutFunction)) {
      await check.equal(name, "no Function", async () => {
        await deployed(name, options);
        return (await cluster.find(functionResources, name)) ? "a Function" : "no Function";
      });
    }
    await check("flag", async () => {
      const { expectLocation, repository } = await deployed("flag", {
        funcYaml: disabled,
        env,
        flags: ["--management-disabled=false"],
      });
      await expectLocation({ url: repository.url, ref: "main", dir: "." });
    });
    await check("saved-repository", async () => {
      const funcYaml = { build: { git: { url: mirror.url, revision: "release", contextDir: "hello" } } };
      const { expectLocation } = await deployed("saved-repository", { funcYaml });
      await expectLocation({ url: mirror.url, ref: "release", dir: "hello" });
    });
  },
);

scenario(
  "sync-updates-existing",
  {
    upstreamTests: ["knative.TestInt_OperatorSync", "k8s.TestInt_OperatorSync", "keda.TestInt_OperatorSync"],
    title: "A deploy updates the Function that reports its name, whatever that is called, and marks it as deployed",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, pkg/operator/sync_test.go: TestSyncFunctionCR_UpdateExistingByStatusName",
  },
  async (fixtures) => {
    const { check, cluster, functions } = fixtures;
    const hello = await functions.published();
    await hello.repository.commit({}, { branch: "next" });
    const mark = "functions.knative.dev/last-deployed";
    const annotations = { "example.com/owner": "blue", [mark]: "2020-01-01T00:00:00Z" };
    const resource = await functions.manage(hello, { name: "by-hand", annotations, registrySecret: undefined });
    await cluster.kube.patch(functionResources, resource.ref, { status: { name: "hello" } }, "status");

    const { expectLocation } = await handOver(fixtures, hello, { cwd: await hello.repository.checkout("next") });

    const found = (await resource.read()).metadata.annotations ?? {};
    await check.equal("Functions", ["by-hand"], () => functionNames(cluster));
    await check("ref", () => expectLocation({ ref: "next" }, "by-hand"));
    await check.equal("another's annotation", "blue", () => found["example.com/owner"], { harm: "data-loss" });
    await check.equal(
      "a later last-deployed",
      true,
      () => Date.parse(found[mark] ?? "") > Date.parse(annotations[mark]),
    );
  },
);
