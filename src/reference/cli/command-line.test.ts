import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../../util/errors.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { parseFuncYaml } from "../func-yaml/index.ts";
import { dispatch, readCommandLine } from "./dispatch.ts";
import { parseDuration } from "./duration.ts";
import type { Flags } from "./flags.ts";
import { chooseOrigin } from "./obtain-image.ts";
import { chooseImage, pushName } from "./settings.ts";
import { gitSettingsOf } from "./source.ts";
import { commands } from "./usage.ts";
import { containerVariables } from "./variables.ts";

const HEAD = "specVersion: 0.36.0\nname: hello\nruntime: node\n";
const specs = commands.deploy?.flags ?? {};
const read = (args: string[], env = {}) => readCommandLine(args, { env, print: () => {} })?.flags as Flags;
const deploy = (line: string, env = {}) => read(["deploy", ...(line ? line.split(" ") : [])], env);

test("switches, values and variables are read as upstream reads them", () => {
  const flags = deploy("-R --push=false -n=team -eA=b --env B- --registry-authfile  --insecure-registry", {
    FUNC_NAMESPACE: "loses",
    FUNC_SERVICE_ACCOUNT: "runner",
  });
  expect(["remote", "push", "registry-insecure"].map((name) => flags.boolean(name))).toEqual([true, false, true]);
  expect(["namespace", "service-account", "registry-authfile"].map((name) => flags.text(name))).toEqual([
    "team",
    "runner",
    "",
  ]);
  expect(flags.all("env")).toEqual(["A=b", "B-"]);
});

test("a repository is named in either of upstream's spellings, by flag or by variable", () => {
  const wanted = { url: "https://git.test/a", ref: "v1", dir: "fn" };
  const variables = { FUNC_SOURCE: wanted.url, FUNC_REVISION: "v1", FUNC_SOURCE_DIR: "fn" };
  expect(gitSettingsOf(deploy(`--source ${wanted.url} --revision v1 --source-dir fn`))).toEqual(wanted);
  expect(gitSettingsOf(deploy("", variables))).toEqual(wanted);
  expect(gitSettingsOf(deploy("--git-branch v2", variables))).toEqual({ ...wanted, ref: "v2" });
});

test("a switch takes no operand, the last value wins, and a value that looks like a flag stays as it is", () => {
  expect(read(["describe", "-v", "hello"]).operands).toEqual(["hello"]);
  expect(read(["-v", "info", "--", "-v=0"]).operands).toEqual(["-v=0"]);
  expect(read(["-v", "version"]).boolean("verbose")).toBe(true);
  expect(deploy("--push=false --push").boolean("push")).toBe(true);
  expect(deploy("-Ru -R=0").boolean("remote")).toBe(false);
  expect(deploy("-Rn team").text("namespace")).toBe("team");
  expect(deploy("--git-url= --password --push=false").all("password")).toEqual(["--push=false"]);
  expect(deploy("--git-url= -c=false").text("git-url")).toBe("");
});

test.each([
  ["--pasword=hunter2", "unknown flag: --pasword"],
  ["-xhunter2", "unknown flag: -x"],
  ["--registry", "flag needs an argument: --registry"],
  ["-c", "--confirm is not supported: func-ref never prompts"],
])("%s is refused by its name alone", (line, message) => {
  expect(() => deploy(line)).toThrow(new UsageError(message));
});

test("any command line is read, or refused as bad usage", () => {
  const known = fc.constantFrom(
    "--",
    "-",
    "-=",
    "--constructor",
    "--__proto__=1",
    ...Object.keys(specs).map((name) => `--${name}`),
  );
  fc.assert(
    fc.property(fc.array(fc.oneof(known, fc.string())), (args) => {
      try {
        return (read(["deploy", ...args])?.operands.length ?? 0) === 0;
      } catch (error) {
        return error instanceof UsageError;
      }
    }),
    { seed: 1 },
  );
});

test("the oldest operator's deploy is a remote build from git", () => {
  const flags = deploy(
    "--remote --namespace a --registry r.test/p --git-url https://g.test/r --builder s2i --registry-authfile ",
  );
  expect(chooseOrigin(flags, true)).toBe("remote");
  expect(gitSettingsOf(flags, { url: "https://g.test/other", revision: "dev" })).toEqual({
    url: "https://g.test/r",
    dir: ".",
  });
});

