import { expect, test } from "vitest";
import { credentialFiles } from "./credentials.ts";

test("a basic-auth Secret counts for the URLs in its annotations, and for no others", async () => {
  const secret = (name, annotations) => ({
    metadata: { name, annotations },
    type: "kubernetes.io/basic-auth",
    data: { username: btoa(name), password: btoa("p@ss/word") },
  });
  const objects = {
    default: { secrets: [{ name: "both" }, { name: "plain" }] },
    both: secret("both", { "tekton.dev/git-0": "https://git.invalid", "tekton.dev/docker-0": "registry.invalid" }),
    plain: secret("plain", {}),
  };
  const kube = { find: async (_kind, { name }) => objects[name] };

  const files = await credentialFiles(kube, { metadata: { namespace: "team" }, spec: {} }, "/creds");

  expect(files.get(".git-credentials")).toBe("https://both:p%40ss%2Fword@git.invalid/\n");
  expect(JSON.parse(files.get(".docker/config.json")).auths).toEqual({
    "registry.invalid": expect.objectContaining({ auth: btoa("both:p@ss/word") }),
  });
});
