import { describe, expect, test } from "vitest";
import { parseImageReference } from "../oci/reference.ts";
import { secretCases } from "./cases.ts";
import { type Reading, readDockerConfig, readSecret } from "./reader.ts";

const cases = secretCases();
const image = parseImageReference("registry.example.com/team-a/hello");
const login = { kind: "password", username: "ci-user", password: "fake-pass-1" };
const auth = btoa("ci-user:fake-pass-1");

function read(id: string): Reading {
  const found = cases.find((one) => one.id === id);
  if (!found) throw new Error(`no case ${id}`);
  return readSecret({ metadata: { name: "pull" }, ...found.secret }, parseImageReference(found.image));
}

function asLabelled(reading: Reading): object {
  if (!reading.ok) return { error: reading.error };
  const { credentials } = reading;
  if (credentials.kind === "password") return { username: credentials.username, password: credentials.password };
  return credentials.kind === "anonymous" ? { anonymous: true } : { identityToken: credentials.token };
}

test.each(cases)("$id: $description", ({ id, expected }) => {
  const reading = read(id);
  expect(asLabelled(reading)).toEqual(expected);
  expect(reading.ok ? reading.warnings.join() : reading.message).not.toMatch(/fake-|ZmFrZS|YWtlLX|123456/);
});

test("warns exactly where a consumer would see something else, or a key just misses", () => {
  const warned = cases
    .map(({ id }) => id)
    .filter((id) => {
      const reading = read(id);
      return reading.ok && reading.warnings.length > 0;
    });
  expect(warned.join(" ")).toBe("R02 R03 R05 R07 R08 R15 R22 R30 R31 R39 R40 R45 R50 R52 R56 R62 R63 R68 R70");
});

test("an error names the Secret, the key, the entry and the fault", () => {
  expect(read("R36")).toMatchObject({
    message: "Secret pull, key .dockerconfigjson, the entry for registry.example.com: the password is empty; set both",
  });
  expect(read("R14")).toMatchObject({ message: expect.stringContaining("base64 of it") });
});

test.each([
  ["R24", "registry.example.com"],
  ["R44", "registry.example.com"],
  ["R45", "registry.example.com"],
  ["R59", "registry.example.com"],
  ["R68", "https://index.docker.io/v1/"],
])("the document for %s has one padded entry, under %s", (id, key) => {
  const document = JSON.stringify({ auths: { [key]: { username: "ci-user", password: "fake-pass-1", auth } } });
  expect(read(id)).toMatchObject({ document });
});

describe("a docker config", () => {
  const config = (auths: object, rest = {}): string => JSON.stringify({ auths, ...rest });
  const text = config({ "registry.example.com": { auth } });

  test.each([
    ["UTF-16 with a mark", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
    [
      "a blank entry before the real one",
      config({ "https://registry.example.com": {}, "registry.example.com": { auth } }, { credsStore: "x" }),
    ],
    ["a user in the key", config({ "https://someone@registry.example.com": { auth } })],
  ])("is read with %s", (_, content) => {
    expect(readDockerConfig(content, image, "config.json")).toMatchObject({ credentials: login });
  });

  test.each([
    [
      "a colon in the user name",
      config({ "registry.example.com": { username: "kube:admin", password: "x" } }),
      "invalid-config",
    ],
    ["an auth that is not UTF-8", config({ "registry.example.com": { auth: btoa("user:p\xe4ss") } }), "invalid-auth"],
    ["UTF-16 that has no mark", Buffer.from(text, "utf16le"), "invalid-json"],
    ["more than 1 MiB", text + " ".repeat(2 ** 20), "invalid-config"],
    ["deep nesting", "[".repeat(100_000) + "]".repeat(100_000), "invalid-config"],
  ])("is refused with %s", (_, content, error) => {
    expect(readDockerConfig(content, image, "config.json")).toMatchObject({ ok: false, error });
  });

  test("never shows a password that is part of a key", () => {
    const reading = readDockerConfig(
      config({ "https://me:hunter2@registry.example.com": { auth: "%" } }),
      image,
      "file",
    );
    expect(reading).toMatchObject({ ok: false, message: expect.not.stringContaining("hunter2") });
  });
});
