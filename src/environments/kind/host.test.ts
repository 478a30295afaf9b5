import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { listen, reservePort } from "../../net/listen.ts";
import { diagnose } from "../index.ts";
import { type Engine, whyNoPush } from "./engine.ts";
import { chooseIngressPort, diagnoseInotify, diagnoseProxy, sharedDirectory } from "./host.ts";

// An engine in a virtual machine. It mounts what is below SHARED, and publishes any port but REFUSED.
const ENGINE = `#!/bin/sh
case $1 in
  info) echo '{"ServerVersion":"28.0.0","KernelVersion":"of-a-vm"}' ;;
  image) [ -z "$UNPULLED" ] ;;
  run) for flag; do case $flag in
    "--volume=$SHARED"*) dir=\${flag#*=}; [ -e "\${dir%%:*}/mark" ] || echo empty ;;
    --volume=*) [ -z "$DENY" ] || { echo "Mounts denied" >&2; exit 125; }; echo empty ;;
    "--publish=127.0.0.1:$REFUSED:"*) exit 125 ;;
  esac; done ;;
  *) echo "$@" >>"$0.unexpected" ;;
esac`;

let dir: string;
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), "host-test-"));
  await writeFile(join(dir, "docker"), ENGINE, { mode: 0o755 });
  await mkdir(join(dir, "tmp"));
});
afterEach(() => rm(dir, { recursive: true, force: true }));

const trial = (env, more = {}) => ({
  engine: { name: "docker", file: join(dir, "docker"), env, ...more },
  image: "node",
  signal: new AbortController().signal,
});

test.each([
  ["tmp", "", "tmp/audit"],
  ["cache", "", "cache/staging/run-"],
  ["cache", "yes", "cache/staging/run-"],
])("an engine that shares %s gets a directory there (it denies others: %s)", async (shared, DENY, start) => {
  const made = await sharedDirectory(trial({ SHARED: join(dir, shared), DENY }), join(dir, "tmp"), join(dir, "cache"));
  expect([made.path.startsWith(join(dir, start)), await readdir(made.path)]).toEqual([true, []]);
  await made[Symbol.asyncDispose]();
  expect(await readdir(join(dir, "cache/staging")).catch(() => [])).toEqual([]);
});

test("Kourier gets the port of the URLs only if it is free and the engine can publish it", async () => {
  using free = await reservePort();
  await using taken = await listen(createServer());
  expect(await chooseIngressPort(trial({}), free.port)).toBe(free.port);
  expect(await chooseIngressPort(trial({ REFUSED: `${free.port}` }), free.port)).not.toBe(free.port);
  expect(await chooseIngressPort(trial({}), taken.port)).not.toBe(taken.port);
});

test("doctor finds a directory that is not shared, and each port that cannot be had", async () => {
  using free = await reservePort();
  await using taken = await listen(createServer());
  const doctor = async (registry, more) => {
    const ports = { FUNC_CONFORMANCE_REGISTRY_PORT: `${registry}`, FUNC_CONFORMANCE_INGRESS_PORT: `${free.port}` };
    const findings = await diagnose("kind", { PATH: dir, ...ports, ...more }, join(dir, "cache"));
    return findings.filter(({ ok, subject }) => !ok && subject !== "git").map(({ detail }) => detail);
  };
  expect(await doctor(free.port, { SHARED: "/" })).toEqual([]);
  expect(await doctor(free.port, { SHARED: "/nowhere", UNPULLED: "yes" })).toEqual([]);
  expect(await doctor(taken.port, { SHARED: "/nowhere", REFUSED: `${free.port}` })).toEqual([
    expect.stringMatching(/^docker shares neither .* is empty.*FUNC_CONFORMANCE_CACHE_DIR/),
    `${taken.port} is taken; stop what has it, or set FUNC_CONFORMANCE_REGISTRY_PORT`,
    `docker cannot publish port ${free.port}; change FUNC_CONFORMANCE_INGRESS_PORT`,
  ]);
  expect(await readdir(dir)).not.toContain("docker.unexpected");
  expect(await readdir(join(dir, "cache/staging"))).toEqual([]);
});

test.each([
  [{}, undefined, []],
  [{ HTTPS_PROXY: "me:hush@proxy.test:3128" }, undefined, [{ ok: true, detail: "proxy.test:3128" }]],
  [{ https_proxy: "me:hush@localhost:3128" }, undefined, [{ ok: false, detail: expect.stringMatching(/^localhost/) }]],
  [{ HTTPS_PROXY: "localhost:3128", NO_PROXY: "mirror.test" }, new URL("https://mirror.test"), []],
])("doctor says whether the nodes reach the proxy of %j", (env, mirror, findings) => {
  expect(diagnoseProxy({ mirror }, { env })).toMatchObject(findings);
});

test("Ubuntu's inotify limits are too low for several nodes on this kernel", async () => {
  await writeFile(join(dir, "max_user_instances"), "128\n");
  await writeFile(join(dir, "max_user_watches"), "524288\n");
  expect(await diagnoseInotify({ sharesKernel: true }, 2, dir)).toMatchObject([
    { ok: false, detail: expect.stringContaining("`sudo sysctl fs.inotify.max_user_instances=512`") },
  ]);
  expect(await diagnoseInotify({ sharesKernel: true }, 0, dir)).toMatchObject([{ ok: true }]);
  expect(await diagnoseInotify({ sharesKernel: false }, 2, dir)).toEqual([]);
});

test("only Docker as root, on a socket of this machine, is lent to a CLI", () => {
  const docker = { name: "docker", sharesKernel: true, rootless: false } as Engine;
  const socket = "unix:///var/run/docker.sock";
  expect(whyNoPush(docker, socket)).toBeUndefined();
  expect(whyNoPush(docker, "ssh://builder")).toContain("not reached through a socket");
  expect(whyNoPush({ ...docker, sharesKernel: false }, socket)).toContain("virtual machine");
  expect(whyNoPush({ ...docker, rootless: true }, socket)).toContain("loopback of its own");
  expect(whyNoPush({ ...docker, name: "podman" }, socket)).toContain("trust the registry");
});
