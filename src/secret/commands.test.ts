import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { fileWith, runSecret } from "../../test/support/secrets.ts";
import { secretCases } from "../credentials/cases.ts";
import { UsageError } from "../util/errors.ts";

const IMAGE = "registry.example.com/team-a/hello:v1";
const cases = secretCases();
const entry = (username: string): object => ({ username, password: "fake-pass", auth: btoa(`${username}:fake-pass`) });
const manifest = (fields: object): object => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "pull" },
  ...fields,
});
const opaque = (auths: object): object => ({ stringData: { "config.json": JSON.stringify({ auths }) } });
const caseManifest = (id: string): object => manifest(cases.find((one) => one.id === id)?.secret ?? {});

async function run(
  command: string,
  content: string | object,
  image = IMAGE,
  ...flags: string[]
): ReturnType<typeof runSecret> {
  return runSecret([command, await fileWith(content), "--image", image, ...flags]);
}

describe.each(cases)("$id: $description", ({ id, secret, image, expected, kubelet, apiServerAccepts }) => {
  test("check", async () => {
    const { stdout, stderr } = await run("check", manifest(secret), image, "--json");
    const [{ name, credentials, consumers }] = JSON.parse(stdout);

    expect(name).toBe("pull");
    if ("username" in expected) expect(credentials).toEqual({ kind: "password", username: expected.username });
    else if ("error" in expected) expect(credentials).toEqual({ kind: "error", ...expected });
    else expect(credentials).toEqual({ kind: "anonymous" in expected ? "anonymous" : "identity-token" });
    expect(consumers["api-server"].ok).toBe(apiServerAccepts);
    // In these the kubelet finds half a login, or one with a line break, and the registry would refuse it.
    expect(consumers.kubelet.ok).toBe(kubelet !== null && !["R30", "R31", "R35", "R36", "R39"].includes(id));
    expect(stdout + stderr + (await run("check", manifest(secret), image)).stdout).not.toMatch(/fake|ZmFrZS|YWtlLX/);
  });

  test("fix", async () => {
    const fixed = await run("fix", manifest(secret), image, "--allow-loss", "--allow-widening");
    // R04 has its document under another data key, which fix copies.
    if (!("username" in expected) && id !== "R04")
      return expect(fixed).toMatchObject({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining("Cannot fix Secret pull"),
      });
    expect(fixed.code).toBe(0);
    expect(fixed.stderr.includes("must be replaced")).toBe(secret.type !== "kubernetes.io/dockerconfigjson");
    const checked = await run("check", fixed.stdout, image);
    expect(checked.code).toBe(0);
    // R05 has another login for builds, and R44 a credsStore that pack would ask.
    expect(checked.stdout.includes("every consumer can use it")).toBe(!["R05", "R44"].includes(id));
  });
});

test("check explains the Secret that func writes", async () => {
  const { code, stdout } = await run("check", caseManifest("R02"));
  expect(code).toBe(1);
  expect(stdout).toMatchInlineSnapshot(`
    "Secret pull, for registry.example.com/team-a/hello
      Credentials: a password, for user ci-user

      CONSUMER       USABLE  WHY
      api-server     yes     stores it
      kubelet        no      it ignores a Secret that is not of a docker type
      knative        no      it ignores a Secret that is not of a docker type
      func-operator  no      the type must be kubernetes.io/dockerconfigjson
      func           yes     uses the password
      build          yes     uses the password

      Warning: Secret pull: the kubelet would pull without credentials: it ignores an Opaque Secret
      What to do: \`func-conformance secret fix\`, with the same arguments, prints a Secret that every consumer can use. Replace the old one with it; applying it is refused.
    "
  `);
});

test.each([
  ["R01", 0],
  ["R06", 1],
  ["R12", 1],
  ["R21", 1],
  ["R24", 1],
  ["R44", 0],
  ["R55", 1],
  ["R30", 1],
])("check of %s exits with %i, whatever a build that mounts it makes of it", async (id, code) => {
  expect(await run("check", caseManifest(id))).toMatchObject({ code });
});

test("a bad image is bad usage", async () => {
  await expect(run("check", caseManifest("R01"), "Not An Image")).rejects.toThrow(UsageError);
});

