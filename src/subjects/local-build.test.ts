import { chmod, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProcess } from "../process/group.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { planLocalBuild, whyNoLocalBuild } from "./local-build.ts";

// Like asdf's, this shim works only with the user's HOME.
const SHIM = `#!/bin/sh
[ -f "$HOME/.tool-versions" ] || { echo "No version is set for command go" >&2; exit 126; }
shift
for name; do case $name in GOROOT) echo "$HOME/go" ;; GOPROXY) echo off ;; *) echo ;; esac; done`;

async function plan(files) {
  const home = await scratchDir({ "shims/go": SHIM, "go/bin/go": "#!/bin/sh\necho real", ...files });
  for (const file of ["shims/go", "go/bin/go"]) await chmod(join(home, file), 0o755);
  await mkdir(join(home, "bin"));
  const env = { HOME: home, PATH: join(home, "shims"), SSL_CERT_FILE: "/ca.pem" };
  return { home, build: await planLocalBuild({}, env, join(home, "bin")) };
}

test("a go from a version manager runs without the user's HOME, with the settings from the user's files", async () => {
  const { home, build } = await plan({ ".tool-versions": "golang 1.25.0" });

  expect(build.obstacle).toBeUndefined();
  expect(build.env).toMatchObject({ GOROOT: join(home, "go"), GOPROXY: "off", SSL_CERT_FILE: "/ca.pem" });
  expect(await runProcess("go", [], { env: { PATH: `${home}/bin:${home}/shims` } })).toMatchObject({
    stdout: "real\n",
  });
});

test("a go that does not run for the user either is an obstacle, in its own words", async () => {
  expect((await plan({})).build.obstacle).toContain("No version is set for command go");
});

test.each([
  ["go", [], "darwin", expect.stringContaining("for Linux")],
  ["go", ["env:any-image"], "darwin", undefined],
  ["go", [], "linux", undefined],
  ["node", [], "darwin", undefined],
])("a %s function, with the features %j on %s", (runtime, features, platform, why) => {
  expect(whyNoLocalBuild({ runtime }, features, platform)).toEqual(why);
});
