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

  test("reads a flow list of 1 MB within a small heap", async () => {
    const args = ["--max-old-space-size=128", program, "secret", "check", "-"];
    const input = `a: [${"1,".repeat(500_000)}]`;
    const { code, stderr } = await runProcess(process.execPath, [...args, "--image", IMAGE], { env: {}, input });
    expect([code, stderr]).toEqual([2, expect.stringContaining("holds no Secret")]);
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
])("a Secret of type %s with the data key %s is told to rename it, and fix copies it", async (type, key) => {
  const text = yaml(secret("regcred", { type, data: { [key]: btoa(config) } }));
  const { code, stdout } = await run("check", text);
  expect([code, stdout]).toEqual([1, expect.stringContaining(`rename the data key ${key} to .dockerconfigjson`)]);
  expect(stdout).not.toContain("no key matches");
  const fixed = await run("fix", text);
  expect(Object.keys(parse(fixed.stdout).data).sort()).toEqual(
    [...new Set([".dockerconfigjson", "config.json", key])].sort(),
  );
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

const withLogin = (username, password) => [
  JSON.stringify({ auths: { "registry.example": { username, password } } }),
  JSON.stringify({ auths: { "registry.example": { auth: btoa(`${username}:${password}`) } } }),
];
test.each([
  ...["$REGISTRY_PASSWORD", "$registry_token", `$\{TOKEN:-}`, `$\{{ secrets.TOKEN }}`, "$(cat token)", "%TOKEN%"],
  ...["{{ token }}", "%!s(<nil>)", "<no value>", "null", "<your-password>", "((token))", "__TOKEN__", "op://a/b/c"],
])("the password %s is a placeholder, also inside auth", async (password) => {
  for (const text of withLogin("robo", password)) {
    for (const command of ["check", "fix"]) await expect(run(command, text)).rejects.toThrow("holds a placeholder");
  }
});

test.each([
  ["robot$team+ci", "made-up"],
  ["$oauthtoken", "made-up"],
  ["$token", "made-up"],
  ["$app", "$ecret1"],
  ["robot$CI", "pa$$W{0}rd%"],
  ["_json_key", '{"type":"service_account"}'],
])("%s with %s is a real login", async (username, password) => {
  expect(await run("check", withLogin(username, password)[1])).toMatchObject({ code: 0 });
});

const flat = JSON.stringify(JSON.parse(config).auths);
const legacy = (text) =>
  yaml(secret("regcred", { type: "kubernetes.io/dockercfg", stringData: { ".dockercfg": text } }));
const withMetadata = (more) => yaml({ ...good, metadata: { name: "regcred", ...more } });
test.each([
  [legacy(config), /kubelet +no +auths is in the way/],
  [legacy(flat), /func +no +auths is missing/],
  [withValue(btoa(flat)), /kubelet +no +auths is missing/],
  [withValue(btoa(`{"auths":${config}}`)), /kubelet +no +auths is inside another/],
  [withValue(btoa(config).replace(/.{76}/, "$& ")), /api-server +no .*white space.*base64 -w0/],
  [withValue(btoa(config.replace(/"auth":".{4}/, "$& "))), /kubelet +no .*white space.*base64 -w0/],
  [withMetadata({ labels: { version: "1.0+build" } }), /api-server +no +the value of a label/],
  [withMetadata({ annotations: { "a b": "" } }), /api-server +no +the key of an annotation/],
  [withMetadata({ namespace: "Team" }), /api-server +no +the namespace/],
])("file %# cannot work, and check names the cause", async (text, cause) => {
  const { code, stdout } = await run("check", text);
  expect([code, stdout]).toEqual([1, expect.stringMatching(cause)]);
  expect(stdout).not.toContain("no key matches");
});

test("fix keeps finalizers and owners, and warns that finalizers hold up a replacement", async () => {
  const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name: "a", uid: "1", controller: true }];
  const kept = { name: "regcred", finalizers: ["example.com/keep"], ownerReferences };
  const { stdout, stderr } = await run("fix", yaml({ ...good, type: "Opaque", metadata: { ...kept, uid: "1" } }));
  expect(parse(stdout).metadata).toEqual(kept);
  expect(stderr).toContain("its finalizers (example.com/keep)");
});
