import { afterAll, beforeAll, expect, test } from "vitest";
import { startControlPlane } from "../../environments/embedded/control-plane/control-plane.ts";
import { functionCrd } from "./crd.ts";
import { type FunctionSpec, functions, gitLocation } from "./function.ts";

let plane: Awaited<ReturnType<typeof startControlPlane>>;
beforeAll(async () => {
  plane = await startControlPlane({ env: process.env, crds: [functionCrd()], controllerManager: false });
}, 120_000);
afterAll(() => plane?.[Symbol.asyncDispose]());

const create = (spec: FunctionSpec) =>
  plane.kube.create(functions, { metadata: { namespace: "default", generateName: "f-" }, spec });
const url = "https://git.example/team/hello.git";
const authSecretRef = { name: "git-login" };

test.each<[string, FunctionSpec, object]>([
  [
    "spec.source",
    { source: { repositoryUrl: url, authSecretRef }, registry: { path: "localhost:5000/team", insecure: true } },
    { url, ref: "main", dir: ".", secret: "git-login" },
  ],
  [
    "branch and path",
    { repository: { url, branch: "feature/x", path: "a/..b" }, registry: {}, autoUpdateMiddleware: false },
    { url, ref: "feature/x", dir: "a/..b" },
  ],
  [
    "revision and dir",
    { repository: { url: "git@git.example:team/hello.git", revision: "refs/tags/v1.0.0", dir: "." } },
    { url: "git@git.example:team/hello.git", ref: "refs/tags/v1.0.0", dir: "." },
  ],
  ["an SSH URL alone", { repository: { url: "ssh://git@host:22/a" } }, { url: "ssh://git@host:22/a", dir: "." }],
])("keeps every field of %s", async (_, spec, location) => {
  const stored = await create(spec);
  expect(stored.spec).toEqual(spec);
  expect(gitLocation(stored.spec)).toEqual(location);
});

test.each<[FunctionSpec | undefined, string]>([
  [undefined, "spec: Required value"],
  [{}, "exactly one of source and repository"],
  [{ source: { repositoryUrl: url }, repository: { url } }, "exactly one of source and repository"],
  [{ repository: { url, branch: "a", revision: "b" } }, "branch and revision"],
  [{ repository: { url, path: "a", dir: "b" } }, "path and dir"],
  [{ repository: { url, path: "a/../../x" } }, "inside the repository"],
  [{ repository: { url, dir: "/etc" } }, "inside the repository"],
  [{ repository: { url, branch: "--upload-pack=x" } }, "name of a branch"],
  [{ repository: { url, branch: "a b" } }, "name of a branch"],
  [{ repository: { url: "file:///srv/git" } }, "https://"],
  [{ repository: { url: "/srv/git" } }, "https://"],
  [{ repository: { url: "https://me:word@git.example/a" } }, "must not hold credentials"],
  [{ repository: { url, authSecretRef: { name: "" } } }, "authSecretRef.name"],
  [{ source: { repositoryUrl: url }, registry: { path: "https://quay.io/team" } }, "no scheme"],
  [{ source: { repositoryUrl: url }, registry: { path: "quay.io/team/hello:latest" } }, "no scheme, tag"],
])("refuses %j", async (spec, message) => {
  await expect(create(spec as FunctionSpec)).rejects.toThrow(message);
});
