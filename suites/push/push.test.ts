import { join } from "node:path";
import { type Account, expect, type Fixtures, type RegistryProject, suite, writeFiles } from "func-conformance";
import { expectRefusalNaming, localBuild, refusal } from "../shared/developer.ts";
import { DOCKER, keepInVault, pushesWith, STORE } from "./logins.ts";
import { push, whoPushed } from "./pushing.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:build", "env:registry-gateway"],
  minutes: 10,
});

/** Returns the flags that name a new auth file with this login. */
async function authFile(cli: Fixtures["cli"], project: RegistryProject, account: Account): Promise<string[]> {
  const home = await cli.home();
  await writeFiles(home, { "auth.json": project.dockerConfig(account) });
  return ["--registry-authfile", join(home, "auth.json")];
}

scenario(
  "push-docker-login",
  {
    title: "The login in the docker config is used with Basic and with Bearer registries",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestNewCredentialsProvider",
    needs: ["env:registry-hosts"],
    covers: ["~/.docker/config.json"],
  },
  async ({ check, cli, registry, runtime }) => {
    const cwd = await cli.directory(runtime.source());
    for (const challenge of ["basic", "bearer"] as const) {
      const project = await registry.project({ ownHost: { challenge } });
      await cli.login(project);

      await check.equal(challenge, ["saved"], async () => {
        await cli.succeeds(...localBuild({ runtime }, push(project), cwd));
        return whoPushed(project, { saved: project.account });
      });
    }
  },
);

