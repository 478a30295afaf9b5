import { describe, expect, test } from "vitest";
import { parseImageReference } from "../../oci/reference.ts";
import { type SecretCase, secretCases } from "../cases.ts";
import { bytesOf, DOCKER_CONFIG_TYPE, type RegistrySecret } from "../secret.ts";
import { apiServerRefusal } from "./api-server.ts";
import { buildCredentials } from "./build.ts";
import { containersImageCredentials } from "./containers-image.ts";
import { dockerCredentials } from "./docker.ts";
import { funcCredentials } from "./func.ts";
import { funcOperatorRefusal } from "./func-operator.ts";
import { knativeCredentials } from "./knative.ts";
import { kubeletCredentials } from "./kubelet.ts";
import type { Lookup } from "./lookup.ts";

const cases = secretCases();
const image = parseImageReference("registry.example.com/team-a/hello");

/** What the Go code of the kubelet, Knative's resolver, docker and containers/image gave when run on the cases. */
const DISAGREEMENTS: Record<string, string[]> = {
  R02: ["none", "none", "password", "password"],
  R03: ["none", "none", "password", "password"],
  R05: ["password", "password", "other password", "other password"],
  R18: ["password", "password", "password", "none"],
  R21: ["password", "password", "password", "none"],
  R23: ["password", "password", "password", "none"],
  R24: ["password", "password", "error", "error"],
  R28: ["error", "error", "error", "none"],
  R31: ["with newline", "with newline", "with newline", "none"],
  R33: ["password", "password", "password", "none"],
  R35: ["password only", "password only", "error", "password only"],
  R36: ["user only", "user only", "user only", "none"],
  R37: ["error", "error", "error", "none"],
  R38: ["none", "none", "error", "none"],
  R39: ["user only", "identity token", "identity token", "identity token"],
  R40: ["none", "identity token", "identity token", "none"],
  R41: ["none", "bearer token", "bearer token", "none"],
  R42: ["none", "none", "asks the store", "none"],
  R43: ["none", "none", "asks the store", "asks the store"],
  R44: ["password", "password", "asks the store", "password"],
  R45: ["error", "error", "error", "password"],
  R49: ["password", "password", "password", "none"],
  R50: ["none", "none", "password", "password"],
  R54: ["password", "password", "other password", "password"],
  R56: ["password", "password", "password", "none"],
  R57: ["none", "none", "password", "none"],
  R58: ["password", "password", "password", "none"],
  R59: ["password", "password", "none", "none"],
  R62: ["password", "password", "none", "none"],
  R67: ["password", "none", "none", "password"],
  R68: ["none", "none", "none", "password"],
  R70: ["password", "password", "none", "none"],
};

function summary(lookup: Lookup): string {
  if (lookup.outcome === "none") return "none";
  if (lookup.outcome === "error") return lookup.reason.includes("a program") ? "asks the store" : "error";
  const [first] = lookup.credentials;
  if (first.kind !== "password") return first.kind === "identity-token" ? "identity token" : "bearer token";
  if (!first.username || !first.password) return first.username ? "user only" : "password only";
  if (first.password.endsWith("\r\n")) return "with newline";
  return first.password === "fake-pass-2" ? "other password" : "password";
}

function fourViews({ secret, image: reference }: SecretCase): string[] {
  const name = parseImageReference(reference);
  const file = bytesOf(secret, "config.json") ?? bytesOf(secret, ".dockerconfigjson") ?? Buffer.from("{}");
  return [
    kubeletCredentials([secret], name),
    knativeCredentials([secret], name),
    dockerCredentials(file, name.host),
    containersImageCredentials(file, name.host, name.repository),
  ].map(summary);
}

function pullSecret(auths: object): RegistrySecret {
  return { type: DOCKER_CONFIG_TYPE, stringData: { ".dockerconfigjson": JSON.stringify({ auths }) } };
}

function secretOf(id: string): RegistrySecret {
  return cases.find((one) => one.id === id)?.secret ?? {};
}

