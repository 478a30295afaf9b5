import { expect, test, vi } from "vitest";
import { attempt, failed, record } from "../../test/support/sample-run.ts";
import { execute } from "../run/execute.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { compareSides } from "./sides.ts";

vi.mock("../run/execute.ts");

test("the error of a confirming run holds no credential", async () => {
  const credential = "s3cret-of-the-user";
  vi.mocked(execute)
    .mockResolvedValueOnce(record([attempt("a")]))
    .mockResolvedValueOnce(record([failed("a", "It broke.")]))
    .mockResolvedValue(record([], { error: `the daemon ended: token ${credential}`, credentials: [credential] }));
  const plan = { options: { reportDir: await scratchDir() }, gate: {}, display: { line: () => {} } };

  const { error } = await compareSides({ base: plan, head: plan }, { scenarios: [{ id: "a" }] }, { choice: {} });

  expect(error).toMatch(/^the daemon ended: token /);
  expect(error).not.toContain(credential);
});
