import { join } from "node:path";
import { expect, type Files, nodeFunction, suite } from "func-conformance";
import { refusal } from "../shared/developer.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

const library = (dir: string): Files => ({
  [`${dir}/package.json`]: JSON.stringify({ name: "common-code", version: "1.0.0" }),
  [`${dir}/index.js`]: 'module.exports = "shared";',
});

scenario(
  "deploy-dependency-outside",
  {
    title:
      "A dependency on a directory that the build is not given is there at run time, or the deploy fails and names it",
    level: "should",
    runtimes: ["node"],
    harm: "outage",
    basis: "advice",
    source: "npm links a missing directory without a word, so the function starts, and fails when it is called",
  },
  async ({ cli, registry, workloads, check }) => {
    const project = await registry.project();
    await cli.login(project);
    const cases: Record<string, [spec: string, files: Files]> = {
      beside: ["file:../common-code", library("common-code")],
      ignored: ["./common-code", { ...library("fn/common-code"), "fn/.funcignore": "common-code\n" }],
    };

    for (const [name, [spec, files]] of Object.entries(cases)) {
      const source = nodeFunction({ name, registry: project.prefix, dir: "fn" });
      const own = JSON.parse(source["fn/package.json"] ?? "");
      const root = await cli.directory({
        ...source,
        ...files,
        "fn/package.json": JSON.stringify({ ...own, dependencies: { ...own.dependencies, "common-code": spec } }),
        "fn/index.js": 'exports.handle = () => ({ body: { reply: require("common-code") } });',
      });
      await check(name, async () => {
        const result = await cli.run(["deploy", "--remote"], { cwd: join(root, "fn") });
        if (result.code === 0) expect((await workloads.get(name).invoke()).reply, "the answer").toBe("shared");
        else expect(refusal(result, "a missing dependency"), "the output").toContain("common-code");
      });
    }
  },
);
