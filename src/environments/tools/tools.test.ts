import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { create } from "tar";
import { afterEach, beforeEach, expect, test } from "vitest";
import { type Listening, listen } from "../../net/listen.ts";
import { UsageError } from "../../util/errors.ts";
import { defaultCacheDir } from "./cache.ts";
import { catalogue } from "./catalogue.ts";
import { sumFor } from "./download.ts";
import { diagnoseTool, ensureTools, obtainTools, type ToolOptions } from "./tools.ts";

const KIND = "/github.com/kubernetes-sigs/kind/releases/download/v0.31.0/kind-linux-amd64";
const CRANE = "/github.com/google/go-containerregistry/releases/download/v0.21.3";
const ENVTEST =
  "/github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v1.34.1/envtest-v1.34.1-linux-amd64.tar.gz";

let dir: string;
let mirror: Listening;
let files: Record<string, string | Buffer | ((response: ServerResponse) => void)>;
let requested: string[];
let options: ToolOptions;

const hash = (content: string | Buffer, algorithm = "sha256") => createHash(algorithm).update(content).digest("hex");

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), "tools-test-"));
  files = { [KIND]: "kind!", [`${KIND}.sha256sum`]: `${hash("kind!")}  kind-linux-amd64\n` };
  requested = [];
  const server = createServer(({ url }, response) => {
    requested.push(url);
    const file = files[url];
    if (typeof file === "function") file(response);
    else response.writeHead(file ? 200 : 404).end(file);
  });
  mirror = await listen(server);
  const env = { FUNC_CONFORMANCE_DOWNLOAD_MIRROR: `http://127.0.0.1:${mirror.port}/`, PATH: join(dir, "bin") };
  options = { env, cacheDir: join(dir, "cache"), platform: { os: "linux", arch: "amd64" } };
});
afterEach(async () => {
  await mirror[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
});

async function put(path: string, content: string, mode = 0o755): Promise<string> {
  await mkdir(join(dir, path, ".."), { recursive: true });
  await writeFile(join(dir, path), content, { mode });
  return join(dir, path);
}

async function archive(...paths: string[]): Promise<Buffer> {
  for (const path of paths) await put(`packed/${path}`, `${path}!`);
  return create({ cwd: join(dir, "packed"), gzip: true }, paths).concat();
}

const fetchKind = async (extra = {}) => readFile((await ensureTools(["kind"], { ...options, ...extra })).kind, "utf8");

test("a tool is downloaded once, and doctor downloads nothing", async () => {
  expect(await diagnoseTool("kind", options)).toMatchObject({ ok: true, detail: expect.stringContaining(KIND) });
  expect(requested).toEqual([]);
  expect([await fetchKind(), await fetchKind()]).toEqual(["kind!", "kind!"]);
  expect(requested).toEqual([`${KIND}.sha256sum`, KIND]);
});

test("on macOS, crane comes out of its archive and the controller manager is said not to exist", async () => {
  const name = "go-containerregistry_Darwin_arm64.tar.gz";
  const content = await archive("LICENSE", "crane");
  files[`${CRANE}/${name}`] = content;
  files[`${CRANE}/checksums.txt`] = `${hash("other")}  other.tar.gz\n${hash(content)}  ${name}\n`;
  const got = await obtainTools(["crane", "kube-controller-manager"], {
    ...options,
    platform: { os: "darwin", arch: "arm64" },
  });
  expect(await readFile(got.crane, "utf8")).toBe("crane!");
  expect(got["kube-controller-manager"].message).toContain("no build for darwin/arm64");
});

test("envtest's archive must have the pinned hash, and one download serves its tools", async () => {
  const content = await archive("controller-tools/envtest/etcd", "controller-tools/envtest/kubectl");
  files[ENVTEST] = content;
  await expect(ensureTools(["etcd"], options)).rejects.toThrow(/has the checksum .* but c5e7c237\w+ was published/);

  const checksum = { sha512: hash(content, "sha512") };
  const tool = { ...catalogue.etcd, release: (platform) => ({ ...catalogue.etcd.release(platform), checksum }) };
  requested = [];
  const got = await ensureTools(["etcd", "kubectl"], {
    ...options,
    catalogue: { ...catalogue, etcd: tool, kubectl: tool },
  });
  expect(await readFile(got.kubectl, "utf8")).toBe("controller-tools/envtest/kubectl!");
  expect(requested).toEqual([ENVTEST]);
});

test.each([
  ["altered", "kind?", "has the checksum"],
  ["absent", undefined, "answered 404"],
  ["throttled for good", (response) => response.writeHead(429, { "retry-after": 0 }).end(), "answered 429"],
  ["put off for hours", (response) => response.writeHead(429, { "retry-after": 21600 }).end(), "answered 429"],
])("a download that is %s is refused and leaves nothing", async (_how, file, words) => {
  files[KIND] = file;
  await expect(fetchKind()).rejects.toThrow(words);
  expect(await readdir(options.cacheDir, { recursive: true })).toEqual(["staging"]);
});

test.each([
  [
    "cut short",
    (response) => response.writeHead(200, { "content-length": 9 }).write("kind!!", () => response.destroy()),
  ],
  ["dropped", (response) => response.destroy()],
  ["throttled", (response) => response.writeHead(429, { "retry-after": new Date(0).toUTCString() }).end()],
  ["unavailable", (response) => response.writeHead(503).end()],
])("a download that is %s once is made again from its start", async (_how, fail) => {
  files[KIND] = (response) => {
    files[KIND] = "kind!";
    fail(response);
  };
  expect(await fetchKind()).toBe("kind!");
  expect(requested).toEqual([`${KIND}.sha256sum`, KIND, KIND]);
});

test("an interrupted download leaves nothing", async () => {
  const abort = new AbortController();
  files[KIND] = (response) => response.write("ki", () => abort.abort(new Error("interrupted")));
  await expect(fetchKind({ signal: abort.signal })).rejects.toThrow(/^interrupted$/);
  expect(await readdir(options.cacheDir, { recursive: true })).toEqual(["staging"]);
});

test("what a killed run left is swept away, but not another run's work", async () => {
  await put("cache/staging/fetch-old/kind", "ki");
  await put("cache/staging/fetch-busy/kind", "ki");
  await utimes(join(dir, "cache/staging/fetch-old"), 0, 0);
  const { pid: ended } = spawnSync("true");
  const alive = [
    `fetch-${ended}-elsewhere-a`,
    `fetch-${ended}.1-${hostname()}-a`,
    `fetch-${process.pid}-${hostname()}-a`,
  ];
  for (const name of [...alive, `fetch-${ended}-${hostname()}-a`]) await put(`cache/staging/${name}/kind`, "ki");
  await fetchKind();
  expect((await readdir(join(dir, "cache/staging"))).sort()).toEqual([...alive, "fetch-busy"].sort());
});

test("runs at the same time all get a whole file", async () => {
  expect(await Promise.all(Array.from({ length: 8 }, () => fetchKind()))).toEqual(Array(8).fill("kind!"));
});

test("a damaged tool is fetched again, or else named; one that was only touched is kept", async () => {
  const { kind } = await ensureTools(["kind"], options);
  await writeFile(kind, "ki");
  expect(await fetchKind()).toBe("kind!");
  files = {};
  await utimes(kind, 5, 5);
  expect(await fetchKind()).toBe("kind!");
  await writeFile(kind, "KIND!");
  await utimes(kind, 5, 5);
  await expect(fetchKind()).rejects.toThrow(`${kind} is damaged`);
});

test("named directories come first, and must be usable", async () => {
  const [own, envtest] = [await put("own/etcd", ""), await put("envtest/kubectl", "")];
  await put("envtest/etcd", "");
  Object.assign(options.env, {
    FUNC_CONFORMANCE_TOOLS_DIR: join(dir, "own"),
    KUBEBUILDER_ASSETS: join(dir, "envtest"),
  });
  expect(await ensureTools(["etcd", "kubectl"], options)).toEqual({ etcd: own, kubectl: envtest });
  await put("own/kind", "", 0o644);
  await expect(fetchKind()).rejects.toThrow("is not executable");
  options.env.FUNC_CONFORMANCE_TOOLS_DIR = join(dir, "typo");
  await expect(fetchKind()).rejects.toThrow(UsageError);
});

test("conda is asked for conda-forge alone, and the makers serve when it fails", async () => {
  await put(
    "bin/mamba",
    '#!/bin/sh\n[ $1 = create ] || exit\n/bin/mkdir -p "$4/bin"; prefix=$4; shift 4; echo "$@" >"$prefix/bin/crane"',
  );
  const { crane } = await ensureTools(["crane"], options);
  expect(await readFile(crane, "utf8")).toBe("--override-channels --channel conda-forge crane=0.21.3\n");
  await put("bin/micromamba", "#!/bin/sh\necho offline >&2; exit 1");
  expect(await fetchKind()).toBe("kind!");
  await expect(ensureTools(["etcd"], options)).rejects.toThrow(/FUNC_CONFORMANCE_TOOLS_DIR.*offline.*answered 404/s);
});

test("a full cache is named, and no other source is tried", async () => {
  await put("bin/micromamba", "#!/bin/sh\necho 'write: No space left on device' >&2; exit 1");
  await expect(fetchKind()).rejects.toThrow(`cannot write to the cache ${options.cacheDir}`);
  expect(requested).toEqual([]);
});

test("a file of sums gives the hash of the file asked for, however it was saved", () => {
  const names = fc.uniqueArray(fc.stringMatching(/^[\w-]{1,12}$/), { minLength: 1 });
  const property = fc.property(names, fc.constantFrom("\n", "\r\n"), fc.constantFrom("  ", " *"), (all, end, gap) => {
    const text = `\uFEFF${all.map((name) => `${hash(name)}${gap}${name}${end}`).join("")}`;
    for (const name of all) expect(sumFor(name, text)).toBe(hash(name));
    expect(() => sumFor("not.listed", text)).toThrow("no SHA-256");
  });
  fc.assert(property, { seed: 1 });
  expect(sumFor("any", hash("bare"))).toBe(hash("bare"));
});

test("the cache follows the setting, then XDG, then HOME", () => {
  const env = { HOME: "/home", XDG_CACHE_HOME: "/xdg" };
  expect(defaultCacheDir({ ...env, FUNC_CONFORMANCE_CACHE_DIR: "/set" })).toBe("/set");
  expect(defaultCacheDir(env)).toBe("/xdg/func-conformance");
  expect(defaultCacheDir({ ...env, XDG_CACHE_HOME: "relative" })).toBe("/home/.cache/func-conformance");
});
