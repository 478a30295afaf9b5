import { readdir } from "node:fs/promises";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";

test.each([
  ["--env existing --context mine", "only read"],
  ["--operator-installed", "replaces the operator"],
  ["--kubeconfig a.yaml", "--context"],
  ["--base-cli func-ref --context mine --kubeconfig absent.yaml", 'in the context "mine"'],
  ["--base-cli ./absent", 'no file "./absent"'],
  ["--base-cli func-ref --operator-cli from-image", "a release or an image"],
  ["--cli func-ref", "needs a base"],
])("upgrade %s exits with 2 and names the cause", async (line, cause) => {
  await using sandbox = await Sandbox.create(process.env);
  const { code, stderr } = await sandbox.run(["upgrade", ...line.split(" ")]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await readdir(sandbox.dir)).toEqual([]);
});
