import { chmod } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { type Account, expect, type Fixtures, type RegistryProject, suite, writeFiles } from "func-conformance";
import { pushers } from "../images.ts";
import { localBuild, refusal } from "./developer.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:build", "env:registry-gateway"],
  minutes: 10,
});

function push({ prefix }: RegistryProject): string[] {
  return ["build", "--push", "--registry", prefix];
}

/** Who pushed, by the names that the scenario gives the accounts, since their user names differ from run to run. */
async function whoPushed(project: RegistryProject, accounts: Record<string, Account>): Promise<string[]> {
  const nameOf = (user: string | undefined): string =>
    Object.entries(accounts).find(([, { username }]) => username === user)?.[0] ?? "somebody else";
  return (await pushers(project)).map(nameOf);
}

// Docker's protocol for credential helpers. Without its files the vault is locked.
const HELPER = '#!/bin/sh\ncat "$HOME/vault/$1.json" || exit 1\n';

/** Keeps the project's login in a credential helper alone. Returns the variables with which that is found. */
async function keepInVault(cli: Fixtures["cli"], { host, account }: RegistryProject): Promise<Record<string, string>> {
  const home = await cli.home();
  const helper = join(home, "bin", "docker-credential-vault");
  await writeFiles(home, {
    ".docker/config.json": '{"auths": {}, "credsStore": "vault"}',
    "bin/docker-credential-vault": HELPER,
    "vault/list.json": JSON.stringify({ [host]: account.username }),
    "vault/get.json": JSON.stringify({ ServerURL: host, Username: account.username, Secret: account.password }),
  });
  await chmod(helper, 0o755);
  return { PATH: [dirname(helper), cli.path].join(delimiter) };
}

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
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestNewCredentialsProvider",
    needs: ["env:registry-hosts"],
  },
  async ({ cli, registry, runtime }) => {
    const cwd = await cli.directory(runtime.source());
    for (const challenge of ["basic", "bearer"] as const) {
      const project = await registry.project({ ownHost: { challenge } });
      await cli.login(project);

      await cli.succeeds(...localBuild({ runtime }, push(project), cwd));

      const who = await whoPushed(project, { saved: project.account });
      expect(who, `who pushed to the ${challenge} registry`).toEqual(["saved"]);
    }
  },
);

scenario(
  "push-credentials-from-variables",
  {
    title: "FUNC_USERNAME and FUNC_PASSWORD are used in preference to a saved login",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md; e2e/e2e_credentials_test.go",
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const { username, password } = await project.addAccount();
    const cwd = await cli.directory(runtime.source());

    await cli.succeeds(
      ...localBuild({ runtime }, push(project), cwd, { FUNC_USERNAME: username, FUNC_PASSWORD: password }),
    );

    const who = await whoPushed(project, { saved: project.account, variables: { username, password } });
    expect(who, "who pushed").toEqual(["variables"]);
  },
);

scenario(
  "push-authfile",
  {
    title: "The login in the file that --registry-authfile names is used",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestCredentialsFromAuthfile",
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    const cwd = await cli.directory(runtime.source());
    const flags = await authFile(cli, project, project.account);

    await cli.succeeds(...localBuild({ runtime }, [...push(project), ...flags], cwd));

    expect(await whoPushed(project, { file: project.account }), "who pushed").toEqual(["file"]);
  },
);

scenario(
  "push-credential-helper",
  {
    title: "The credential helper that the docker config names is used",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/creds/credentials_test.go: TestNewCredentialsProvider",
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    const cwd = await cli.directory(runtime.source());
    const env = await keepInVault(cli, project);

    await cli.succeeds(...localBuild({ runtime }, push(project), cwd, env));

    expect(await whoPushed(project, { helper: project.account }), "who pushed").toEqual(["helper"]);
  },
);

scenario(
  "push-credential-helper-fails",
  {
    title: "A credential helper that fails is named, and an auth file takes its place",
    level: "should",
    basis: "advice",
    source: "A locked keychain is then easy to recognise, and does not stop a user who has another login",
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    const cwd = await cli.directory(runtime.source());
    const env = await keepInVault(cli, project);
    await writeFiles(await cli.home(), { vault: null });
    const file = await project.addAccount();
    const flags = await authFile(cli, project, file);

    const result = await cli.run(...localBuild({ runtime }, push(project), cwd, env));
    const error = refusal(result, "a credential helper that fails");
    await cli.succeeds(...localBuild({ runtime }, [...push(project), ...flags], cwd, env));

    const named = { helper: error.includes("docker-credential-vault"), registry: error.includes(project.host) };
    expect(named, "what the error names").toEqual({ helper: true, registry: true });
    expect(await whoPushed(project, { helper: project.account, file }), "who pushed").toEqual(["file"]);
  },
);

scenario(
  "push-insecure-is-remembered",
  {
    title: "An untrusted registry is refused without --registry-insecure, which is needed only once",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md: --registry-insecure",
    needs: ["env:registry-hosts"],
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project({ ownHost: { tls: true } });
    await cli.login(project);
    const cwd = await cli.directory(runtime.source());

    refusal(await cli.run(...localBuild({ runtime }, push(project), cwd)), "an untrusted registry");
    await cli.succeeds(...localBuild({ runtime }, [...push(project), "--registry-insecure"], cwd));
    await cli.succeeds(...localBuild({ runtime }, ["build", "--push"], cwd));

    expect(await whoPushed(project, { saved: project.account }), "who pushed").toEqual(["saved"]);
  },
);

scenario(
  "push-insecure-is-per-registry",
  {
    title: "--registry-insecure is not carried over from one registry to another",
    level: "should",
    basis: "advice",
    source: "A choice made for a test registry then never exposes the login for a real one",
    needs: ["env:registry-hosts"],
  },
  async ({ cli, registry, runtime }) => {
    const first = await registry.project({ ownHost: { tls: true } });
    const second = await registry.project({ ownHost: { tls: true } });
    await cli.login(first);
    await cli.login(second);
    const cwd = await cli.directory(runtime.source());

    await cli.succeeds(...localBuild({ runtime }, [...push(first), "--registry-insecure"], cwd));
    expect(await whoPushed(first, { saved: first.account }), "who pushed to the first").toEqual(["saved"]);

    refusal(await cli.run(...localBuild({ runtime }, push(second), cwd)), "another untrusted registry");
    const sent = await second.requests({ auth: "accepted" });
    expect(sent.length > 0, "whether the other registry was sent its login").toBe(false);
  },
);
