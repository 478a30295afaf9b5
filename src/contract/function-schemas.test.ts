import { expect, test } from "vitest";
import { intentOf, specFor } from "./function-schemas.ts";

const intent = { url: "https://example.com/a.git", gitSecret: "git", registrySecret: "login" };
const repository = { url: intent.url, authSecretRef: { name: "git" } };

test.each([
  ["spec.repository.branch", { repository: { ...repository, branch: "next", path: "a/b" } }, { branch: "next" }],
  ["spec.repository.revision", { repository: { ...repository, revision: "next", dir: "a/b" } }, { revision: "next" }],
])("a CRD with %s is written and read in its own spelling", (field, written, read) => {
  const spec = specFor({ ...intent, branch: "next", dir: "a/b", autoUpdate: false }, ["spec.repository", field]);

  expect(spec).toMatchObject(written);
  expect(intentOf({ spec })).toEqual({ ...intent, ...read, owner: "cli", dir: "a/b", autoUpdate: false });
});

test("spec.source is used where it is the only schema, or where the operator is to own the function", () => {
  const owned = { ...intent, owner: "operator" as const, branch: "next", registry: "example.com/team" };

  expect(specFor(intent, ["spec.source"]).source?.repositoryUrl).toBe(intent.url);
  expect(intentOf({ spec: specFor(owned, ["spec.source", "spec.repository.branch"]) })).toEqual(owned);
});
