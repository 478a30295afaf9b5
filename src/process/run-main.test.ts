import { expect, test } from "vitest";
import { runProcess } from "./group.ts";

test.each([
  ["Promise.resolve()", 0, ""],
  ['Promise.reject(new Error("refused"))', 3, "refused\n"],
  ["new Promise(() => {})", 3, "the command stopped before it had finished\n"],
])("work such as %s exits with %i", async (work, code, stdout) => {
  const script = `import { runMain } from ${JSON.stringify(import.meta.url.replace(".test", ""))};
    runMain(${work}, (error) => { console.log(error.message); process.exitCode = 3; });`;
  const args = ["--import=tsx", "--input-type=module", "-e", script];
  expect(await runProcess(process.execPath, args, { env: process.env })).toMatchObject({ code, stdout });
});
