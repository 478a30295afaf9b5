import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { lifecycleLogin } from "./registry.ts";

const top = await mkdtemp(join(tmpdir(), "logins-"));
afterAll(() => rm(top, { recursive: true, force: true }));

async function loginIn(config: string) {
  const dir = await mkdtemp(join(top, "config-"));
  await writeFile(join(dir, "config.json"), config);
  return lifecycleLogin({ host: "registry.example", repository: "team/hello" }, { HOME: dir, DOCKER_CONFIG: dir });
}

test("the lifecycle takes the registry's login, even where the repository has one", async () => {
  const auths = {
    "registry.example/team/hello": { auth: btoa("repository:made-up") },
    "registry.example": { auth: btoa("registry:made-up") },
  };
  expect(await loginIn(JSON.stringify({ auths }))).toMatchObject({ username: "registry" });
});

test("the lifecycle goes on with no login when it cannot read the config", async () => {
  expect(await loginIn("not JSON")).toBeUndefined();
});