describe("fix", () => {
  const authsOf = (stdout: string): object => JSON.parse(atob(parse(stdout).data[".dockerconfigjson"])).auths;

  test("keeps what people wrote, and drops what the server wrote", async () => {
    const kept = {
      name: "pull",
      namespace: "team",
      labels: { on: "yes", mode: "0o14", n: "1e3", x: "0X1F" },
      annotations: { note: "a\nb" },
    };
    const annotations = { ...kept.annotations, "kubectl.kubernetes.io/last-applied-configuration": "old" };
    const metadata = { ...kept, annotations, uid: "1", resourceVersion: "2", managedFields: [] };
    const { stdout } = await run(
      "fix",
      manifest({ ...opaque({ "registry.example.com": entry("ci") }), metadata, data: { "provider.token": "eA==" } }),
    );

    for (const version of ["1.1", "1.2"] as const) expect(parse(stdout, { version }).metadata).toEqual(kept);
    expect(Object.keys(parse(stdout).data).sort()).toEqual([".dockerconfigjson", "config.json", "provider.token"]);
  });

  test("keeps other registries, other paths, settings and other members of an entry as they are", async () => {
    const auths = {
      "registry.example.com": { ...entry("host"), email: "a@example.com" },
      "registry.example.com/team-b": entry("b"),
      "quay.io": { identitytoken: "x" },
      "https://ghcr.io": {},
    };
    const document = { auths, credsStore: "desktop", credHelpers: { "gcr.io": "gcloud" }, proxies: { default: {} } };
    const { code, stdout } = await run("fix", manifest({ stringData: { "config.json": JSON.stringify(document) } }));
    expect([code, JSON.parse(atob(parse(stdout).data[".dockerconfigjson"]))]).toEqual([0, document]);
  });

  test("Docker Desktop's tokens beside a Hub login leave func to chance, until the Hub has an exact key", async () => {
    const auths = { "https://index.docker.io/v1/": entry("ci"), "https://index.docker.io/v1/access-token": entry("t") };
    expect(await run("check", { auths }, "ci/hello")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("by chance"),
    });
    expect(authsOf((await run("fix", { auths }, "ci/hello")).stdout)).toMatchObject({
      ...auths,
      "index.docker.io": {},
    });
  });

  test("a wildcard gains the one host, which widens nothing", async () => {
    const { stdout } = await run("fix", manifest(opaque({ "*.example.com": entry("ci") })));
    expect(Object.keys(authsOf(stdout))).toEqual(["*.example.com", "registry.example.com"]);
  });

  const ours = { "registry.example.com": entry("ci") };
  const withText = (text) => ({ stringData: { "config.json": text } });
  const legacy = { ".dockercfg": JSON.stringify(ours), ".dockerconfigjson": "{}" };
  test.each([
    ["--allow-widening", "the whole of registry.example.com", opaque({ "registry.example.com/team-a": entry("ci") })],
    ["--allow-widening", "the whole of registry.example.com", opaque({ "*.example.com/team-a": entry("ci") })],
    ["--allow-widening", "other paths", opaque({ "*.example.com": entry("ci"), "*.example.com/b": entry("b") })],
    ["--allow-loss", "the entry for bad.example.net", opaque({ ...ours, "bad.example.net": { auth: "%" } })],
    ["--allow-loss", "needed for another login", opaque({ "Registry.Example.com": entry("other"), ...ours })],
    [
      "--allow-loss",
      "in credHelpers",
      withText(JSON.stringify({ auths: ours, credHelpers: { "registry.example.com": "x" } })),
    ],
    ["--allow-loss", "with one name", withText(`{"a.io":{"auth":"eDp5"},"a.io":{},${JSON.stringify(ours).slice(1)}`)],
    ["--allow-loss", "the value of .dockerconfigjson", { type: "kubernetes.io/dockercfg", stringData: legacy }],
    ["--allow-loss", "metadata.lables", { ...opaque(ours), metadata: { name: "pull", lables: {} } }],
  ])("prints nothing without %s, for %s", async (flag, what, fields) => {
    const other = flag === "--allow-loss" ? "--allow-widening" : "--allow-loss";
    const file = { apiVersion: "v1", kind: "List", items: [caseManifest("R01"), manifest(fields)] };
    const refused = await run("fix", file, IMAGE, other);
    expect(refused).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(`${what}.*Pass ${flag}`) });
    const allowed = await run("fix", file, IMAGE, flag);
    expect(allowed).toMatchObject({ code: 0, stderr: expect.stringContaining(what) });
    expect(await run("check", allowed.stdout)).toMatchObject({ code: 0 });
  });

  test("an immutable Secret must be replaced", async () => {
    const { stdout, stderr } = await run("fix", { ...caseManifest("R01"), immutable: true });
    expect(parse(stdout).immutable).toBe(true);
    expect(stderr).toContain("must be replaced, not applied: it is marked immutable");
  });

  test("passes over a chart's other Secrets, and prints several as a List", async () => {
    const items = [caseManifest("R01"), caseManifest("R10"), caseManifest("R02")];
    const { code, stdout, stderr } = await run("fix", { kind: "List", items }, IMAGE, "--json");
    expect([code, JSON.parse(stdout).items.length]).toEqual([0, 2]);
    expect(stderr).toContain("passed over, because it is no registry Secret");
  });
});
