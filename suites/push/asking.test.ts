// A developer who has no login yet is asked for one.
import { chmod } from "node:fs/promises";
import { delimiter, join } from "node:path";
import {
  type Account,
  type Answer,
  expect,
  type Fixtures,
  type RegistryProject,
  suite,
  writeFiles,
} from "func-conformance";
import { localBuild } from "../shared/developer.ts";
import { push, whoPushed } from "./pushing.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:build", "cli:prompts", "env:registry-gateway"],
  harm: "outage",
  basis: "documented",
  source: "knative/func v1.22.2, pkg/creds/credentials.go: NewCredentialsProvider, and its tests",
  minutes: 10,
});

const typing = ({ username, password }: Account): Answer[] => [
  [/Username:/, username],
  [/Password:/, password],
];

/** A helper that is empty at first. It keeps its login beside itself, where no file of the CLI's is. */
const helper = (store: string): string => `#!/bin/sh
case $1 in
  store) ${store} ;;
  get) cat "$0.json" 2>/dev/null || { echo credentials not found in native keychain; exit 1; } ;;
  list) sed 's/.*"ServerURL":\\("[^"]*"\\).*"Username":\\("[^"]*"\\).*/{\\1:\\2}/' "$0.json" 2>/dev/null || echo {} ;;
esac
`;

/** Builds and pushes as a developer who has that helper. */
async function pusherWith(
  fixtures: Fixtures,
  project: RegistryProject,
  store: string,
): Promise<(answers?: Answer[]) => Promise<unknown>> {
  const { cli, runtime } = fixtures;
  const [cwd, bin] = await Promise.all([cli.directory(runtime.source()), cli.directory()]);
  await writeFiles(bin, { "docker-credential-vault": helper(store) });
  await chmod(join(bin, "docker-credential-vault"), 0o755);
  const [args, options] = localBuild(fixtures, push(project), cwd, { PATH: [bin, cli.path].join(delimiter) });
  return (answers) => cli.succeeds(args, { ...options, answers });
}

scenario(
  "push-asks-for-login",
  { title: "A push asks for a login until one works, and keeps it in the helper that is chosen", level: "should" },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const pushes = await pusherWith(fixtures, project, 'cat >"$0.json"');
    const wrong = { ...project.account, password: fixtures.plant("a-mistyped-password") };

    await pushes([...typing(wrong), ...typing(project.account), [/credentials helper/, "vault"]]);

    await fixtures.check.equal("who pushes", ["typed"], () => whoPushed(project, { typed: project.account }));
    await fixtures.check("the next push asks nothing", () => pushes());
  },
);

scenario(
  "push-login-cannot-be-kept",
  { title: "A login that was typed is used even if the helper cannot keep it", level: "should" },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    // As the helpers of the cloud providers answer.
    const pushes = await pusherWith(fixtures, project, "echo not implemented; exit 1");

    await pushes([...typing(project.account), [/credentials helper/, "vault"]]);

    expect(await whoPushed(project, { typed: project.account }), "who has pushed").toEqual(["typed"]);
  },
);
