// The places where a developer keeps a registry login, and who pushes with each.
import { chmod } from "node:fs/promises";
import { delimiter, join } from "node:path";
import {
  type Account,
  type CliOptions,
  type Files,
  type Fixtures,
  type RegistryProject,
  writeFiles,
} from "func-conformance";
import { localBuild } from "../shared/developer.ts";
import { push, whoPushed } from "./pushing.ts";

// Docker's protocol for credential helpers. Without its files the vault is locked.
const HELPER = '#!/bin/sh\ncat "$HOME/vault/$1.json" || exit 1\n';
const EMPTY_HELPER =
  '#!/bin/sh\n[ "$1" = list ] && echo {} && exit\necho credentials not found in native keychain\nexit 1\n';

/** Keeps a login in a credential helper alone. Returns the variables with which that is found. */
export async function keepInVault(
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

/** A way to build on this machine. */
export interface Builder {
  source(fixtures: Fixtures): Files;
  line(fixtures: Fixtures, args: string[], cwd: string, env: Record<string, string>): [string[], CliOptions];
}

const onHost: Builder = { source: ({ runtime }) => runtime.source(), line: localBuild };

/** Builds and pushes once for each case, as a developer who has only that case's logins. */
export function pushesWith(cases: Record<string, Logins>, builder = onHost): (fixtures: Fixtures) => Promise<void> {
  return async (fixtures) => {
    const { check, cli, registry } = fixtures;
    const cwd = await cli.directory(builder.source(fixtures));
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

      await cli.succeeds(...builder.line(fixtures, [...push(project), ...args.map(inHome), ...flags], cwd, variables));

      return whoPushed(project, accounts);
    };
    for (const [name, logins] of Object.entries(cases))
      await check.equal(name, [logins.wanted], () => pusherOf(logins));
  };
}

export const DOCKER = ".docker/config.json";
export const STORE = { auths: {}, credsStore: "vault" };
