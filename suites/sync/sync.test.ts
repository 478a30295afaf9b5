import { join, posix } from "node:path";
import {
  type CliOptions,
  expect,
  type Fixtures,
  type FunctionObject,
  functionResources,
  intentOf,
  type Published,
  secrets,
  secretText,
  startApiProxy,
  suite,
  writeFiles,
} from "func-conformance";
import { table } from "../deploy/table.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:sync", "operator:repository"] });

/** The repository that a Function names, in either spelling. */
function locationOf(object: FunctionObject): { url: string; ref: string | undefined; dir: string } {
  const { url, branch, revision, dir = "." } = intentOf(object);
  return { url, ref: (branch ?? revision)?.replace(/^refs\/heads\//, ""), dir: posix.join(dir, ".") };
}

/** Logs in, pushes a ready image, and returns the command line that deploys it. */
async function readyToDeploy(cli: Fixtures["cli"], { project }: Published): Promise<string[]> {
  await cli.login(project);
  return deployImage((await project.pushFunction()).image);
}

/** The Secrets that hold the project's password, whatever they are called. */
async function secretsWithLogin(cluster: Fixtures["cluster"], { project }: Published): Promise<string[]> {
  const { username, password } = project.account;
  const forms = [password, Buffer.from(`${username}:${password}`).toString("base64")];
  return (await cluster.list(secrets)).flatMap((secret) => {
    const texts = Object.keys(secret.data ?? {}).map((key) => secretText(secret, key));
    return texts.some((text) => forms.some((form) => text?.includes(form))) ? secret.metadata.name : [];
  });
}

scenario(
  "sync-creates-function",
  {
    title: "A deploy from a checkout creates a Function that names the repository and the branch",
    level: "must",
    basis: "documented",
    source: "knative/func v1.23, schema/func_yaml-schema.json: managementDisabled; pkg/operator/sync_test.go",
  },
  async ({ cli, functions }) => {
    const hello = await functions.published();
    const { repository } = hello;
    await repository.commit(hello.source({ reply: "v2" }), { branch: "feature/x" });

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd: await repository.checkout("feature/x") });

    expect(locationOf(await functions.get().read())).toEqual({ url: repository.url, ref: "feature/x", dir: "." });
  },
);

scenario(
  "sync-management-disabled",
  {
    title: "With --management-disabled no Function is created, and no credentials are stored",
    level: "must",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_deploy.md: --management-disabled",
    covers: ["--management-disabled"],
  },
  async ({ cli, functions, cluster }) => {
    const hello = await functions.published();
    const deploy = await readyToDeploy(cli, hello);
    const before = await secretsWithLogin(cluster, hello);

    await cli.succeeds([...deploy, "--management-disabled"], { cwd: await hello.repository.checkout() });

    await hello.workload.ready();
    expect((await cluster.list(functionResources)).length, "the number of Functions").toBe(0);
    expect(await secretsWithLogin(cluster, hello), "the Secrets that hold the login").toEqual(before);

    // A new checkout, because func.yaml remembers the flag.
    await cli.succeeds(deploy, { cwd: await hello.repository.checkout() });
    expect((await cluster.list(functionResources)).length, "the number of Functions without the flag").toBe(1);
  },
);

scenario(
  "sync-subdirectory",
  {
    title: "A deploy from a subdirectory records that directory",
    level: "should",
    basis: "expected",
    source: "A Function that names the wrong directory makes the operator read another function, or none",
    needs: ["operator:subdirectory"],
  },
  async ({ cli, functions }) => {
    const hello = await functions.published({ dir: "functions/hello" });
    const cwd = join(await hello.repository.checkout(), "functions", "hello");

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd });

    expect(locationOf(await functions.get().read()).dir, "the Function's directory").toBe("functions/hello");
  },
);

scenario(
  "sync-subdirectory-and-commit",
  {
    title: "A deploy from a subdirectory of a detached checkout records that directory and that commit",
    level: "should",
    basis: "advice",
    source: "CI deploys from a detached checkout, and a guessed branch would have other code rebuilt",
    needs: ["operator:subdirectory"],
  },
  async ({ cli, functions }) => {
    const hello = await functions.published({ dir: "functions/hello" });
    const { repository } = hello;
    const deployed = repository.head;
    await repository.commit(hello.source({ reply: "not deployed" }));
    const cwd = join(await repository.checkout(deployed), "functions", "hello");

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd });

    expect(locationOf(await functions.get().read())).toEqual({
      url: repository.url,
      ref: deployed,
      dir: "functions/hello",
    });
  },
);

scenario(
  "sync-keeps-user-fields",
  {
    title: "A deploy keeps the git Secret and the update policy that a user set on the Function",
    level: "should",
    basis: "expected",
    source: "No lost data: a client that updates a Kubernetes object keeps the fields that others set",
    needs: ["operator:auto-update"],
  },
  async ({ cli, functions }) => {
    const hello = await functions.published({ git: { private: true } });
    await hello.repository.commit({}, { branch: "next" });
    const resource = await functions.manage(hello, { autoUpdate: false, registrySecret: undefined });

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd: await hello.repository.checkout("next") });

    const synced = await resource.read();
    const { autoUpdate: policy, gitSecret } = intentOf(synced);
    expect({ policy, gitSecret }, "what the user had set").toEqual({ policy: false, gitSecret: "hello-git" });
    expect(locationOf(synced)).toMatchObject({ ref: "next" });
  },
);

scenario(
  "sync-strips-remote-credentials",
  {
    title: "A token in the git remote's URL does not reach the Function",
    level: "must",
    basis: "expected",
    source: "No leaked credential: more people may read a Function than a Secret",
  },
  async ({ cli, functions }) => {
    const hello = await functions.published();
    const { repository } = hello;
    const cwd = await repository.checkout();
    await repository.git(
      "-C",
      cwd,
      "remote",
      "set-url",
      "origin",
      repository.url.replace("://", `://me:${repository.token}@`),
    );

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd });

    expect(locationOf(await functions.get().read())).toMatchObject({ url: repository.url });
  },
);