scenario(
  "push-credentials-from-variables",
  {
    title: "FUNC_USERNAME and FUNC_PASSWORD win over a saved login, and their flags win over them",
    level: "must",
    upstreamTests: ["e2e.TestCore_CredentialsDockerPusher"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md; e2e/e2e_credentials_test.go",
    covers: ["--username", "--password", "FUNC_USERNAME", "FUNC_PASSWORD"],
  },
  pushesWith({
    variables: { wanted: "variables", userVariables: "variables", files: { [DOCKER]: "saved" } },
    // With all that the CLI has to say, which is searched for the passwords like any output.
    flags: { wanted: "flags", userFlags: "flags", userVariables: "variables", args: ["--verbose"] },
  }),
);

scenario(
  "push-authfile",
  {
    title: "The login in the file that --registry-authfile names is used",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestCredentialsFromAuthfile",
    covers: ["--registry-authfile", "FUNC_REGISTRY_AUTHFILE"],
  },
  pushesWith({
    flag: {
      wanted: "flag",
      files: { "flag.json": "flag", "variable.json": "variable", [DOCKER]: "saved" },
      args: ["--registry-authfile", "~/flag.json"],
      env: { FUNC_REGISTRY_AUTHFILE: "~/variable.json" },
    },
    variable: {
      wanted: "variable",
      files: { "variable.json": "variable" },
      env: { FUNC_REGISTRY_AUTHFILE: "~/variable.json" },
    },
  }),
);

scenario(
  "push-credential-helper",
  {
    title: "The credential helper that the docker config names is used",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestNewCredentialsProvider",
    covers: ["credsStore", "credHelpers"],
  },
  pushesWith({
    credsStore: { wanted: "helper", helper: { account: "helper", config: () => STORE } },
    credHelpers: {
      wanted: "helper",
      helper: { account: "helper", config: (host) => ({ credHelpers: { [host]: "vault" } }) },
    },
    "credHelpers beside credsStore": {
      wanted: "helper",
      helper: { account: "helper", config: (host) => ({ credsStore: "empty", credHelpers: { [host]: "vault" } }) },
    },
  }),
);

scenario(
  "push-credential-helper-fails",
  {
    title: "A credential helper that fails is named, and an auth file takes its place",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A locked keychain is then easy to recognise, and does not stop a user who has another login",
  },
  async ({ check, cli, registry, runtime }) => {
    const project = await registry.project();
    const cwd = await cli.directory(runtime.source());
    const env = await keepInVault(cli, project, { home: await cli.home(), account: project.account, config: STORE });
    await writeFiles(await cli.home(), { vault: null });
    const file = await project.addAccount();
    const flags = await authFile(cli, project, file);

    const result = await cli.run(...localBuild({ runtime }, push(project), cwd, env));

    const what = "a credential helper that fails";
    await check("the push fails", () => refusal(result, what));
    const wording = { after: "the push fails", harm: "cosmetic" } as const;
    await check("the error names the helper", wording, () =>
      expectRefusalNaming(result, what, "docker-credential-vault"),
    );
    await check("the error names the registry", wording, () => expectRefusalNaming(result, what, project.host));
    await check.equal("an auth file takes its place", ["file"], async () => {
      await cli.succeeds(...localBuild({ runtime }, [...push(project), ...flags], cwd, env));
      return whoPushed(project, { helper: project.account, file });
    });
  },
);

scenario(
  "push-login-files",
  {
    title: "A login is found in func's, podman's and docker's files, and one that may not push is passed over",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestNewCredentialsProvider; containers-auth.json(5)",
    covers: [
      ...["~/.config/func/auth.json", "$XDG_RUNTIME_DIR/containers/auth.json", "~/.config/containers/auth.json"],
      ...["~/.docker/config.json", "DOCKER_CONFIG"],
    ],
  },
  pushesWith({
    "func's auth.json": { wanted: "func", files: { ".config/func/auth.json": "func", [DOCKER]: "docker" } },
    XDG_RUNTIME_DIR: {
      wanted: "podman",
      files: { "run/containers/auth.json": "podman" },
      env: { XDG_RUNTIME_DIR: "~/run" },
    },
    ".config/containers": { wanted: "podman", files: { ".config/containers/auth.json": "podman" } },
    DOCKER_CONFIG: { wanted: "moved", files: { "moved/config.json": "moved" }, env: { DOCKER_CONFIG: "~/moved" } },
    "after a refusal": { wanted: "docker", files: { ".config/func/auth.json": "read-only", [DOCKER]: "docker" } },
  }),
);

scenario(
  "push-token",
  {
    title: "A token in FUNC_TOKEN is enough to push, and --token wins over it",
    level: "should",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md: --token",
    needs: ["env:registry-hosts"],
    covers: ["FUNC_TOKEN", "--token"],
  },
  async ({ check, cli, registry, runtime, plant, signal }) => {
    const project = await registry.project({ ownHost: { challenge: "bearer" } });
    const challenge = (await fetch(`http://${project.host}/v2/`, { signal })).headers.get("www-authenticate") ?? "";
    const scope = `repository:${project.prefix.slice(project.host.length + 1)}/hello:pull,push`;
    const bearerOf = async ({ username, password }: Account): Promise<string> => {
      const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}` };
      const issued = await fetch(`${/realm="(.*?)"/.exec(challenge)?.[1]}?scope=${scope}`, { headers, signal });
      return plant(((await issued.json()) as { token: string }).token);
    };
    const accounts = { variable: project.account, flag: await project.addAccount() };
    const cwd = await cli.directory(runtime.source());
    const line = (token: string, ...flags: string[]): ReturnType<typeof localBuild> =>
      localBuild({ runtime }, [...push(project), ...flags], cwd, { FUNC_TOKEN: token });

    // Upstream does not say whether it is an identity token, for which a password serves here, or a bearer token.
    const takesIdentity = (await cli.run(...line(accounts.variable.password))).code === 0;
    const tokenOf = async (account: Account): Promise<string> => (takesIdentity ? account.password : bearerOf(account));
    await check.equal("FUNC_TOKEN", ["variable"], async () => {
      if (!takesIdentity) await cli.succeeds(...line(await tokenOf(accounts.variable)));
      return whoPushed(project, accounts);
    });
    await check("--token", async () => {
      await cli.succeeds(...line(await tokenOf(accounts.variable), "--token", await tokenOf(accounts.flag)));
      expect(await whoPushed(project, accounts), "who has pushed by now").toContain("flag");
    });
  },
);
