import { chmod, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProcess } from "../../../process/group.ts";
import { scratchDir } from "../../../util/scratch-dir.ts";
import { SED } from "./scripts.ts";

// As on macOS, a lone -i takes the next word for the suffix of a backup.
const BSD_SED = `#!/bin/sh
if [ "$1" = -i ]; then suffix=$2; shift 2; set -- "-i$suffix" "$@"; fi
PATH=/usr/bin:/bin exec sed "$@"`;

async function edit(...dirs: string[]) {
  const top = await scratchDir({ "image/sed": SED, "bsd/sed": BSD_SED, "work/a b.yaml": "image: old\n" });
  for (const dir of ["image", "bsd"]) await chmod(join(top, dir, "sed"), 0o755);
  const env = { PATH: [...dirs.map((dir) => join(top, dir)), "/usr/bin:/bin"].join(":") };
  const cwd = join(top, "work");
  const script = `set -e; sed -i "s|^image:.*$|image: new|" "a b.yaml"; echo x | sed s/x/y/; sed -i p absent || echo failed`;
  const { stdout } = await runProcess("/bin/sh", ["-c", script], { cwd, env });
  return { stdout, files: await readdir(cwd), text: await readFile(join(cwd, "a b.yaml"), "utf8") };
}

test("the bash image's sed edits in place as on Linux, whichever sed the machine has", async () => {
  const edited = { stdout: "y\nfailed\n", files: ["a b.yaml"], text: "image: new\n" };
  expect(await edit("bsd")).not.toEqual(edited);
  expect(await edit("image", "bsd")).toEqual(edited);
  expect(await edit("image")).toEqual(edited);
});
