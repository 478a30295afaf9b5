import { errorLine, expect, Failure, nodeFunction } from "func-conformance";
import { buildWithPack, buildWithS2i } from "./builds.ts";
import { platformSuite } from "./platform.ts";

const builders = [
  {
    id: "s2i",
    build: buildWithS2i,
    source: "buildah-build(1), buildah-push(1), containers-auth.json(5) and sclorg/s2i-nodejs-container",
    refusal: /authentication required|unauthorized|checking authfile|credential file/i,
  },
  {
    id: "pack",
    build: buildWithPack,
    source: "buildpacks/spec, platform.md, and paketo-buildpacks/nodejs and image-labels",
    refusal: /registry (read\/write|read) access/,
  },
];

function withManifest(fields: object, files: Record<string, string> = {}): Record<string, string> {
  const source = nodeFunction();
  const manifest = { ...JSON.parse(source["package.json"] ?? ""), ...fields };
  return { ...source, "package.json": JSON.stringify(manifest), ...files };
}

for (const { id, build, source, refusal } of builders) {
  const scenario = platformSuite(source);

  scenario(
    `builders-${id}-builds`,
    {
      title: `${id} pushes a labelled image with the dependencies that package.json asks for, which runs its start script`,
      level: "must",
      needs: ["env:builders"],
    },
    async (fixtures) => {
      const project = await fixtures.registry.project();
      const scripts = { start: "TEST_STARTED=by-script faas-js-runtime ./main.js" };
      const dependencies = { "faas-js-runtime": "2.4.0", cloudevents: "10.0.0", greeting: "file:vendor/greeting" };
      const files = {
        "vendor/greeting/package.json": '{ "name": "greeting", "version": "1.0.0" }',
        "vendor/greeting/index.js": 'module.exports = "hello";',
        "main.js": `process.env.TEST_GREETING = require("greeting");
          process.env.TEST_EVENT = new (require("cloudevents").CloudEvent)({ type: "made", source: "here" }).type;
          module.exports = require("./index.js");`,
      };

      const built = await build(fixtures, {
        name: "app",
        project,
        source: withManifest({ scripts, dependencies }, files),
      });

      if (!built.succeeded) {
        const cause = errorLine(built.log);
        throw new Failure(`The build failed: ${cause}\n\n${built.log}`, { cause });
      }
      const { config } = await project.inspect(built.image);
      expect(config.config).toMatchObject({
        Labels: { first: "one", second: "two words" },
        User: expect.stringMatching(/^100\d/),
      });
      expect(await (await fixtures.workloads.deploy(built.image)).invoke()).toMatchObject({
        middleware: "2.4.0",
        env: { TEST_STARTED: "by-script", TEST_GREETING: "hello", TEST_EVENT: "made" },
      });
    },
  );

  scenario(
    `builders-${id}-build-script`,
    {
      title: `${id} runs the build script with the build variables, and fails when it does`,
      level: "must",
      needs: ["env:builders"],
    },
    async (fixtures) => {
      const project = await fixtures.registry.project();
      const manifest = { scripts: { build: 'echo "saw $GIVEN"; exit 3', start: "true" }, dependencies: {} };
      const variables = { GIVEN: "a variable", BP_NODE_RUN_SCRIPTS: "build" };

      const built = await build(fixtures, { name: "app", project, source: withManifest(manifest), variables });

      expect(built).toMatchObject({ succeeded: false, log: expect.stringContaining("saw a variable") });
    },
  );

  scenario(
    `builders-${id}-login`,
    {
      title: `${id} finds its login only in config.json, and by its own rules`,
      level: "must",
      needs: ["env:builders", "env:registry-gateway"],
      weight: 2,
    },
    async (fixtures) => {
      const project = await fixtures.registry.project();
      const common = { project, source: withManifest({ dependencies: {} }) };
      const withoutAuth = JSON.stringify({ auths: { [project.host]: project.account } });

      const [otherKey, noAuth] = await Promise.all([
        build(fixtures, { ...common, name: "other-key", login: { ".dockerconfigjson": project.dockerConfig() } }),
        build(fixtures, { ...common, name: "no-auth", login: { "config.json": withoutAuth } }),
      ]);

      const refused = { succeeded: false, log: expect.stringMatching(refusal) };
      await fixtures.check("another key is not read", () => expect(otherKey).toMatchObject(refused));
      // containers/image reads only `auth`, and go-containerregistry also `username` and `password`.
      await fixtures.check("an entry without auth", () =>
        expect(noAuth).toMatchObject(id === "s2i" ? refused : { succeeded: true }),
      );
    },
  );

  scenario(
    `builders-${id}-tls`,
    {
      title: `${id} pushes to a registry with an unknown certificate only when it is told that it is insecure`,
      level: "must",
      needs: ["env:builders", "env:registry-gateway"],
      weight: 2,
    },
    async (fixtures) => {
      const project = await fixtures.registry.project({ ownHost: { tls: true } });
      const common = { project, source: withManifest({ dependencies: {} }) };

      expect(
        await Promise.all([
          build(fixtures, { ...common, name: "verified", insecure: false }),
          build(fixtures, { ...common, name: "insecure", insecure: true }),
        ]),
      ).toMatchObject([{ succeeded: false, log: expect.stringContaining("x509") }, { succeeded: true }]);
    },
  );
}
