// What a developer answers on a terminal has the effect that the same flags would have.
import { join } from "node:path";
import {
  type Answer,
  type CliOptions,
  configMaps,
  expect,
  type Fixtures,
  nodeFunction,
  suite,
  volumeClaims,
  writeFiles,
  z,
} from "func-conformance";
import { ANY, prebuilt } from "../shared/developer.ts";
import { serve } from "./server.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:prompts"],
  basis: "documented",
  source: "knative/func v1.22.2, docs/reference: each command's --confirm, and the pages of func config",
});

const Lists = z.looseObject({
  run: z.looseObject({ envs: ANY, volumes: ANY }).nullish(),
  deploy: z.looseObject({ labels: ANY }).nullish(),
});

/** A function beside one Secret, one ConfigMap and one claim, and a way to run `func config` on it. */
async function configurable({ cli, cluster }: Fixtures): Promise<{
  config(args: string, answers: Answer[], env?: CliOptions["env"]): Promise<unknown>;
  saved(): Promise<z.infer<typeof Lists>>;
}> {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "16Mi" } } };
  await cluster.putSecret({ key: "from a Secret" }, { name: "vault" });
  await cluster.create(configMaps, { metadata: { name: "notes" }, data: { key: "from a ConfigMap" } });
  await cluster.create(volumeClaims, { metadata: { name: "disk" }, spec });
  const cwd = await cli.directory(nodeFunction());
  return {
    config: (args, answers, env) => cli.succeeds(["config", ...args.split(" ")], { cwd, answers, env }),
    saved: () => cli.funcYaml(cwd, Lists),
  };
}

const AT_THE_END: Answer = [/Where do you want/, ""];

scenario(
  "prompt-envs",
  { title: "config envs asks for each kind of variable and its place, and for the one to remove", level: "should" },
  async (fixtures) => {
    const { config, saved } = await configurable(fixtures);
    const kind = (choice: string): Answer => [/What type/, choice];
    const named = (name: string): Answer => [/variable name:/, name];
    const [notes, vault, key]: Answer[] = [
      [/Which ConfigMap/, "notes"],
      [/Which Secret/, "vault"],
      [/a key from the/, "key"],
    ];
    const additions = [
      [kind("specified value"), named("PLAIN"), [/variable value:/, "a=b c"]],
      [AT_THE_END, kind("local"), named("SHELL_OF"), [/the local/, "GREETING"]],
      [AT_THE_END, kind("ConfigMap: all"), notes],
      [AT_THE_END, kind("ConfigMap: value"), notes, named("NOTE"), key],
      [AT_THE_END, kind("Secret: all"), vault],
      [[/Where do you want/, '"PLAIN"'], kind("Secret: value"), vault, named("FIRST"), key],
    ] as Answer[][];
    const wanted = [
      { name: "FIRST", value: "{{ secret:vault:key }}" },
      { name: "PLAIN", value: "a=b c" },
      { name: "SHELL_OF", value: "{{ env:GREETING }}" },
      { value: "{{ configMap:notes }}" },
      { name: "NOTE", value: "{{ configMap:notes:key }}" },
      { value: "{{ secret:vault }}" },
    ];

    for (const answers of additions) await config("envs add", answers);

    await fixtures.check.equal("add", wanted, async () => (await saved()).run?.envs);
    await fixtures.check.equal("remove", wanted.toSpliced(1, 1), async () => {
      await config("envs remove", [[/want to remove/, '"PLAIN"']]);
      return (await saved()).run?.envs;
    });
  },
);

scenario(
  "prompt-labels",
  { title: "config labels asks for a label, its place, and the one to remove", level: "should" },
  async (fixtures) => {
    const { config, saved } = await configurable(fixtures);
    const wanted = [
      { key: "author", value: "{{ env:GREETING }}" },
      { key: "team", value: "blue" },
    ];

    await config("labels add", [
      [/What type/, "specified"],
      [/label key:/, "team"],
      [/label value:/, "blue"],
    ]);
    const fromShell: Answer[] = [
      [/Where do you want/, "before"],
      [/What type/, "local"],
      [/label key:/, "author"],
      [/the local/, "GREETING"],
    ];
    await config("labels add", fromShell, { GREETING: "hello" });

    await fixtures.check.equal("add", wanted, async () => (await saved()).deploy?.labels);
    await fixtures.check.equal("remove", wanted.slice(0, 1), async () => {
      await config("labels remove", [[/want to remove/, "team"]], { GREETING: "hello" });
      return (await saved()).deploy?.labels;
    });
  },
);

