// What a build on the engine is given, and what a developer sees when it fails.
import { join } from "node:path";
import { suite } from "func-conformance";
import { expectRefusalNaming, refusal } from "../shared/developer.ts";
import { builders, defaults, localFunction, onEngine, withBuildScript } from "./builds.ts";

const scenario = suite("engine", { ...defaults, runtimes: ["node"] });

const NOTE_INPUTS = `const fs = require("node:fs");
const mounted = fs.existsSync("/lent/key.txt") ? fs.readFileSync("/lent/key.txt", "utf8").length : null;
fs.writeFileSync("noted.json", JSON.stringify({ mounted, variable: process.env.TEST_BUILD }));`;

const TELL = `const has = (file) => require("node:fs").existsSync(require("node:path").resolve(__dirname, file));
exports.handle = () => ({
  body: {
    received: require("./noted.json"),
    reply: ["/lent/key.txt", "kept.txt", "notes/draft.txt", "key.pem"].filter(has).join(),
    env: { TEST_BUILD: process.env.TEST_BUILD ?? "unset" },
  },
});`;

for (const [builder, flags] of builders) {
  scenario(
    `engine-inputs-${builder}`,
    {
      title: `A build by ${builder} gets its volumes and variables, and the function gets neither them nor ignored files`,
      level: "should",
      upstreamTests: ["builders.TestInt_PrivateGitRepository"],
      basis: "documented",
      source:
        "knative/func v1.22.2, docs/reference/func_yaml.md: buildEnvs; pkg/builders: TestInt_PrivateGitRepository",
      covers: ["func.yaml build.volumes", "func.yaml build.buildEnvs", ".funcignore"],
    },
    async (fixtures) => {
      const { check, cli, workloads } = fixtures;
      const key = fixtures.plant("a-key-for-the-build-alone");
      const hostPath = join(await cli.directory({ "lent/key.txt": key }), "lent");
      const build = { volumes: [{ hostPath, path: "/lent" }], buildEnvs: [{ name: "TEST_BUILD", value: "a b" }] };
      const files = {
        ...withBuildScript(fixtures, NOTE_INPUTS),
        ...{ "index.js": TELL, ".funcignore": "# Not for the image.\n/notes\n*.pem\n" },
        ...{ "kept.txt": "text", "notes/draft.txt": "text", "key.pem": "text" },
      };
      const { cwd } = await localFunction(fixtures, { funcYaml: { build } }, files);

      await cli.succeeds(...onEngine(fixtures, ["deploy", ...flags], { cwd }));

      const { received, reply, env } = await workloads.get().invoke();
      const noted = received as { mounted: unknown; variable: unknown };
      await check.equal("the build reads its volume", key.length, () => noted.mounted);
      await check.equal("the build has its variable", "a b", () => noted.variable);
      await check.equal("the function's files", "kept.txt", () => reply, { harm: "security" });
      await check.equal("the variable at run time", "unset", () => env.TEST_BUILD, { harm: "security" });
    },
  );

  scenario(
    `engine-build-fails-${builder}`,
    {
      title: `A build by ${builder} that fails says why, and pushes nothing`,
      level: "should",
      source: "A developer cannot mend a build without its output",
    },
    async (fixtures) => {
      const { check, cli } = fixtures;
      const script = 'console.error("the " + "script gave up"); process.exit(1);';
      const { project, cwd } = await localFunction(fixtures, {}, withBuildScript(fixtures, script));

      const result = await cli.run(...onEngine(fixtures, ["deploy", ...flags], { cwd }));

      const what = "a build that fails";
      await check("the deploy fails", () => refusal(result, what));
      await check("the error has the build's output", { after: "the deploy fails", harm: "cosmetic" }, () =>
        expectRefusalNaming(result, what, "the script gave up"),
      );
      await check.equal(
        "pushes",
        0,
        async () => (await project.requests({ action: "push", target: "manifest" })).length,
      );
    },
  );
}

scenario(
  "engine-build-flags",
  {
    title: "pack obeys --build-timestamp, --platform and --builder-image",
    level: "should",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md",
    covers: ["--build-timestamp", "--platform", "--builder-image"],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const { project, cwd } = await localFunction(fixtures);
    const build = (...flags: string[]): ReturnType<typeof onEngine> => onEngine(fixtures, ["build", ...flags], { cwd });
    const { os, architecture } = project.platform;
    // An image's time is in whole seconds.
    const before = Date.now() - 1000;

    await cli.succeeds(...build("--push", "--build-timestamp", "--platform", `${os}/${architecture}`));

    const { created = "" } = (await project.inspect(`${project.prefix}/hello:latest`)).config;
    await check.equal("--build-timestamp", "now", () => (Date.parse(created) >= before ? "now" : created));
    await check("a platform that the builder lacks", async () =>
      expectRefusalNaming(await cli.run(...build("--platform", "plan9/386")), "such a platform", "plan9/386"),
    );
    const absent = `${project.prefix}/absent-builder:1`;
    await check("--builder-image", async () =>
      expectRefusalNaming(await cli.run(...build("--builder-image", absent)), "an absent builder", absent),
    );
  },
);
