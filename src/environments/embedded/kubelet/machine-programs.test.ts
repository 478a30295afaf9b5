import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { runProcess } from "../../../process/group.ts";
import { limitIn } from "../refusal.ts";
import { findProgram } from "./launch.ts";
import { pathForContainers } from "./machine-programs.ts";
import { PathMap } from "./paths.ts";
import { REFUSALS_VARIABLE, readRefusals } from "./refusals.ts";

const top = await mkdtemp(join(tmpdir(), "machine programs-"));
afterAll(() => rm(top, { recursive: true, force: true }));

for (const dir of ["machine", "image/usr/bin"]) {
  await mkdir(join(top, dir), { recursive: true });
  for (const name of ["buildah", "git"]) {
    await writeFile(join(top, dir, name), `#!/bin/sh\necho ${name} of ${dir}\n`, { mode: 0o755 });
  }
}
const machinePath = await pathForContainers(join(top, "withheld"), join(top, "machine"));

test("a script gets the machine's git, and a refusal for its buildah", async () => {
  const env = { PATH: machinePath, [REFUSALS_VARIABLE]: join(top, "refusals") };
  const ended = await runProcess("/bin/sh", ["-c", "git; buildah"], { env });
  expect(ended).toMatchObject({ code: 127, stdout: "git of machine\n" });
  expect(ended.stderr).toMatch(/^buildah: not in the image/);
  expect(readRefusals(env)).toEqual([{ standIn: "the kubelet", what: "the program buildah" }]);
});

test.each(["buildah", "/usr/bin/buildah"])("the command %s is the image's, or else the refusal", async (name) => {
  const programIn = (image) => {
    const paths = new PathMap(join(top, image), []);
    const env = { PATH: paths.searchPath("/usr/bin", machinePath) };
    return findProgram({ command: paths.inCommand([name]), cwd: top, env, paths, serves: false });
  };
  expect(await programIn("image")).toBe(join(top, "image/usr/bin/buildah"));
  expect(await programIn("empty")).toBe(join(top, "withheld/buildah"));
});

test.each([
  ["darwin/amd64", { standIn: "the kubelet", what: "a program for Linux" }],
  ["linux/arm64", undefined],
])("on %s, a program for linux/amd64 is refused only if a real node would run it", async (machine, limit) => {
  const paths = new PathMap(join(top, "image"), []);
  const header = Buffer.from("7f454c4602010100000000000000000002003e00", "hex");
  await writeFile(paths.onMachine("/native"), header, { mode: 0o755 });

  const error = await findProgram({ command: ["/native"], cwd: top, env: {}, paths }, machine).catch((error) => error);

  expect(error.message).toContain("exec format error");
  expect(limitIn(error)).toEqual(limit);
});
