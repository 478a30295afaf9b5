// Files as projects keep them, through the packed executable.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { packedRoot } from "../../test/support/packed.ts";
import { fileWith, runSecret } from "../../test/support/secrets.ts";
import { runProcess } from "../process/group.ts";

const IMAGE = "registry.example/team/hello";
const TYPE = "kubernetes.io/dockerconfigjson";
const configFor = (host, password = "made-up") =>
  JSON.stringify({ auths: { [host]: { username: "robo", password, auth: btoa(`robo:${password}`) } } });
const config = configFor("registry.example");
const secret = (name, fields) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, ...fields });
const good = secret("regcred", { type: TYPE, stringData: { ".dockerconfigjson": config } });
const yaml = (...documents) => documents.map((document) => stringify(document)).join("---\n");
const run = async (command, text, image = IMAGE) => runSecret([command, await fileWith(text), "--image", image]);

describe("the packed executable", () => {
  let program: string;
  beforeAll(async () => {
    program = join(await packedRoot(process.env), "bin", "func-conformance.js");
  });
  const built = (args, input) =>
    runProcess(process.execPath, [program, "secret", ...args, "--image", IMAGE], {
      env: {},
      input,
    });

  test("checks a file and standard input, as a table and as JSON", async () => {
    const table = await built(["check", await fileWith(Buffer.from(`\uFEFF${yaml(good)}`, "utf16le"))]);
    expect(table).toMatchObject({ code: 0, stdout: expect.stringMatching(/kubelet +yes/) });
    const { stdout } = await built(["check", "-", "--json", "--name", "mine"], config);
    expect(JSON.parse(stdout)).toMatchObject([{ name: "mine", credentials: { username: "robo" } }]);
  });

  test("fixes them, as YAML and as JSON", async () => {
    const fixed = { metadata: { name: "mine" }, data: { ".dockerconfigjson": btoa(config) } };
    expect(parse((await built(["fix", await fileWith(config), "--name", "mine"])).stdout)).toMatchObject(fixed);
    expect(JSON.parse((await built(["fix", "-", "--name", "mine", "--json"], config)).stdout)).toMatchObject(fixed);
  });

  test("refuses a flow list of 1 MB within a small heap", async () => {
    const args = ["--max-old-space-size=128", program, "secret", "check", "-"];
    const input = `a: [${"1,".repeat(500_000)}]`;
    const { code, stderr } = await runProcess(process.execPath, [...args, "--image", IMAGE], { env: {}, input });
    expect([code, stderr]).toEqual([2, expect.stringContaining("more than 300,000 YAML tokens")]);
  });
});

test.each(["robo/hello", "docker.io/robo/hello", "index.docker.io/robo/hello", "localhost:5001/hello", IMAGE])(
  "the Secret that check advises for %s passes check",
  async (image) => {
    const { stdout } = await run("check", configFor("registry.hub.docker.com"), image);
    const [, server] = /--docker-server=(\S+)/.exec(stdout);
    expect(await run("check", configFor(server), image)).toMatchObject({ code: 0 });
  },
);

test.each([
  [TYPE, "config.json"],
  [TYPE, "dockerconfigjson"],
  ["kubernetes.io/dockercfg", ".dockerconfigjson"],
  ["Opaque", "auth.json"],
])("a Secret of type %s with the data key %s is told to rename it, and fix does", async (type, key) => {
  const text = yaml(secret("regcred", { type, data: { [key]: btoa(config) } }));
  const { code, stdout } = await run("check", text);
  expect([code, stdout]).toEqual([1, expect.stringContaining(`rename the data key ${key} to .dockerconfigjson`)]);
  expect(stdout).not.toContain("no key matches");
  const fixed = await run("fix", text);
  expect(Object.keys(parse(fixed.stdout).data).sort()).toEqual([".dockerconfigjson", "config.json"]);
  expect(await run("check", fixed.stdout)).toMatchObject({ code: 0 });
});

test.each([
  { stringData: { password: "made-up" } },
  { stringData: { port: 5432 } },
  { stringData: { "config.json": '{"debug":true}' } },
  { type: "kubernetes.io/tls", data: { "tls.key": "ENC[AES256_GCM,data:eA==]" } },
])("a chart's other Secret %j is passed over", async (fields) => {
  for (const command of ["check", "fix"]) {
    const { code, stdout, stderr } = await run(command, yaml(secret("other", fields), good));
    expect([code, stderr]).toEqual([0, expect.stringContaining("Secret other: passed over")]);
    expect(stdout).not.toContain("other");
  }
});

const withValue = (value) => yaml(secret("regcred", { type: TYPE, data: { ".dockerconfigjson": value } }));
const maker = (kind) => ({ apiVersion: "example.io/v1", kind, metadata: { name: "regcred" } });
test.each([
  [withValue("ENC[AES256_GCM,data:eA==,type:str]"), "regcred is encrypted with SOPS. Check the output of sops"],
  ['{"auths":{"registry.example":{"auth":"ENC[AES256_GCM,data:eA==]"}},"sops":{}}', "is encrypted with SOPS"],
  ["$ANSIBLE_VAULT;1.1;AES256\n6162\n", "is encrypted with Ansible Vault"],
  [yaml(maker("SealedSecret")), /is a SealedSecret.*kubectl get secret/],
  [yaml(secret("database", {}), maker("ExternalSecret")), /ExternalSecret.*kubectl get secret/],
  ["secretGenerator:\n- name: regcred\n", "kubectl kustomize"],
  [withValue("X").replace("X", "{{ .Values.login | b64enc }}"), /placeholder|not been rendered/],
  [`{{- if .Values.login }}\n${withValue("e30=")}{{- end }}\n`, "has not been rendered"],
  [withValue(`$\{LOGIN}`), "holds a placeholder"],
  [withValue(btoa(configFor("registry.example", "%!s(<nil>)"))), "holds a placeholder"],
])("file %# is not the final Secret, and is named for what it is", async (text, cause) => {
  for (const command of ["check", "fix"]) await expect(run(command, text)).rejects.toThrow(cause);
});

test("fix keeps finalizers, warns that they hold up a replacement, and names metadata that it leaves out", async () => {
  const metadata = { name: "regcred", finalizers: ["example.com/keep"], lables: {}, uid: "1" };
  const { stdout, stderr } = await run("fix", yaml({ ...good, type: "Opaque", metadata }));
  expect(parse(stdout).metadata).toEqual({ name: "regcred", finalizers: ["example.com/keep"] });
  expect(stderr).toContain("its finalizers (example.com/keep)");
  expect(stderr).toContain("metadata.lables is left out");
  expect(stderr).not.toContain("uid");
});
