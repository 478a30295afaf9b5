import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, suite } from "func-conformance";
import { fileText, refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "cli-create",
  {
    title: "create makes a function, and refuses a directory that holds other work",
    level: "must",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_create.md; pkg/functions/client_test.go: TestClient_New_NonemptyAborts",
    covers: ["func create", "create --language", "create --template"],
  },
  async ({ cli }) => {
    const cwd = await cli.directory({ "taken/index.js": "my own work" });

    await cli.succeeds(["create", "--language", "node", "--template", "cloudevents", "hello"], { cwd });
    const again = await cli.run(["create", "--language", "node", "hello"], { cwd });
    const taken = await cli.run(["create", "--language", "node", "taken"], { cwd });

    expect(await cli.funcYaml(join(cwd, "hello"))).toMatchObject({
      name: "hello",
      runtime: "node",
      invoke: "cloudevent",
    });
    expect(await readdir(join(cwd, "hello"))).toEqual(expect.arrayContaining(["index.js", "package.json"]));
    expect(await fileText(cwd, "taken/index.js"), "the file that was there").toBe("my own work");
    refusal(again, "a directory with a function");
    refusal(taken, "a directory with other files");
  },
);

scenario(
  "cli-create-keeps-ignore-rules",
  {
    title: "create keeps the rules of a .gitignore that is already there",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, pkg/functions/client_test.go: an existing .gitignore is modified, not overwritten",
  },
  async ({ cli }) => {
    const cwd = await cli.directory({ "hello/.gitignore": "my-own-rule\n" });

    await cli.succeeds(["create", "--language", "node", "hello"], { cwd });

    expect(await cli.funcYaml(join(cwd, "hello"))).toMatchObject({ name: "hello" });
    const rules = (await fileText(cwd, "hello/.gitignore")).split("\n");
    expect(rules.includes("my-own-rule"), "the .gitignore that was there kept its rule").toBe(true);
  },
);
