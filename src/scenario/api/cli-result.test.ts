import { expect, test } from "vitest";
import { errorLine, gistOf } from "../engine/error-line.ts";
import { exitFailure } from "./cli-result.ts";

const STACK = `${"main.deploy()\n\tcmd/deploy.go:40 +0x1d\n".repeat(30)}main.main()\n\tcmd/main.go:6 +0xf\n`;

test.each([
  ["Deploying\nError: no registry\nSee --help\n", "Error: no registry"],
  ["error: permission denied\nRun func --help for usage.\n", "error: permission denied"],
  ["Deploying\nit broke\nRun func --help for usage.\n", "it broke"],
  [
    "Error: the build failed with message: \n\nSTEP 1\npush refused\n",
    "Error: the build failed with message: push refused",
  ],
  [`Deploying\npanic: nil map\n\n${STACK}`, "panic: nil map"],
  ["TypeError: x is null\n    at main\n\nNode.js v20.19.0\n", "TypeError: x is null"],
])("failed command %# is reported by the line that says why", (output, why) => {
  const { message, cause } = exitFailure(["deploy"], { code: 2, output, stderr: "" });

  expect(message.split("\n")[0]).toBe(`func deploy exited with 2: ${why}`);
  expect(cause).toBe(`deploy 2: ${why}`);
});

test.each(["Built\nUsername: Error: refused\n", "Username: Built\nError: refused\n"])(
  "the order in which the streams arrive changes no cause: %j",
  (output) => {
    const { cause } = exitFailure(["build"], {
      code: 1,
      output,
      stdout: "Username: ",
      stderr: "Built\nError: refused\n",
    });

    expect(cause).toBe("build 1: Username: Error: refused");
  },
);

test.each([
  [
    'deploy: "Warning: namespace\\nError: the \\"host\\" builder\\n". failed to run /tmp/func',
    'deploy: Error: the "host" builder',
  ],
  ['Secret "login" not found', 'Secret "login" not found'],
])("a condition that says %s is reported as %s", (message, gist) => {
  expect(gistOf(message)).toBe(gist);
});

test("a failed clone has the same error line from Tekton's git-init as from git", () => {
  const said = "fatal: couldn't find remote ref 1.1";
  const logged = [
    { level: "error", ts: 1.5, caller: "git/git.go:53", msg: `Error running git [fetch]: exit status 128\n${said}\n` },
    { level: "fatal", ts: 1.6, caller: "git-init/main.go:54", msg: "Error fetching git repository: exit status 128" },
  ];
  for (const log of [[said], logged.map((line) => JSON.stringify(line))]) {
    expect(errorLine(["Error: the run has failed:", "", "+ fetch", ...log, ""].join("\n"))).toBe(
      `Error: the run has failed: ${said}`,
    );
    expect(errorLine(["+ fetch", ...log, ""].join("\n"))).toBe(said);
  }
});