describe.each(cases)("$id: $description", (one) => {
  test("API server", () => {
    expect(apiServerRefusal(one.secret) === undefined).toBe(one.apiServerAccepts);
  });

  test("kubelet", () => {
    const lookup = kubeletCredentials([one.secret], parseImageReference(one.image));
    const first = lookup.outcome === "found" ? lookup.credentials[0] : null;
    expect(first).toEqual(one.kubelet && { kind: "password", ...one.kubelet });
  });
});

test("the consumers disagree on the 32 cases where the real ones do, and in the same way", () => {
  // The legacy type has no file for docker and containers/image to read.
  const stored = cases.filter(({ apiServerAccepts, secret }) => apiServerAccepts && !secret.stringData[".dockercfg"]);
  const views = stored.map((one) => [one.id, fourViews(one)] as const);
  expect(Object.fromEntries(views.filter(([, view]) => new Set(view).size > 1))).toEqual(DISAGREEMENTS);
});

describe("with several Secrets", () => {
  const entry = (username: string): object => ({ username, password: "fake" });
  const secrets = [
    pullSecret({ "registry.example.com": entry("old"), "*.example.com": entry("wild") }),
    { type: "Opaque", stringData: { "config.json": "broken" } },
    pullSecret({ "https://registry.example.com": entry("new"), "registry.example.com/team-a": entry("team") }),
  ];

  test("the kubelet tries every match, most specific first", () => {
    const credentials = ["team", "old", "new", "wild"].map((username) => ({ username }));
    expect(kubeletCredentials(secrets, image)).toMatchObject({ credentials });
  });

  test("Knative tries only the first", () => {
    expect(knativeCredentials(secrets, image)).toMatchObject({ credentials: [{ username: "team" }] });
  });

  test("one malformed Secret fails both", () => {
    const all = [...secrets, pullSecret({ "other.example.net": { auth: "%" } })];
    const reason = "auth in the entry for other.example.net is not standard base64";
    expect(kubeletCredentials(all, image)).toEqual({ outcome: "error", reason });
    expect(knativeCredentials(all, image)).toEqual({ outcome: "error", reason });
  });

  const notUrls = ["other.example.net:port", "registr[x-z].example.com", "[a-z]*.example.com", "[abc]"];
  test.each(notUrls)("the key %s, which is no URL, is passed over by the kubelet and fails Knative", (key) => {
    const all = [...secrets, pullSecret({ [key]: entry("other") })];
    expect([kubeletCredentials(all, image).outcome, knativeCredentials(all, image).outcome]).toEqual([
      "found",
      "error",
    ]);
  });
});

test.each([
  ["R01", "password"],
  ["R02", "password"],
  ["R21", "none"],
  ["R24", "error"],
  ["R39", "none"],
  ["R43", "asks the store"],
  ["R44", "password"],
  ["R54", "other password"],
  ["R55", "none"],
  ["R59", "none"],
])("func, which asks by host alone, makes of %s: %s", (id, expected) => {
  expect(summary(funcCredentials(secretOf(id), image))).toBe(expected);
});

test("the operator wants the docker type, and a build wants config.json", () => {
  expect(funcOperatorRefusal(secretOf("R01"))).toBeUndefined();
  expect(funcOperatorRefusal(secretOf("R02"))).toBe("the type must be kubernetes.io/dockerconfigjson");
  expect(funcOperatorRefusal(secretOf("R04"))).toBe("the key .dockerconfigjson is missing");
  for (const builder of ["s2i", "pack"] as const) {
    const views = ["R01", "R02", "R05"].map((id) => summary(buildCredentials(secretOf(id), image, builder)));
    expect(views).toEqual(["none", "password", "other password"]);
  }
});

test.each([
  [{ metadata: { name: "Pull_Secret" } }, "DNS subdomain"],
  [{ data: { "config.json": "{}" } }, "belongs under stringData"],
  [{ stringData: { "a/b": "" } }, "valid file name"],
  [{ stringData: { big: "x".repeat(2 ** 20 + 1) } }, "1 MiB"],
  [{ type: "kubernetes.io/basic-auth", stringData: { token: "x" } }, "username or password"],
])("the API server refuses malformed Secret %#", (secret, reason) => {
  expect(apiServerRefusal(secret)).toContain(reason);
});