scenario(
  "sync-authfile-credentials",
  {
    title: "Credentials from --registry-authfile are handed over to the operator",
    level: "should",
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
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_delete.md: --all removes all that was created for a function",
  },
  async ({ cli, functions, cluster, environment }) => {
    const hello = await functions.published();
    const cwd = await hello.repository.checkout();
    const deploy = await readyToDeploy(cli, hello);
    const before = await secretsWithLogin(cluster, hello);
    await cli.succeeds(deploy, { cwd });
    const resource = functions.get();
    await resource.read();
    const made = (await secretsWithLogin(cluster, hello)).filter((name) => !before.includes(name));
    // Only the gateway is sure to demand a login.
    if (environment.has("env:registry-gateway"))
      expect(made.length, "the Secrets that the deploy made").toBeGreaterThan(0);

    await cli.succeeds(["delete"], { cwd });

    await resource.gone();
    for (const name of made) await cluster.gone(secrets, name);
  },
);

scenario(
  "sync-settings",
  {
    title:
      "Flag, variable and func.yaml decide whether a Function is written and what it names, and the deploy stands without one",
    level: "must",
    basis: "documented",
    source: "knative/func v1.23, docs/reference/func_deploy.md: --management-disabled; pkg/operator/sync_test.go",
    covers: ["--management-disabled", "FUNC_MANAGEMENT_DISABLED", "func.yaml deploy.managementDisabled"],
  },
  async ({ cli, functions, cluster, git, own }) => {
    const mirror = await git.repository({});
    const proxy = own(await startApiProxy(cluster.kube));
    proxy.inject({ when: ({ resource }) => resource === "functions", status: 403 });
    const disabled = { deploy: { managementDisabled: true } };
    const variable = { FUNC_MANAGEMENT_DISABLED: "true" };
    const elsewhere = { build: { git: { url: mirror.url, revision: "release", contextDir: "hello" } } };
    type Case = CliOptions & { wanted?: string; funcYaml?: Record<string, unknown>; flag?: string };
    const cases: Record<string, Case> = {
      variable: { env: variable },
      saved: { funcYaml: disabled },
      flag: { wanted: "origin main .", funcYaml: disabled, env: variable, flag: "--management-disabled=false" },
      "saved-repository": { wanted: "mirror release hello", funcYaml: elsewhere },
      forbidden: { access: proxy.access },
    };

    await table(async (row) => {
      for (const [name, { wanted = "no Function", funcYaml, flag = [], ...options }] of Object.entries(cases)) {
        await row(name, wanted, async () => {
          const hello = await functions.published({ name, funcYaml });
          await cli.login(hello.project);
          const deploy = deployImage((await hello.project.pushFunction({ name })).image).concat(flag);
          // Whether a refused hand-over is a warning or an error is the CLI's choice.
          await cli[options.access ? "run" : "succeeds"](deploy, {
            ...options,
            cwd: await hello.repository.checkout(),
          });
          await hello.workload.ready();
          const written = await cluster.find(functionResources, name);
          if (!written) return "no Function";
          const { url, ref, dir } = locationOf(written);
          return `${{ [hello.repository.url]: "origin", [mirror.url]: "mirror" }[url] ?? url} ${ref} ${dir}`;
        });
      }
    });
  },
);

scenario(
  "sync-updates-existing",
  {
    title: "A deploy updates the Function that reports its name, whatever that is called, and marks it as deployed",
    level: "must",
    basis: "documented",
    source: "knative/func v1.23, pkg/operator/sync_test.go: TestSyncFunctionCR_UpdateExistingByStatusName",
  },
  async ({ cli, functions, cluster }) => {
    const hello = await functions.published();
    await hello.repository.commit({}, { branch: "next" });
    const mark = "functions.knative.dev/last-deployed";
    const annotations = { "example.com/owner": "blue", [mark]: "2020-01-01T00:00:00Z" };
    const resource = await functions.manage(hello, { name: "by-hand", annotations, registrySecret: undefined });
    await cluster.kube.patch(functionResources, resource.ref, { status: { name: "hello" } }, "status");

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd: await hello.repository.checkout("next") });

    const synced = await resource.read();
    const found = synced.metadata.annotations ?? {};
    await table(async (row) => {
      await row("Functions", ["by-hand"], async () =>
        (await cluster.list(functionResources)).map(({ metadata }) => metadata.name),
      );
      await row("ref", "next", () => locationOf(synced).ref);
      await row("another's annotation", "blue", () => found["example.com/owner"]);
      await row("a later last-deployed", true, () => Date.parse(found[mark] ?? "") > Date.parse(annotations[mark]));
    });
  },
);

scenario(
  "sync-tracked-remote",
  {
    title: "The Function names the remote that the branch tracks, and not origin",
    level: "should",
    basis: "documented",
    source: "knative/func v1.23, pkg/git/resolver_test.go",
  },
  async ({ cli, functions, git }) => {
    const hello = await functions.published();
    const { repository } = hello;
    const fork = await git.repository({});
    const cwd = await repository.checkout();
    await repository.git("-C", cwd, "remote", "rename", "origin", "team");
    await repository.git("-C", cwd, "remote", "add", "origin", fork.url);

    await cli.succeeds(await readyToDeploy(cli, hello), { cwd });

    const { url } = locationOf(await functions.get().read());
    expect({ [repository.url]: "team", [fork.url]: "origin" }[url] ?? url, "the remote").toBe("team");
  },
);
