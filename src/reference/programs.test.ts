// Every command, flag and output format, through the packed executables: a bundle can break what works in the source.
import { readdir, readFile } from "node:fs/promises";
import { get } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { packedRoot } from "../../test/support/packed.ts";
import { FUNC_YAML, openWorkbench, type Workbench, writeFiles } from "../../test/support/reference.ts";
import { configMaps, secrets, serviceAccounts } from "../kube/core.ts";
import { knativeServices } from "../kube/knative.ts";
import { createCertificateAuthority } from "../net/certificates.ts";
import { reservePort } from "../net/listen.ts";
import { runOrThrow, startProcess } from "../process/group.ts";
import { functions } from "./api/function.ts";
import { commands } from "./cli/usage.ts";

// Words in capitals stand for what a test knows only when it runs.
const LINES = {
  create: "create --path . --language node --template cloudevents",
  build:
    "build --path . --registry PREFIX --builder s2i --base-image BASE --platform PLATFORM --build-timestamp --registry-insecure --push --username USER --password PASSWORD",
  buildWithToken: "build --image PREFIX/other --push --token wrong --registry-authfile AUTH",
  deploy:
    "deploy --build=false --namespace NS --env A=b --domain example.test --deployer knative --service-account runner --image-pull-secret pull --management-disabled",
  deployRemotely:
    "deploy --remote --namespace NS --git-url URL --git-branch main --git-dir fn --git-secret git --build-timeout 5m --pvc-size 2Gi --remote-storage-class fast",
  deployRenamed:
    "deploy --remote --namespace NS --source URL --revision main --source-dir fn --git-secret git --git-host-key unused --image-only --keep-build",
  run: "run --address ADDRESS --env A=b --json",
  describe: "describe --namespace NS hello --output",
  list: "list --namespace NS --output",
  listAll: "list --all-namespaces -o json",
  invoke:
    "invoke --target remote --format cloudevent --id 7 --source /test --type test.type --extension colour=red --data {} --content-type application/json --insecure --verbose",
  invokeWithFile: "invoke --format http --request-type POST --file body.json",
  logs: "logs --name hello --namespace NS --since 5m",
  addVariable: "config envs add --name A --value 1",
  addClaim: "config volumes add --type pvc --source data --mount-path /data --read-only",
  addScratch: "config volumes add --type emptydir --mount-path /scratch --size 1Mi --medium Memory",
  subscribe: "subscribe --source orders --filter type=007",
  createFromGit: "create --repository URL --language node --template team ../from-git",
  templates: "templates --repository URL --json",
  delete: "delete --namespace NS --all true hello",
};
const OPERATOR = [
  "--metrics-bind-address=METRICS --metrics-secure --metrics-cert-path=DIR --metrics-cert-name=a.crt --metrics-cert-key=a.key",
  "--health-probe-bind-address=PROBES --leader-elect --leader-elect-lease-duration=60s --func-cli-path=CLI",
  "--func-cli-release-url=http://PROBES/release --func-cli-check-interval=1h --disable-func-cli-update --create-config --max-concurrent-reconciles=2",
  "--max-concurrent-builds=1 --build-timeout=5m --zap-log-level=debug",
].join(" ");
const MANIFESTS =
  "manifests --image a.test/op --namespace ops --watch-namespaces a,b --base-image a.test/base --upstream-cli --secure-metrics --debug";

const fill = (line: string, values: Record<string, string>) =>
  line.replace(/\b[A-Z]{2,}\b/g, (word) => values[word] ?? word);
const flagsIn = (text: string) => [...new Set(text.match(/(?<=^| )--[a-z-]+/gm))].filter((flag) => flag !== "--help");
const operator = (line: string) => [join(bench.root, "bin", "func-ref-operator.js"), ...line.split(" ")];
const ask = (line: string) => runOrThrow(process.execPath, operator(line), { env: bench.env });

let bench: Workbench;
beforeAll(async () => {
  bench = await openWorkbench(process.env, await packedRoot(process.env));
});
afterAll(() => bench?.[Symbol.asyncDispose]());

test.concurrent("the command lines of these tests have every flag that the help names", async () => {
  const { func } = await bench.desk();
  const declared = Object.values(commands).flatMap(({ flags }) =>
    Object.keys(flags).filter((name) => flags[name]?.help),
  );
  expect(flagsIn(Object.values(LINES).join(" "))).toEqual(expect.arrayContaining(declared.map((name) => `--${name}`)));
  expect(await func("--help")).toMatch(new RegExp(Object.keys(commands).join(".*\\n  "), "s"));
  expect(flagsIn(await func("help list"))).toEqual([
    "--namespace",
    "--all-namespaces",
    "--output",
    "--verbose",
    "--some-flag",
  ]);
  expect(flagsIn(await ask("--help"))).toEqual(flagsIn(OPERATOR));
  expect(flagsIn(await ask("manifests --help"))).toEqual(flagsIn(MANIFESTS));
});

