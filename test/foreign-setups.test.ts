import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProcess } from "../src/process/group.ts";
import { packagePath } from "../src/util/package-root.ts";
import { Sandbox } from "./support/harness.ts";

test("an operator binary runs from a Helm chart's output, with its own settings, under a TMPDIR with a space", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const [operator, started, TMPDIR] = ["operator", "started", "my tmp"].map((name) => join(sandbox.dir, name));
  const script = `#!/bin/sh
echo "$FLAVOUR $POD_NAMESPACE $HOME $*" > '${started}'
for word; do shift; [ "$word" = --from-chart ] || set -- "$@" "$word"; done
exec node '${packagePath("bin", "func-ref-operator.js")}' "$@"`;
  await Promise.all([writeFile(operator, script, { mode: 0o755 }), mkdir(TMPDIR)]);
  const subjects = ["--operator", operator, "--operator-manifest", packagePath("fixtures", "manifests", "chart.yaml")];

  const { code, stdout, stderr } = await sandbox.run(["run", ...subjects, "--scenario", "git-missing-branch"], {
    TMPDIR,
  });

  expect(code, stdout + stderr).toBe(0);
  for (const name of ["ValidatingWebhookConfiguration functions", "Certificate certs", "Pod test-connection"]) {
    expect(stderr).toMatch(new RegExp(`Leaving out .*: ${name}`));
  }
  expect(await readFile(started, "utf8")).toMatch(
    /^chart ops \S+ --func-cli-path=.* --metrics-secure=false --from-chart\n$/,
  );
});

const asStranger = ["--map-user=47110", "--map-group=47110"];
const canBeStranger = (await runProcess("unshare", [...asStranger, "true"], { env: process.env })).code === 0;

test.runIf(canBeStranger)("a user whom /etc/passwd lacks has the SSH scenarios skipped, with the cause", async () => {
  await using sandbox = await Sandbox.create({});
  const command = [process.execPath, packagePath("bin", "func-conformance.js"), "run"];
  const scenarios = ["--scenario", "git-ssh-private", "--scenario", "git-missing-branch"];
  const options = { env: { ...process.env, TMPDIR: sandbox.dir }, cwd: sandbox.dir };

  const { stdout, stderr } = await runProcess("unshare", [...asStranger, ...command, ...scenarios], options);

  expect(await sandbox.report(), stdout + stderr).toMatchObject({ counts: { passed: 1, failed: 0, skipped: 1 } });
  expect(JSON.stringify(await sandbox.report())).toMatch(/No user exists for uid 47110|ssh is not on PATH/);
});
