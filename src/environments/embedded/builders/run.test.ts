import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../util/scratch-dir.ts";
import { Unsupported } from "../refusal.ts";
import { runWithToolchain } from "./run.ts";

async function failWith(runtime, text) {
  const dir = await scratchDir({ [`with-${runtime}-toolchain`]: '#!/bin/sh\nexec "$@"' });
  await chmod(join(dir, `with-${runtime}-toolchain`), 0o755);
  return runWithToolchain(runtime, ["/bin/sh", "-c", 'echo "$0" >&2; exit 3', text], dir, { PATH: dir });
}

test.each([
  ["go", 'go: m@v1.0.0: Get "https://proxy.example/m/@v/v1.0.0.zip": dial tcp: lookup proxy.example: no such host'],
  ["go", "go: m@v1.0.0: reading https://proxy.example/m/@v/v1.0.0.info: 403 Forbidden"],
  ["go", "go: go.mod requires go >= 1.25.0 (running go 1.22.1; GOTOOLCHAIN=local)"],
  ["python", "ERROR: Could not find a version that satisfies the requirement hatchling (from versions: none)"],
])("a %s build that the machine fails is refused: %s", async (runtime, text) => {
  await expect(failWith(runtime, text)).rejects.toBeInstanceOf(Unsupported);
});

test.each([
  ["go", "./main.go:13:23: undefined: f.New"],
  ["go", "go: m@v9.0.0: reading https://proxy.example/m/@v/v9.0.0.info: 404 Not Found"],
  ["python", "ERROR: Could not find a version that satisfies the requirement func-python==9 (from versions: 0.8.1)"],
])("a %s build that its source fails keeps its exit code: %s", async (runtime, text) => {
  expect(await failWith(runtime, text)).toBe(3);
});

test("without a toolchain, nothing runs", async () => {
  await expect(runWithToolchain("go", ["/bin/true"], "/", { PATH: "/none" })).rejects.toThrow(/no toolchain/);
});
