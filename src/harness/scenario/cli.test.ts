import { expect, test } from "vitest";
import { wordingOf } from "../report/signature.ts";
import { exitFailure } from "./cli.ts";

const STACK = `${"main.deploy()\n\tcmd/deploy.go:40 +0x1d\n".repeat(30)}main.main()\n\tcmd/main.go:6 +0xf\n`;

test.each([
  ["Deploying\nError: no registry\nSee --help\n", "Error: no registry"],
  ["Deploying\nit broke\n", "it broke"],
  [`Deploying\npanic: nil map\n\n${STACK}`, "cmd/main.go:6 +0xf | Cause: panic: nil map"],
  ["TypeError: x is null\n    at main\n\nNode.js v20.19.0\n", "Node.js v20.19.0 | Cause: TypeError: x is null"],
])("the signature of failed command %# says why it failed", (output, why) => {
  expect(wordingOf(exitFailure(["deploy"], { code: 2, output }).message)).toBe(`func deploy exited with 2: ${why}`);
});