test.each([
  ["", {}, "registry: r.test/a/", "r.test/a/hello:latest"],
  ["", { FUNC_REGISTRY: "e.test/a" }, "image: r.test/own:v1", "r.test/own:v1"],
  ["--registry f.test/a", {}, "image: r.test/own:v1", "f.test/a/hello:latest"],
  ["", {}, `deploy: {image: "r.test/last@sha256:${"0".repeat(64)}"}`, "r.test/last:latest"],
  ["--registry alice", {}, "", "docker.io/alice/hello:latest"],
])("%j with %j and %j builds %s", (line, env, saved, name) => {
  expect(pushName(chooseImage(deploy(line, env), parseFuncYaml(HEAD + saved), {}).reference)).toBe(name);
});

test("a variable from the shell keeps its deployed value where it is unset", () => {
  const variables = [{ name: "A", value: "{{ env:X }}" }];
  expect(containerVariables(variables, {}, [{ name: "A", value: "old" }]).env).toEqual([{ name: "A", value: "old" }]);
  expect(() => containerVariables(variables, {})).toThrow("A takes its value from the variable X, which is not set");
});

test("durations are Go's", () => {
  expect(parseDuration("1m30.5s", "--x")).toBe(90_500);
  expect(() => parseDuration("90", "--x")).toThrow("--x takes a duration");
});

test.each([
  ["mcp", "", 'the command "mcp" is not supported'],
  ["run --address :8080", "", "--address takes HOST:PORT"],
  ["run --address [::1]:65536", "", "with a port from 1 to 65535"],
  ["run", "run: {envs: [{name: A, value: '{{ secret:keys:a }}'}]}", "A comes from a Secret or a ConfigMap"],
  ["invoke --target local", "", "is not running locally"],
  ["create -l go fn", "", 'the language "go" is not supported'],
  ["deploy --pvc-size big", "", "must be a quantity"],
  ["config git set", "", "config takes envs, labels or volumes"],
  ["config envs add --name A --value 2", "run: {envs: [{name: A, value: '1'}]}", "sets A a second time"],
  ["config labels remove --name team", "", 'has no entry "team"'],
  ["config volumes add --type secret --mount-path /a", "", "--source is required"],
  ["create -l node -r /some/where fn", "", "the git URL must start with"],
  ["create -l node -t absent/team fn", "", 'no repository "absent" is installed'],
  ["repository remove ..", "", 'no repository ".." is installed'],
  ["repository add ../up https://g.test/r", "", "a repository's name may have only"],
  ["repository add default https://g.test/r", "", "already exists"],
  ["repository add", "", "repository takes list, add NAME URL"],
  ["logs --since yesterday", "", "--since takes a duration"],
  ["deploy --push false", "", 'unexpected argument "false"'],
  ["deploy --deployer helm", "", 'the deployer "helm" is not supported'],
  ["deploy --git-url https://g.test/r", "", "apply only with --remote"],
  ["deploy", "deploy: {subscriptions: [{source: A_B}]}", "deploy.subscriptions.0.source must be the name of a Broker"],
  ["subscribe --filter type", "", "--filter takes NAME=VALUE"],
  ["subscribe --filter my-key=1", "", '"my-key" must be lower-case letters and digits'],
  ["deploy", "build: {buildpacks: [mine]}", "build.buildpacks is not supported"],
  ["deploy", "", "registry required"],
  ["build", "run: {envs: [{name: A}]}", "func.yaml: run.envs.0 needs a value"],
  ["deploy", "domain: A_B", "func.yaml: domain must be"],
  ["build -r a -i b", "", "both --image and --registry"],
  ["describe -n a", "", "must also specify a name"],
  ["delete a,b", "", 'invalid function name "a,b"'],
])("%s is refused before any request", async (line, saved, message) => {
  const cwd = await scratchDir();
  const unreachable = { clusters: [{ name: "c", cluster: { server: "https://cluster.invalid" } }], users: [] };
  const contexts = { contexts: [{ name: "c", context: { cluster: "c" } }], "current-context": "c" };
  await writeFile(join(cwd, "kubeconfig"), JSON.stringify({ ...unreachable, ...contexts }));
  await writeFile(join(cwd, "func.yaml"), HEAD + saved);
  const env = { HOME: cwd, KUBECONFIG: join(cwd, "kubeconfig") };
  const context = { env, cwd, home: cwd, signal: new AbortController().signal, print: () => {}, say: () => {} };

  await expect(dispatch(line.split(" "), context)).rejects.toThrow(message);
});
