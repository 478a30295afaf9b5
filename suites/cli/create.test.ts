import { existsSync } from "node:fs";
import { join } from "node:path";
import { type CliResult, expect, suite } from "func-conformance";
import { fileText, refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "cli-create",
  {
    title: "create makes a function, and refuses a directory that holds other work",
    level: "must",
    upstreamTests: ["e2e.TestCore_Init"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_create.md; pkg/functions/client_test.go: TestClient_New_NonemptyAborts",
    covers: ["func create", "create --language", "create --template"],
  },
  async ({ check, cli }) => {
    const cwd = await cli.directory({ "taken/index.js": "my own work", "nested/src/index.js": "my own work" });

    await cli.succeeds(["create", "--language", "node", "--template", "cloudevents", "hello"], { cwd });

    const dir = join(cwd, "hello");
    await check.equal("func.yaml", { name: "hello", runtime: "node", invoke: "cloudevent" }, async () => {
      const { name, runtime, invoke } = await cli.funcYaml(dir);
      return { name, runtime, invoke };
    });
    await check.equal("the template's files", ["index.js", "package.json"], () =>
      ["index.js", "package.json"].filter((file) => existsSync(join(dir, file))),
    );
    const create = (name: string): Promise<CliResult> => cli.run(["create", "--language", "node", name], { cwd });
    await check("a directory with a function is refused", { harm: "data-loss" }, async () =>
      refusal(await create("hello"), "a directory with a function"),
    );
    await check("a directory with other files is refused", async () =>
      refusal(await create("taken"), "a directory with other files"),
    );
    await check("a directory with only a subdirectory is refused", async () =>
      refusal(await create("nested"), "a directory with a subdirectory"),
    );
    await check.equal("the other files are kept", "my own work", () => fileText(cwd, "taken/index.js"), {
      harm: "data-loss",
    });
  },
);

scenario(
  "cli-create-keeps-ignore-rules",
  {
    title: "create keeps the rules of a .gitignore that is already there",
    level: "should",
    harm: "data-loss",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/client_test.go: an existing .gitignore is modified, not overwritten",
  },
  async ({ cli }) => {
    const cwd = await cli.directory({ "hello/.gitignore": "my-own-rule\n" });

    await cli.succeeds(["create", "--language", "node", "hello"], { cwd });

    expect((await cli.funcYaml(join(cwd, "hello"))).name, "the function's name").toBe("hello");
    const rules = (await fileText(cwd, "hello/.gitignore")).split("\n");
    expect(
      rules.filter((rule) => rule === "my-own-rule"),
      "the rules that were kept",
    ).toEqual(["my-own-rule"]);
  },
);
