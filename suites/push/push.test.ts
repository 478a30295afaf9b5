import { chmod } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { type Account, expect, type Fixtures, type RegistryProject, suite, writeFiles } from "func-conformance";
import { expectRefusalNaming, localBuild, refusal } from "../shared/developer.ts";
import { push, whoPushed } from "./pushing.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:build", "env:registry-gateway"],
  minutes: 10,
});

// Docker's protocol for credential helpers. Without its files the vault is locked.
const HELPER = '#!/bin/sh\ncat "$HOME/vault/$1.json" || exit 1\n';
const EMPTY_HELPER =
  '#!/bin/sh\n[ "$1" = list ] && echo {} && exit\necho credentials not found in native keychain\nexit 1\n';

/** Keeps a login in a credential helper alone. Returns the variables with which that is found. */
async function keepInVault(
  cli: Fixtures["cli"],
  { host }: RegistryProject,
  { home, account, config }: { home: string; account: Account; config: object },
): Promise<Record<string, string>> {
  const bin = join(home, "bin");
  await writeFiles(home, {
    [DOCKER]: JSON.stringify(config),
    "bin/docker-credential-vault": HELPER,
    "bin/docker-credential-empty": EMPTY_HELPER,
    "vault/list.json": JSON.stringify({ [host]: account.username }),
    "vault/get.json": JSON.stringify({ ServerURL: host, Username: account.username, Secret: account.password }),
  });
  for (const name of ["vault", "empty"]) await chmod(join(bin, `docker-credential-${name}`), 0o755);
  return { PATH: [bin, cli.path].join(delimiter) };
}

/** Returns the flags that name a new auth file with this login. */
async function authFile(cli: Fixtures["cli"], project: RegistryProject, account: Account): Promise<string[]> {
  const home = await cli.home();
  await writeFiles(home, { "auth.json": project.dockerConfig(account) });
  return ["--registry-authfile", join(home, "auth.json")];
}

/** Where logins are. Each value names an account, and `wanted` is the one that has to push. */
interface Logins {
  wanted: string;
  /** Docker configs, by their path in a new home. */
  files?: Record<string, string>;
  /** The account that the credential helper `vault` has, and the docker config that names the helper. */
  helper?: { account: string; config: (host: string) => object };
  /** In these, a leading ~ is that home. */
  args?: string[];
  env?: Record<string, string>;
  userFlags?: string;
  userVariables?: string;
}

/** Builds and pushes once for each case, as a developer who has only that case's logins. */
function pushesWith(cases: Record<string, Logins>): (fixtures: Fixtures) => Promise<void> {
  return async ({ check, cli, registry, runtime }) => {
    const cwd = await cli.directory(runtime.source());
    const pusherOf = async (logins: Logins): Promise<string[]> => {
      const { files = {}, helper, args = [], env = {}, userFlags, userVariables } = logins;
      const [project, home] = await Promise.all([registry.project(), cli.directory()]);
      const accounts: Record<string, Account> = {};
      const account = async (name: string): Promise<Account> =>
        (accounts[name] ??= await project.addAccount(name === "read-only" ? "pull" : "push"));
      const inHome = (text: string): string => text.replace(/^~/, () => home);
      const variables: Record<string, string> = { HOME: home, DOCKER_CONFIG: "" };
      for (const [name, value] of Object.entries(env)) variables[name] = inHome(value);
      for (const [path, name] of Object.entries(files))
        await writeFiles(home, { [path]: project.dockerConfig(await account(name)) });
      if (helper) {
        const vault = { home, account: await account(helper.account), config: helper.config(project.host) };
        Object.assign(variables, await keepInVault(cli, project, vault));
      }
      if (userVariables) {
        const { username, password } = await account(userVariables);
        Object.assign(variables, { FUNC_USERNAME: username, FUNC_PASSWORD: password });
      }
      const user = userFlags ? await account(userFlags) : undefined;
      const flags = user ? ["--username", user.username, "--password", user.password] : [];

      await cli.succeeds(...localBuild({ runtime }, [...push(project), ...args.map(inHome), ...flags], cwd, variables));

      return whoPushed(project, accounts);
    };
    for (const [name, logins] of Object.entries(cases))
      await check.equal(name, [logins.wanted], () => pusherOf(logins));
  };
}

const DOCKER = ".docker/config.json";
const STORE = { auths: {}, credsStore: "vault" };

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