scenario(
  "prompt-volumes",
  {
    title: "config volumes offers what the namespace has, and an emptyDir even without a cluster",
    level: "should",
    upstreamTests: [
      "k8s.TestInt_ListPersistentVolumeClaimsNamesIfConnectedWrongKubeconfig",
      "k8s.TestInt_ListPersistentVolumeClaimsNamesIfConnectedWrongKubernentesMaster",
    ],
  },
  async (fixtures) => {
    const { check, cli } = fixtures;
    const { config, saved } = await configurable(fixtures);
    const at = (path: string): Answer => [/the path where/, path];
    const mount = (kind: string, name: string): Answer[] => [[/as a Volume/, kind], [/Which "/, name], at(`/${name}`)];
    const wanted = [
      { configMap: "notes", path: "/notes" },
      { secret: "vault", path: "/vault" },
      { persistentVolumeClaim: { claimName: "disk", readOnly: true }, path: "/disk" },
    ];
    const volumes = async (): Promise<unknown> => (await saved()).run?.volumes;

    await config("volumes add", mount("ConfigMap", "notes"));
    await config("volumes add", mount("Secret", "vault"));
    await config("volumes add", [...mount("Persistent", "disk"), [/read-only/, "y"]]);

    await check.equal("add", wanted, volumes);
    await check.equal("remove", wanted.toSpliced(1, 1), async () => {
      await config("volumes remove", [[/want to remove/, "vault"]]);
      return volumes();
    });
    await check("without a cluster", async () => {
      const absent = join(await cli.home(), "absent");
      await config("volumes add", [at("/scratch")], { KUBECONFIG: absent });
      expect(await volumes()).toContainEqual({ emptyDir: {}, path: "/scratch" });
    });
    await check("with a wrong KUBERNETES_MASTER", async () => {
      await config("volumes add", [[/as a Volume/, "EmptyDir"], at("/other")], { KUBERNETES_MASTER: "/absent" });
      expect(await volumes()).toContainEqual({ emptyDir: {}, path: "/other" });
    });
  },
);

scenario(
  "prompt-create",
  {
    title: "create asks for its path, language and template, by --confirm, its variable or the config file",
    level: "should",
    covers: ["--confirm", "FUNC_CONFIRM", "config.yaml confirm"],
  },
  async ({ check, cli }) => {
    const cwd = await cli.directory();
    const created = async (name: string, flags: string[], env = {}): Promise<object> => {
      const answers: Answer[] = [
        [/Path:/, name],
        [/Runtime:/, "python"],
        [/Template:/, "cloudevents"],
      ];
      await cli.succeeds(["create", ...flags], { cwd, answers, env });
      const { runtime, invoke } = await cli.funcYaml(join(cwd, name));
      return { runtime, invoke };
    };
    const wanted = { runtime: "python", invoke: "cloudevent" };

    await check.equal("--confirm", wanted, () => created("by-flag", ["--confirm"]));
    await check.equal("FUNC_CONFIRM", wanted, () => created("by-variable", [], { FUNC_CONFIRM: "true" }));
    await writeFiles(await cli.home(), { ".config/func/config.yaml": "confirm: true\n" });
    await check.equal("config.yaml", wanted, () => created("by-file", []));
  },
);

scenario(
  "prompt-deploy",
  { title: "deploy and delete obey what is answered, also about the namespace", level: "should" },
  async (fixtures) => {
    const { check, cli, cluster, workloads } = fixtures;
    const { cwd, deploy, workload } = await prebuilt(fixtures);
    const answering = (namespace: string): Answer[] => [
      [/exact image name/, deploy[deploy.indexOf("--image") + 1] ?? ""],
      [/Project path:/, ""],
      [/builder:/, ""],
      [/Push image/, "n"],
      [/namespace:/, namespace],
      [/remote/, "n"],
    ];

    await check.equal("deploy", "v1", async () => {
      await cli.succeeds([...deploy, "--confirm"], { cwd, answers: answering("") });
      return (await workload.invoke()).reply;
    });
    await check("delete", { after: "deploy" }, async () => {
      await cli.succeeds(["delete", "--confirm"], {
        cwd,
        answers: [
          [/to remove:/, "hello"],
          [/all resources/, "y"],
        ],
      });
      await workload.gone();
    });
    await check.equal("another namespace", "v1", async () => {
      const namespace = await cluster.newNamespace();
      await cli.grant(namespace);
      await cli.succeeds([...deploy, "--confirm"], {
        cwd: await cli.directory(nodeFunction()),
        answers: answering(namespace),
      });
      return (await workloads.get({ namespace, name: "hello" }).invoke()).reply;
    });
  },
);

scenario("prompt-invoke", { title: "invoke --confirm sends what is answered", level: "should" }, async (fixtures) => {
  const { cli } = fixtures;
  const received: unknown[] = [];
  const host = await serve(fixtures, ({ headers }, response) => {
    received.push([headers["ce-id"], headers["ce-source"], headers["ce-type"], headers["content-type"]]);
    response.end();
  });
  const answers: Answer[] = [
    [/Path:/, ""],
    [/Target/, `http://${host}`],
    [/Format/, "cloudevent"],
    [/Data ID/, "7"],
    [/Data Source/, "/asked"],
    [/Data Type/, "asked.for"],
    [/from File/, ""],
    [/\? Data Content/, "some text"],
    [/Content type/, "text/plain"],
    [/insecure/, "n"],
  ];

  const cwd = join(await cli.directory(), "hello");
  await cli.succeeds(["create", "--language", "node", cwd]);

  await cli.succeeds(["invoke", "--confirm"], { cwd, answers });

  expect(received, "the events' id, source, type and content type").toEqual([
    ["7", "/asked", "asked.for", "text/plain"],
  ]);
});
