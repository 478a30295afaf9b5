import { chmod, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProcess } from "../process/group.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { loginsOf, prepareToolchains } from "./toolchains.ts";

const PROXY = "https://ci:it's-secret@proxy.example,direct";
// Like asdf's, this shim works only with the user's HOME.
const SHIM = `#!/bin/sh
[ -f "$HOME/.tool-versions" ] || { echo "No version is set for command go" >&2; exit 126; }
shift
for name; do case $name in GOROOT) echo "$HOME/go" ;; GOPROXY) echo "${PROXY}" ;; *) echo ;; esac; done`;
const SET_UP = { ".tool-versions": "golang 1.25.0" };

async function prepare(files, wanted = ["go"]) {
  const home = await scratchDir({ "shims/go": SHIM, "go/bin/go": '#!/bin/sh\necho "$GOPROXY $GOCACHE"', ...files });
  for (const file of ["shims/go", "go/bin/go"]) await chmod(join(home, file), 0o755);
  await mkdir(join(home, "bin"));
  const env = { HOME: home, PATH: join(home, "shims"), SSL_CERT_FILE: "/ca.pem" };
  const run = async (file, args, variables) =>
    (await runProcess(file, args, { env: { PATH: `${home}/bin:${home}/shims`, ...variables } })).stdout.trim();
  return { home, run, found: await prepareToolchains(wanted, env, join(home, "bin")) };
}

test("a go from a version manager runs without the user's HOME, with the settings from the user's files", async () => {
  const { home, run, found } = await prepare(SET_UP);

  expect(found.obstacles).toEqual({});
  expect(found.env).toMatchObject({ GOROOT: join(home, "go"), GOPROXY: PROXY, SSL_CERT_FILE: "/ca.pem" });
  expect(await run("go", [], found.env)).toBe(`${PROXY} ${home}/.cache/func-conformance/go/gocache`);
});

test("a builder gets the same settings and cache as a CLI, unless the build has its own", async () => {
  const { run, found } = await prepare(SET_UP);

  expect(await run("with-go-toolchain", ["go"])).toBe(await run("go", [], found.env));
  expect(await run("with-go-toolchain", ["go"], { GOPROXY: "off" })).toBe(`off ${found.env.GOCACHE}`);
});

test("the login in a proxy's address is known as a secret", async () => {
  expect(loginsOf((await prepare(SET_UP)).found)).toContain("ci:it's-secret");
});

test("a toolchain that does not run for the user either is an obstacle, and so is one that is not there", async () => {
  expect((await prepare({}, ["go", "python"])).found.obstacles).toEqual({
    go: expect.stringContaining("No version is set for command go"),
    python: '"python3" is not on PATH',
  });
});

test.each([
  [undefined, {}],
  ["http://10.0.0.1:5000/hub", { python: "10.0.0.1:5000/hub/library/python:3.12-slim" }],
])("with the image mirror %s, local builds get the bases %j", async (mirror, bases) => {
  const python = '#!/bin/sh\nif [ "$1" = -V ]; then echo Python 3.12.4; else echo "$HOME"; fi';
  const home = await scratchDir({ python3: python, "bin/python": python });
  for (const file of ["python3", "bin/python"]) await chmod(join(home, file), 0o755);
  const env = { HOME: home, PATH: home, FUNC_CONFORMANCE_IMAGE_MIRROR: mirror };

  expect((await prepareToolchains(["python"], env, join(home, "bin"))).mirroredBases).toEqual(bases);
});