test.concurrent("version has each format, and does not pass for upstream's", async () => {
  const { func } = await bench.desk();
  const info = JSON.parse(await func("version -v -o json"));
  expect(info).toMatchObject({ knative: `func-ref-${info.version}`, middlewareVersions: { node: { http: "3.0.2" } } });
  expect(parse(await func("version -o yaml"))).toEqual(info);
  expect(await func("--version")).toBe(`${info.version}\n`);
  expect(await func("version -v -o plain")).toContain(`\nKnative: ${info.knative}\n`);
});

test.concurrent("a function is created, built, deployed, described, listed, invoked and deleted", async () => {
  const { kube, environment } = bench;
  const { cwd, namespace, project, authFile, run, func } = await bench.desk();
  const { username: USER, password: PASSWORD } = project.account;
  const { images, architecture } = environment.info;
  const values = {
    NS: namespace,
    PREFIX: project.prefix,
    AUTH: authFile,
    USER,
    PASSWORD,
    BASE: images.node,
    PLATFORM: `linux/${architecture}`,
  };
  const line = (name: keyof typeof LINES, rest = "") => fill(LINES[name], values) + rest;
  await kube.create(serviceAccounts, { metadata: { namespace, name: "runner" } });
  const stringData = { ".dockerconfigjson": await readFile(authFile, "utf8") };
  await kube.create(secrets, {
    metadata: { namespace, name: "pull" },
    type: "kubernetes.io/dockerconfigjson",
    stringData,
  });
  await writeFiles(join(cwd, ".."), { ".config/func/config.yaml": `builder: pack\nnamespace: ${namespace}\n` });

  await func(line("create"));
  const handle =
    "(c, body) => (console.log('called with', body?.from), { body: { headers: c.headers, body, a: process.env.A } })";
  await writeFiles(cwd, { "index.js": `exports.handle = ${handle};`, "body.json": '{"from": "file"}' });
  expect((await run(line("buildWithToken"))).stderr).toContain("tried a token from --token");
  expect(await func(line("build"))).toMatch(/\/hello@sha256:/);
  await func(line("deploy"));

  const { metadata, spec, status } = await kube.get(knativeServices, { namespace, name: "hello" });
  expect(metadata.labels).toMatchObject({ "func.domain": "example.test" });
  expect(spec.template.spec).toMatchObject({ serviceAccountName: "runner", imagePullSecrets: [{ name: "pull" }] });
  const each = (name: "describe" | "list") =>
    Promise.all(["human", "plain", "json", "yaml", "url"].map((format) => func(line(name, ` ${format}`))));
  const [human, plain, json = "", yaml = "", url] = await each("describe");
  const { Route: route, ...described } = JSON.parse(json);
  expect([human, plain, url]).toEqual([
    expect.stringContaining(`Routes:\n  ${route}\n`),
    expect.stringContaining(`Route ${route}\n`),
    `${status?.url}\n`,
  ]);
  expect(parse(yaml)).toEqual({ route, ...described, middleware: { version: "3.0.2" } });
  const [table, plainTable, listJson = "", listYaml = "", urls] = await each("list");
  expect([table, plainTable, urls]).toEqual([expect.stringMatching(/^NAME .*\nhello /), table, url]);
  expect(parse(listYaml)).toEqual(JSON.parse(listJson));
  expect(JSON.parse(await func(LINES.listAll))).toContainEqual(expect.objectContaining({ namespace, url: route }));

  const event = await func(line("invoke"));
  expect(event).toContain("content-type: application/json");
  const headers = { "ce-id": "7", "ce-source": "/test", "ce-type": "test.type", "ce-colour": "red" };
  expect(JSON.parse(event.slice(event.indexOf("{")))).toMatchObject({ headers, a: "b" });
  expect(JSON.parse(await func(line("invokeWithFile"))).body).toEqual({ from: "file" });
  const logs = [join(bench.root, "bin", "func-ref.js"), ...line("logs").split(" ")];
  await using following = startProcess(process.execPath, logs, { env: bench.env });
  await vi.waitFor(() => expect(following.tail()).toContain("called with file"), { timeout: 100_000 });
  following.kill("SIGINT");
  expect((await following.exited).code).toBe(0);
  await func(line("delete"));
  expect(await func("ls")).toBe(`no functions found in namespace '${namespace}'\n`);
});

