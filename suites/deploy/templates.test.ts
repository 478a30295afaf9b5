// Functions from a repository of templates.
import { join } from "node:path";
import { type Files, type Fixtures, suite, writeFiles } from "func-conformance";
import { fileText, REFUSED, refused } from "./developer.ts";
import { table } from "./table.ts";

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
    title: "create takes a template from a git repository, and from the branch that its URL names",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_create.md: --repository; func_repository.md",
    covers: ["create --repository", "FUNC_REPOSITORY"],
  },
  async (fixtures) => {
    const repository = await fixtures.git.repository({ [TEMPLATE]: "// main", "node/http/index.js": "// other" });
    await repository.commit({ [TEMPLATE]: "// next" }, { branch: "next" });
    const variable = { FUNC_REPOSITORY: repository.url };

    await table(async (row) => {
      await row("FUNC_REPOSITORY", functionWith("// main"), () => created(fixtures, [], variable));
      await row("--repository URL#next", functionWith("// next"), () =>
        created(fixtures, ["--repository", `${repository.url}#next`], variable),
      );
    });
  },
);

scenario(
  "cli-template-repository-logins",
  {
    title: "A private repository of templates is read with the login in ~/.git-credentials or ~/.netrc",
    level: "should",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/functions/repository.go: credentialsForURL",
    needs: ["env:git-gateway"],
    covers: ["~/.git-credentials", "~/.netrc"],
  },
  async (fixtures) => {
    const { url, account } = await fixtures.git.repository({ [TEMPLATE]: "// private" }, { private: true });
    const { protocol, host, hostname } = new URL(url);
    const { username, password } = account;
    const args = ["--repository", url];
    const homes = {
      ".git-credentials": `${protocol}//${username}:${encodeURIComponent(password)}@${host}\n`,
      ".netrc": `machine ${hostname} login ${username} password ${password}\n`,
    };

    await table(async (row) => {
      await row("no login", REFUSED, async () => refused(await fixtures.cli.run([...CREATE, ...args, "hello"])));
      for (const [file, text] of Object.entries(homes))
        await row(file, functionWith("// private"), () => created(fixtures, args, {}, { [file]: text }));
    });
  },
);
