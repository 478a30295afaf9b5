import { cp, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { extract } from "tar";
import { expect, test } from "vitest";
import { runOrThrow } from "../process/group.ts";
import { packagePath } from "../process/package-root.ts";
import { Sandbox } from "./testing.ts";

const manifest = JSON.parse(await readFile(packagePath("package.json"), "utf8"));

/** Packs a copy, because some versions of npm run `prepare` whatever they are told, and other tests are using dist/. */
async function pack(dir: string): Promise<string> {
  const copy = join(dir, "copy");
  const named = (await readdir(packagePath())).filter((name) => manifest.files.some((entry) => entry.startsWith(name)));
  await mkdir(copy);
  await runOrThrow("cp", ["-R", ...named, copy], { cwd: packagePath(), env: process.env });
  await writeFile(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const env = { ...process.env, npm_config_cache: join(dir, "npm"), npm_config_update_notifier: "false" };
  return join(copy, (await runOrThrow("npm", ["pack", "--silent"], { cwd: copy, env })).trim());
}

/** Installs without a registry. Only the dependencies that the package declares are within its reach. */
async function install(file: string, project: string): Promise<void> {
  const modules = join(project, "node_modules");
  await mkdir(join(modules, manifest.name), { recursive: true });
  await extract({ file, cwd: join(modules, manifest.name), strip: 1 });
  for (const name of Object.keys(manifest.dependencies)) {
    await mkdir(dirname(join(modules, name)), { recursive: true });
    await symlink(packagePath("node_modules", name), join(modules, name));
  }
}

test("the example project's scenario and one of ours pass from the packed package", { timeout: 300_000 }, async () => {
  await using sandbox = await Sandbox.create(process.env);
  const project = join(sandbox.dir, "project");
  await cp(packagePath("examples", "own-scenarios"), project, { recursive: true });
  await install(await pack(sandbox.dir), project);
  const node = (...args: string[]) =>
    runOrThrow(process.execPath, args, { cwd: project, env: { ...process.env, TMPDIR: sandbox.dir } });

  const results = JSON.parse(await node("node_modules/vitest/vitest.mjs", "run", "--reporter=json"));

  expect(results).toMatchObject({ numPassedTests: 1, numTotalTests: 1 });
  expect(await sandbox.environments()).toEqual([]);

  // That flag replaced the project's reporters. Ours gives the verdict and the reports.
  const attemptsIn = async (dir) =>
    JSON.parse(await readFile(join(project, dir, "report.json"), "utf8")).scenarios[0].attempts;
  expect(await node("node_modules/vitest/vitest.mjs", "run")).toContain("1 passed, 0 failed, 0 skipped");
  expect(await attemptsIn("results")).toMatchObject([{ status: "passed", location: "team.test.ts:5" }]);

  const command = `node_modules/${manifest.name}/${manifest.bin[manifest.name]}`;
  await node(command, "run", "--scenario", "git-missing-branch", "--report-dir", "ours");
  expect(await attemptsIn("ours")).toMatchObject([{ status: "passed", location: expect.stringMatching(/^suites\//) }]);
});
