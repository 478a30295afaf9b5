// What a running function sees of its settings, with each deployer.
import {
  conditionOf,
  configMaps,
  invokeInside,
  nodeFunction,
  pods,
  rolledOut,
  suite,
  writeFiles,
  z,
} from "func-conformance";
import { needsOf, plainDeployers } from "../shared/deployers.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deployers", { judges: ["cli"], operator: "none" });

// Answers with its TEST_ variables, and with what it reads at each path that a FILE_ variable names.
const READER = `const fs = require("fs");
const named = (prefix) => Object.entries(process.env).filter(([name]) => name.startsWith(prefix));
const read = (path) => { try { return fs.readFileSync(path, "utf8"); } catch ({ code }) { return code; } };
try { fs.writeFileSync(process.env.FILE_SCRATCH, "written"); } catch {}
require("http").createServer((request, response) => response.end(JSON.stringify({
  env: Object.fromEntries(named("TEST_")),
  files: Object.fromEntries(named("FILE_").map(([name, path]) => [name, read(path)])),
}))).listen(process.env.PORT ?? 8080);
process.on("SIGTERM", () => process.exit());`;

const Texts = z.record(z.string(), z.string());
const Seen = z.object({ env: Texts, files: Texts });

const variables = (values: Record<string, string>): object[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));
const PATHS = variables({
  FILE_SECRET: "/mnt/keys/TEST_KEY",
  FILE_MAP: "/mnt/pages/TEST_PAGE",
  FILE_SCRATCH: "/mnt/scratch/note",
});
const LASTING_VOLUMES = [
  { secret: "keys", path: "/mnt/keys" },
  { emptyDir: {}, path: "/mnt/scratch" },
];

const FIRST = {
  envs: [
    ...PATHS,
    ...variables({ TEST_PLAIN: "first", TEST_SHELL: "{{ env:GREETING }}" }),
    ...variables({ TEST_ONE_KEY: "{{ secret:keys:TEST_KEY }}", TEST_ONE_PAGE: "{{ configMap:pages:TEST_PAGE }}" }),
    ...[{ value: "{{ secret:keys }}" }, { value: "{{ configMap:pages }}" }],
  ],
  volumes: [...LASTING_VOLUMES, { configMap: "pages", path: "/mnt/pages" }],
};
const SECOND = { envs: [...PATHS, ...variables({ TEST_PLAIN: "second" })], volumes: LASTING_VOLUMES };

const upstreamTests: Record<string, string[]> = {
  knative: ["e2e.TestMetadata_Volumes", "knative.TestInt_Metadata", "knative.TestInt_Scale"],
  raw: ["k8s.TestInt_Metadata", "k8s.TestInt_EnvsUpdate"],
  keda: ["keda.TestInt_Metadata", "keda.TestInt_EnvsUpdate"],
};

for (const plain of [undefined, ...plainDeployers]) {
  const deployer = plain?.name ?? "knative";
  scenario(
    `${deployer}-variables-and-files`,
    {
      title: `A function of the ${deployer} deployer has its variables and mounted files, and loses those that are removed`,
      level: "must",
      upstreamTests: upstreamTests[deployer] ?? [],
      basis: "documented",
      source:
        "knative/func v1.22.2, docs/reference/func_yaml.md; pkg/deployer/testing: TestInt_Metadata, _EnvsUpdate and _Scale",
      needs: plain ? needsOf("cli", plain) : [],
    },
    async (fixtures) => {
      const { check, cli, cluster, registry, workloads } = fixtures;
      await cluster.putSecret({ TEST_KEY: "key" }, { name: "keys" });
      await cluster.create(configMaps, { metadata: { name: "pages" }, data: { TEST_PAGE: "page" } });
      const project = await registry.project();
      const config = { Entrypoint: ["node", "/app/reader.js"] };
      const { image } = await project.pushImage("hello", { files: { "app/reader.js": READER }, config });
      await cli.login(project);
      const cwd = await cli.directory();
      const seenWith = async (run: object, options = {}): Promise<z.infer<typeof Seen>> => {
        await writeFiles(cwd, nodeFunction({ funcYaml: { run, deploy: { options } } }));
        await cli.succeeds([...deployImage(image), "--deployer", deployer], { cwd, env: { GREETING: "shell" } });
        return Seen.parse(
          await (plain ? invokeInside(fixtures, plain.urlOf(await rolledOut(fixtures))) : workloads.get().invoke()),
        );
      };

      // raw-changed-settings and keda-scale-bounds have the others' replicas.
      const first = await seenWith(FIRST, plain ? {} : { scale: { min: 2 } });

      const env = {
        TEST_PLAIN: "first",
        TEST_SHELL: "shell",
        TEST_ONE_KEY: "key",
        TEST_ONE_PAGE: "page",
        TEST_KEY: "key",
        TEST_PAGE: "page",
      };
      const files = { FILE_SECRET: "key", FILE_MAP: "page", FILE_SCRATCH: "written" };
      await check.equal("variables", env, () => first.env);
      await check.equal("files", files, () => first.files);
      if (!plain) {
        await check.equal("the least number of replicas", 2, async () => {
          const all = await cluster.list(pods, { labelSelector: "serving.knative.dev/service=hello" });
          return all.filter((pod) => conditionOf(pod, "Ready")?.status === "True").length;
        });
      }

      const second = await seenWith(SECOND);

      await check.equal("changed and removed variables", { TEST_PLAIN: "second" }, () => second.env);
      await check.equal("a removed volume", { ...files, FILE_MAP: "ENOENT" }, () => second.files);
    },
  );
}
