// What shells, templates and other tools leave in a Secret that looks right.
import { expect, test } from "vitest";
import { fileWith, runSecret } from "../../test/support/secrets.ts";

const HOST = "registry.example";
const base64 = (content) => Buffer.from(content).toString("base64");
const configOf = (login, key = HOST) => JSON.stringify({ auths: { [key]: { auth: base64(login) } } });
const secretOf = (config) =>
  JSON.stringify({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login" },
    type: "kubernetes.io/dockerconfigjson",
    data: { ".dockerconfigjson": base64(config) },
  });
const run = async (command, text, ...flags) =>
  runSecret([command, await fileWith(text), "--image", `${HOST}/team/hello`, ...flags]);
const naming = (cause) => expect.stringContaining(cause);

test.each([
  ["UTF-16", Buffer.from("robo:made-up", "utf16le")],
  ["byte order mark", "\uFEFFrobo:made-up"],
  ["option of echo", "-n robo:made-up\n"],
  ["quote", "'robo':'made-up'"],
  ["quote", '"robo:made-up"'],
  ["with a space", "robo :made-up"],
  ["cmd's echo", "robo:made-up \r\n"],
])("a login that is spoilt by %s fails, and is not passed on as fixed", async (cause, login) => {
  expect(await run("check", secretOf(configOf(login)))).toMatchObject({ code: 1, stdout: naming(cause) });
  expect(await run("fix", secretOf(configOf(login)))).toMatchObject({ code: 1, stdout: "", stderr: naming(cause) });
});

test("a JSON key as a password passes with the line break that its file ends in, and keeps it", async () => {
  const config = configOf('_json_key:{\n  "type": "service_account"\n}\n');
  expect(await run("check", secretOf(config))).toMatchObject({ code: 0 });
  const { stdout } = await run("fix", secretOf(config), "--json");
  expect(JSON.parse(stdout).data[".dockerconfigjson"]).toBe(base64(config));
});

test.each([
  "%!s(float64=123456)",
  "%!s(int64=7)",
  "$registryToken",
  "$token",
  "$PW",
  "%password%",
  "{password}",
  "None",
  "[object Object]",
  "System.Security.SecureString",
  "(sensitive value)",
  "++++++++",
  "[MASKED]",
  "YOUR_PASSWORD",
  "@Microsoft.KeyVault(SecretUri=https://vault.example/a)",
])("the password %s is a placeholder", async (password) => {
  await expect(run("check", configOf(`robo:${password}`))).rejects.toThrow("placeholder");
});

test.each(["$token:made-up", "$oauthtoken:made-up", "o'neil:'made up' ", "robo:{x9}%!a", "robo:$ecret"])(
  "the login %s is a real one",
  async (login) => {
    expect(await run("check", configOf(login))).toMatchObject({ code: 0 });
  },
);

test.each([
  [`${HOST}\n`, "white space"],
  [`'${HOST}'`, "quotes"],
  [`oci://${HOST}`, "a scheme"],
  [`https://${HOST}:443/v2/`, "the port 443"],
])("the key %j fails because of %s", async (key, cause) => {
  expect(await run("check", configOf("robo:made-up", key))).toMatchObject({ code: 1, stdout: naming(`has ${cause}`) });
});

const config = configOf("robo:made-up");

test.each([
  ["document 1 is no Kubernetes object", `Pulled: charts.example/a:1\nDigest: sha256:0\n---\n${secretOf(config)}`],
  ["is in UTF-16", secretOf(Buffer.from(`\uFEFF${config}`, "utf16le"))],
])("a file that kubectl cannot store fails with: %s", async (cause, text) => {
  expect(await run("check", text)).toMatchObject({ code: 1, stdout: naming(cause) });
});

test.each([
  ["in base64", base64(config)],
  ["kubectl describe", "Name:  login\nType:  Opaque\n\nData\n====\n.dockerconfigjson:  120 bytes\n"],
  ["oc process", "apiVersion: template.openshift.io/v1\nkind: Template\nobjects: []\n"],
])("a file that only leads to a Secret is refused with: %s", async (cause, text) => {
  await expect(run("check", text)).rejects.toThrow(cause);
});
