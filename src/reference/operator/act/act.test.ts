import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { spellingsIn } from "../../../contract/cli-spellings.ts";
import { runOrThrow } from "../../../process/group.ts";
import { scratchDir } from "../../../util/scratch-dir.ts";
import type { FunctionObject } from "../../api/function.ts";
import { parseFuncYaml } from "../../func-yaml/index.ts";
import type { Git } from "../../git/session.ts";
import type { Pass } from "../context.ts";
import { Metrics } from "../manager/metrics.ts";
import type { Checkout, Origin } from "../observe/source.ts";
import { type Deployment, deployArguments } from "./deploy.ts";
import { removeWorkloads } from "./ownership.ts";
import { rewind } from "./rewind.ts";

const FUNC_YAML = "name: hello\nruntime: node\n";
const config = parseFuncYaml(FUNC_YAML);

const git: Git = async (args, cwd) => {
  const identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
  return runOrThrow("git", [...identity, ...args], { cwd, env: { PATH: process.env.PATH } });
};
// The real session refuses a repository on disk.
vi.mock("../../git/session.ts", () => ({ withGit: (_: unknown, use: (git: Git) => unknown) => use(git) }));

test("a rebuild takes settings that were committed among other directories' changes, and no later code", async () => {
  const root = await scratchDir();
  await git(["init"], root);
  const commit = async (files: Record<string, string>) => {
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), text);
    }
    await git(["add", "."], root);
    await git(["commit", "-m", "next"], root);
    return (await git(["rev-parse", "HEAD"], root)).trim();
  };
  const deployed = await commit({ "fn/func.yaml": FUNC_YAML, "fn/index.js": "1" });
  await commit({ "README.md": "1" });
  const saved = await commit({ "fn/func.yaml": `${FUNC_YAML}deploy: {serviceAccountName: runner}`, "README.md": "2" });
  await commit({ "README.md": "3" });
  const head = { root, dir: join(root, "fn"), config, commit: await commit({ "fn/index.js": "2" }) } as Checkout;
  const pass = { metrics: new Metrics(), signal: new AbortController().signal } as Pass;

  expect(await rewind(pass, { url: root, dir: "fn" } as Origin, head, deployed.slice(0, 7))).toMatchObject({
    commit: saved,
    config: { deploy: { serviceAccountName: "runner" } },
  });
});

test("a workload that a spec.repository Function runs is not removed with another Function", async () => {
  const removed: string[] = [];
  const pass = {
    cli: { pinsSource: true },
    kube: {
      list: async () => [],
      find: async () => undefined,
      delete: async (_: unknown, { name }: { name: string }) => void removed.push(name),
    },
    neighbours: () => [{ spec: { repository: {} }, status: { name: "theirs" } }],
  } as unknown as Pass;
  await removeWorkloads(pass, { spec: {} } as FunctionObject, ["theirs", "ours"]);
  expect(removed).toEqual(["ours"]);
});

test.each([
  [7_200_000, "--build-timeout 7200s"],
  [2 ** 30, "--build-timeout 86400s"],
])("func-ref is told of a timeout of %d ms", (timeoutMs, expected) => {
  const deployment = { origin: {}, checkout: { config }, target: "a", access: { credentials: {} } } as Deployment;
  const cli = { pinsSource: true, lacks: () => false };
  const settings = { namespace: "a", authFile: "b", cli, spellings: spellingsIn(""), timeoutMs };
  expect(deployArguments(deployment, settings).join(" ")).toContain(expected);
});