test.concurrent("run serves at its address only, and removes its files", async () => {
  const code = `const servers = () => process._getActiveHandles().filter(({ listening }) => listening);
    exports.handle = () => [process.env.A, ...servers().map((server) => server.address().address)].join();`;
  const { cwd, func } = await bench.desk({ "func.yaml": FUNC_YAML, "index.js": code });
  using reserved = await reservePort();
  const args = fill(LINES.run, { ADDRESS: `127.0.0.1:${reserved.port}` }).split(" ");
  await using running = startProcess(process.execPath, [join(bench.root, "bin", "func-ref.js"), ...args], {
    cwd,
    env: bench.env,
  });
  await vi.waitFor(() => expect(running.tail()).toContain(`"port":"${reserved.port}"`), { timeout: 100_000 });

  expect(await func("invoke")).toBe("b,127.0.0.1");

  running.kill("SIGTERM");
  expect((await running.exited).code).toBe(0);
  expect(await readdir(join(cwd, ".func", "runs"))).toEqual([]);
});

test.concurrent("config and subscribe edit func.yaml, and config prints each format", async () => {
  const { cwd, func } = await bench.desk({ "func.yaml": FUNC_YAML });

  for (const line of [LINES.addVariable, LINES.addClaim, LINES.addScratch]) await func(line);

  expect(JSON.parse(await func("config envs -o json"))).toEqual([{ name: "A", value: "1" }]);
  expect(parse(await func("config volumes -o yaml"))).toEqual([
    { persistentVolumeClaim: { claimName: "data", readOnly: true }, path: "/data" },
    { emptyDir: { medium: "Memory", sizeLimit: "1Mi" }, path: "/scratch" },
  ]);
  await func("config envs remove --name A");
  expect(await func("config envs")).toBe("[]\n");

  await func(LINES.subscribe);
  const { deploy } = parse(await readFile(join(cwd, "func.yaml"), "utf8"));
  expect(deploy.subscriptions).toEqual([{ source: "orders", filters: { type: "007" } }]);
});

test.concurrent("templates come from a repository, installed or not", async () => {
  const { cwd, func, publish } = await bench.desk({ "node/team/index.js": "// ours", "go/team/handle.go": "" });
  const { url: URL } = await publish();

  expect(JSON.parse(await func(fill(LINES.templates, { URL })))).toEqual({ node: ["team"] });
  await func(fill(LINES.createFromGit, { URL }));
  await func(`repo add first ${URL}`);
  await func("repository rename first ours");
  await func("create -l node -t ours/team ../installed");

  for (const dir of ["from-git", "installed"])
    expect(await readFile(join(cwd, "..", dir, "index.js"), "utf8")).toBe("// ours");
  expect(await func("repository list -v")).toBe(`default\nours\t${URL}\n`);
  expect(await func("templates")).toMatch(/^node +ours\/team$/m);
  await func("repository remove ours");
  expect([await func("templates node"), await func("languages")]).toEqual([
    "cloudevents\nhttp\n",
    "node\ntypescript\n",
  ]);
});

test.concurrent("a remote deploy from git starts the function as npm start would, and creates its Function", async () => {
  const start = `GREETING='hi there' faas-js-runtime ./src/app --include-raw --bodyLimit 2097152`;
  const { cwd, namespace, func, publish } = await bench.desk({
    "fn/func.yaml": `${FUNC_YAML}run: {envs: [{name: GREETING, value: loses}]}`,
    "fn/package.json": JSON.stringify({ scripts: { start }, dependencies: { "faas-js-runtime": "2.4.0" } }),
    "fn/index.js": 'exports.handle = () => "the template";',
    "fn/src/app.js":
      'exports.handle = (c) => [c.rawBody.length, process.env.GREETING, require("faas-js-runtime/package.json").version].join();',
  });
  const { url: URL, account } = await publish();
  await bench.kube.create(secrets, { metadata: { namespace, name: "git" }, stringData: { ...account } });

  const url = (await func(fill(LINES.deployRemotely, { NS: namespace, URL }))).trim().split(" ").at(-1);

  await writeFiles(cwd, { large: "x".repeat(1_500_000) });
  expect(await func(`invoke -p fn -t ${url} --file large --content-type text/plain`)).toBe("1500000,hi there,3.0.2");
  expect((await bench.kube.get(functions, { namespace, name: "hello" })).spec.repository?.url).toBe(URL);
  expect(await func(fill(LINES.deployRenamed, { NS: namespace, URL }))).toContain(url);
});

