// Functions from a repository of templates.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Files, type Fixtures, suite, writeFiles } from "func-conformance";
import { fileText, REFUSED, refused } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

const TEMPLATE = "node/team/index.js";
const CREATE = ["create", "--language", "node", "--template", "team"];

/** The code and the name of a function that is created with a home of its own. */
async function created({ cli }: Fixtures, args: string[], env = {}, home: Files = {}): Promise<object> {
  const cwd = await cli.directory();
  await writeFiles(join(cwd, "home"), { ".profile": "", ...home });
  await cli.succeeds([...CREATE, ...args, "hello"], { cwd, env: { HOME: join(cwd, "home"), ...env } });
  const { name, runtime } = await cli.funcYaml(join(cwd, "hello"));
  return { code: await fileText(cwd, "hello/index.js"), name, runtime };
}

const functionWith = (code: string): object => ({ code, name: "hello", runtime: "node" });

scenario(
  "cli-template-repository",
  {
    title: "Templates are listed and taken from a git repository, and from the branch that its URL names",
    level: "should",
    upstreamTests: ["e2e.TestCore_Deploy_Template", "functions.TestInt_RemoteRepositories"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_create.md, func_templates.md and func_languages.md: --repository",
    covers: ["create --repository", "templates --repository", "languages --repository", "FUNC_REPOSITORY"],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const repository = await fixtures.git.repository({ [TEMPLATE]: "// main", "node/http/index.js": "// other" });
    await repository.commit({ [TEMPLATE]: "// next" }, { branch: "next" });
    const variable = { FUNC_REPOSITORY: repository.url };

    await check.equal("FUNC_REPOSITORY", functionWith("// main"), () => created(fixtures, [], variable));
    await check.equal("--repository URL#next", functionWith("// next"), () =>
      created(fixtures, ["--repository", `${repository.url}#next`], variable),
    );
    const listed = async (...args: string[]): Promise<unknown> =>
      (await fixtures.cli.succeeds([...args, "--json", "--repository", repository.url])).json();
    await check.equal("languages", ["node"], () => listed("languages"));
    await check.equal("templates", ["http", "team"], () => listed("templates", "node"));
  },
);

scenario(
  "cli-template-repository-logins",
  {
    title: "A private repository of templates is read with the login in ~/.git-credentials or ~/.netrc",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/functions/repository.go: credentialsForURL",
    needs: ["env:git-gateway"],
    covers: ["~/.git-credentials", "~/.netrc"],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const { url, account } = await fixtures.git.repository({ [TEMPLATE]: "// private" }, { private: true });
    const { protocol, host, hostname } = new URL(url);
    const { username, password } = account;
    const args = ["--repository", url];
    const homes = {
      ".git-credentials": `${protocol}//${username}:${encodeURIComponent(password)}@${host}\n`,
      ".netrc": `machine ${hostname} login ${username} password ${password}\n`,
    };

    await check.equal("no login", REFUSED, async () => refused(await fixtures.cli.run([...CREATE, ...args, "hello"])));
    for (const [file, text] of Object.entries(homes))
      await check.equal(file, functionWith("// private"), () => created(fixtures, args, {}, { [file]: text }));
  },
);

scenario(
  "cli-installed-repositories",
  {
    title: "A repository of templates is installed, used, renamed and removed, where FUNC_REPOSITORIES_PATH says",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_repository.md",
    covers: ["func repository", "FUNC_REPOSITORIES_PATH"],
  },
  async (fixtures) => {
    const { check, cli, git } = fixtures;
    const repository = await git.repository({ [TEMPLATE]: "// main" });
    await repository.commit({ [TEMPLATE]: "// next" }, { branch: "next" });
    const env = { FUNC_REPOSITORIES_PATH: await cli.directory() };
    const namesAfter = async (...args: string[]): Promise<string[]> => {
      await cli.succeeds(["repository", ...args], { env });
      return (await cli.succeeds(["repository", "list"], { env })).stdout.trim().split("\n");
    };
    const use = (name: string): Promise<object> => created(fixtures, ["--template", `${name}/team`], env);

    await check.equal("add", ["default", "first"], () => namesAfter("add", "first", repository.url));
    await check.equal(
      "add URL#next",
      ["default", "first", "next"],
      () => namesAfter("add", "next", `${repository.url}#next`),
      { after: "add" },
    );
    const added = { after: "add URL#next" };
    const addAgain = async (): Promise<string> =>
      refused(await cli.run(["repository", "add", "next", repository.url], { env }));
    await check.equal("add a taken name", REFUSED, addAgain, added);
    await check.equal("create from URL#next", functionWith("// next"), () => use("next"), added);
    await check.equal("rename", ["default", "next", "renamed"], () => namesAfter("rename", "first", "renamed"), added);
    const renamed = { after: "rename" };
    await check.equal("remove", ["default", "renamed"], () => namesAfter("remove", "next"), renamed);
    await check.equal("create", functionWith("// main"), () => use("renamed"), renamed);
    await check.equal(
      "the place",
      true,
      () => existsSync(join(env.FUNC_REPOSITORIES_PATH, "renamed", TEMPLATE)),
      renamed,
    );
  },
);
