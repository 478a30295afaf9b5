import { mkdirSync, mkdtempSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { install } from "./install.ts";

async function installed(dependencies: object, lockedAt?: string, command: "ci" | "install" = "ci") {
  const root = mkdtempSync(join(tmpdir(), "install-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const dir = join(root, "app");
  mkdirSync(dir);
  writeFileSync(join(dir, "package.json"), `\uFEFF${JSON.stringify({ dependencies, devDependencies: { tape: "5" } })}`);
  const packages = { "node_modules/faas-js-runtime": { version: lockedAt } };
  if (lockedAt) writeFileSync(join(dir, "package-lock.json"), JSON.stringify({ packages }));
  const archive = await install({ root, dir, command, scripts: ["build"], env: {} });
  return { dir, layer: basename(archive ?? "") };
}

test.each([
  [">=2", undefined, "3.0.2"],
  ["^2.0.0", undefined, "2.4.0"],
  [">=2", "2.4.0", "2.4.0"],
])("the range %s, locked at %s, gives %s", async (range, lockedAt, version) => {
  expect((await installed({ "faas-js-runtime": range }, lockedAt)).layer).toBe(`${version}.tar.gz`);
});

test("a stale lock file fails npm ci, and is overruled by npm install", async () => {
  const wanted = { "faas-js-runtime": "^3.0.2" };
  await expect(installed(wanted, "2.4.0", "ci")).rejects.toThrow("does not satisfy");
  expect((await installed(wanted, "2.4.0", "install")).layer).toBe("3.0.2.tar.gz");
});

test("the cloudevents of upstream's template is the one that is linked", async () => {
  const { dir } = await installed({ cloudevents: "^10.0.0" });
  expect(basename(readlinkSync(join(dir, "node_modules/cloudevents")))).toBe("cloudevents-10");
});

test.each([
  ["faas-js-runtime", "^4.0.0"],
  ["left-pad", "1.3.0"],
  ["fastify", "github:fastify/fastify"],
])("%s@%s is refused by name", async (name, range) => {
  const refusal = installed({ [name]: range });
  await expect(refusal).rejects.toThrow(`does not support the dependency ${name}@${range}`);
  await expect(refusal).rejects.toThrow("--env kind");
});