test.concurrent("a function that keeps crashing fails with its log, and is deleted with no arguments", async () => {
  const { cwd, namespace, run, func } = await bench.desk({
    "func.yaml": FUNC_YAML,
    "index.js": 'throw new Error("no database");',
  });

  const { code, stderr } = await run(`deploy -n ${namespace}`);

  expect(stderr).toMatch(/the function keeps exiting with code 1.*no database/s);
  expect([code, await readFile(join(cwd, "func.yaml"), "utf8")]).toEqual([1, FUNC_YAML]);
  await func("delete");
  expect(await bench.kube.list(knativeServices, { namespace })).toEqual([]);
});

test.concurrent("a rebuild from a clone that lacks a submodule is refused", async () => {
  const { namespace, run, git } = await bench.desk({ "func.yaml": FUNC_YAML, "index.js": 'require("./lib");' });
  await git("init");
  await git("update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);

  const { code, stderr } = await run(`deploy --remote --namespace ${namespace}`);

  expect([code, stderr]).toEqual([1, expect.stringContaining("lib is a git submodule")]);
});

test.concurrent("after deploys at the same time, func.yaml has what the Service has", async () => {
  const { cwd, namespace, run } = await bench.desk({
    "func.yaml": `${FUNC_YAML}envs: [{name: A, value: one}]`,
    "index.js": "exports.handle = () => 1;",
  });

  const results = await Promise.all([1, 2, 3].map((n) => run(`deploy -n ${namespace} -e N=${n}`)));

  const [saved] = parse(await readFile(join(cwd, "func.yaml"), "utf8")).run.envs;
  const { spec } = await bench.kube.get(knativeServices, { namespace, name: "hello" });
  expect(spec.template.spec.containers[0]?.env).toContainEqual(saved);
  for (const { code, stderr } of results) {
    expect(stderr).toContain(
      code === 0
        ? 'the unknown key "envs" is ignored; it belongs under run'
        : "another deploy of this function is running",
    );
  }
});

test.concurrent("the operator prints its manifests and its CRD", async () => {
  const documents = async (line: string) => parseAllDocuments(await ask(line)).map((document) => document.toJS());
  const [all, [crd]] = [await documents(MANIFESTS), await documents("crd")];
  expect(all.find(({ kind }) => kind === crd.kind)).toMatchObject(crd);
  const deployment = all.find(({ kind }) => kind === "Deployment");
  expect(deployment.metadata.namespace).toBe("ops");
  expect(JSON.stringify(deployment)).toMatch(
    /^(?=.*a\.test\/op)(?=.*a\.test\/base)(?=.*"a,b")(?=.*--inspect)(?=.*8443)/,
  );
  expect(JSON.stringify(all)).toContain("pods/attach");
});

test.concurrent("the operator runs with every flag, and stops on SIGTERM", async () => {
  const { cwd, namespace } = await bench.desk();
  const authority = await createCertificateAuthority("test");
  const { cert, key } = await authority.issueServer(["127.0.0.1"]);
  await writeFiles(cwd, { "a.crt": cert, "a.key": key });
  using metrics = await reservePort();
  using probes = await reservePort();
  const values = {
    METRICS: `127.0.0.1:${metrics.port}`,
    PROBES: `127.0.0.1:${probes.port}`,
    DIR: cwd,
    CLI: join(bench.root, "dist", "reference"),
  };
  const env = { ...bench.env, WATCH_NAMESPACE: namespace, SYSTEM_NAMESPACE: namespace };

  await using running = startProcess(process.execPath, operator(fill(OPERATOR, values)), { env });

  await vi.waitFor(() => expect(running.tail()).toContain("watching Functions"), { timeout: 100_000 });
  expect((await fetch(`http://${values.PROBES}/healthz`)).status).toBe(200);
  const status = new Promise((resolve, reject) => {
    get(`https://${values.METRICS}/metrics`, { ca: authority.cert, agent: false }, (got) =>
      resolve(got.resume().statusCode),
    ).on("error", reject);
  });
  expect(await status).toBe(401);
  expect((await bench.kube.get(configMaps, { namespace, name: "func-operator-controller-config" })).data).toEqual({
    autoUpdateMiddleware: "true",
  });
  running.kill("SIGTERM");
  expect((await running.exited).code).toBe(0);
});
