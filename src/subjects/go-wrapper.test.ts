import { chmod, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findOnPath } from "../environments/tools/index.ts";
import { runProcess } from "../process/group.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { goWrapper, ONLY_ARCHITECTURE } from "./go-wrapper.ts";

const flock = findOnPath("flock", process.env);

async function wrap(script) {
  const dir = await scratchDir({ "it's go": `#!/bin/sh\n${script}`, "go.mod": "module s\n" });
  await chmod(join(dir, "it's go"), 0o755);
  await writeFile(join(dir, "go"), goWrapper({ go: join(dir, "it's go"), dir, flock }), { mode: 0o755 });
  const go = (args, env) => runProcess(join(dir, "go"), args, { cwd: dir, env: { PATH: process.env.PATH, ...env } });
  return { dir, go };
}

test.each([
  [["build", "-o", "a b"], "amd64", "amd64", "build|-ldflags=-s|-o|a b|"],
  [["build", "-o", "f"], undefined, "amd64", "build|-ldflags=-s|-o|f|"],
  [["build", "-o", "f"], "arm64", undefined, "build|-o|f|"],
  [["mod", "tidy"], "arm64", "amd64", "mod|tidy|"],
])(
  "go %j for %s, where only %s runs, reaches the real go, whose exit code it keeps",
  async (args, GOARCH, only, got) => {
    const { go } = await wrap(`printf '%s|' "$@"; exit 7`);

    expect(await go(args, { GOARCH, [ONLY_ARCHITECTURE]: only })).toMatchObject({ code: 7, stdout: got });
  },
);

test("a program for another architecture is not compiled, and its file says so", async () => {
  const { go, dir } = await wrap("exit 1");

  const result = await go(["build", "-v", "-o", "new dir/f"], { GOARCH: "arm", [ONLY_ARCHITECTURE]: "amd64" });

  expect(result.code).toBe(0);
  expect(await readFile(join(dir, "new dir/f"), "utf8")).toContain("for amd64 alone");
});

test.runIf(flock)("one of several first builds compiles the libraries, and the others then run together", async () => {
  // With a warm cache, each waits for the other to have started.
  const { go } =
    await wrap(`if [ -e cache ]; then : >"$3"; until [ "$(ls warm-* | wc -l)" -eq 2 ]; do sleep 0.02; done; echo warm
else echo cold; sleep 0.2; : >cache; fi`);

  const results = await Promise.all([1, 2, 3].map((n) => go(["build", "-o", `warm-${n}`], { GOARCH: "amd64" })));

  expect(results.map(({ stdout }) => stdout.trim()).sort()).toEqual(["cold", "warm", "warm"]);
});
