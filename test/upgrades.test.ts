import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { functions } from "../src/contract/function-api.ts";
import { KubeClient } from "../src/kube/client.ts";
import { clusterRoleBindings, clusterRoles, serviceAccounts } from "../src/kube/core.ts";
import { serviceAccountAccess, writeKubeconfig } from "../src/kube/kubeconfig.ts";
import { readKubeconfig } from "../src/kube/kubeconfig-file.ts";
import { awaitRight } from "../src/subjects/rights.ts";
import { packagePath } from "../src/util/package-root.ts";
import { upgradeSchema } from "../src/verdict/upgrade-schema.ts";
import { Sandbox } from "./support/harness.ts";

const LONG = { timeout: 900_000 };
/** A whole upgrade takes minutes, so these run each night and not for every commit. */
const nightly = test.runIf(process.env.FUNC_CONFORMANCE_LONG_TESTS);
const planted = (name) => packagePath("fixtures", "upgrades", `${name}.yaml`);

const between = (from, to) => ["--base-mutant", planted(from), "--mutant", planted(to)];

async function upgrade(sandbox, ...args) {
  const ended = await sandbox.run(["upgrade", ...args]);
  const text = await readFile(join(sandbox.dir, "results", "upgrade.json"), "utf8").catch(() =>
    expect.fail(ended.stderr),
  );
  return { ...ended, answer: upgradeSchema.parse(JSON.parse(text)) };
}

const titles = (defects) => defects.map(({ title }) => title).sort();

/** A kept environment as the user's own cluster, with an account that may only list Functions. */
async function ownCluster(sandbox, specs) {
  const name = `own-${process.pid}`;
  const { stdout } = await sandbox.run(["env", "up", "--name", name, "--json"]);
  const down = async () => void (await sandbox.run(["env", "down", "--name", name]));
  try {
    const admin = JSON.parse(stdout).env.KUBECONFIG;
    using kube = KubeClient.fromFile(admin);
    for (const [name, spec] of Object.entries(specs))
      await kube.create(functions, { metadata: { namespace: "default", name }, spec });
    const account = { namespace: "default", name: "reader" };
    const rules = [{ apiGroups: ["functions.dev"], resources: ["functions"], verbs: ["list"] }];
    await kube.create(serviceAccounts, { metadata: account });
    await kube.create(clusterRoles, { metadata: { name: "reader" }, rules });
    await kube.create(clusterRoleBindings, {
      metadata: { name: "reader" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "reader" },
      subjects: [{ kind: "ServiceAccount", ...account }],
    });
    await awaitRight(kube, account, rules, undefined, new AbortController().signal);
    const kubeconfig = join(sandbox.dir, "own.json");
    await writeKubeconfig(kubeconfig, await serviceAccountAccess(kube, account));
    const [dir] = await sandbox.environments();
    const requests = async () => {
      const log = (await readdir(join(sandbox.dir, dir), { recursive: true })).find((file) =>
        file.endsWith("audit.log"),
      );
      const lines = (await readFile(join(sandbox.dir, dir, log), "utf8")).trim().split("\n");
      const own = lines.map((line) => JSON.parse(line)).filter(({ user }) => user.username.endsWith(":reader"));
      return own.map(({ verb, objectRef }) => `${verb} ${objectRef?.resource}`);
    };
    const flags = ["--kubeconfig", kubeconfig, "--context", readKubeconfig(kubeconfig).currentContext];
    return { flags, requests, [Symbol.asyncDispose]: down };
  } catch (error) {
    await down();
    throw error;
  }
}

nightly(
  "each planted fault is named with the user's Functions that it hits, and today's own do not count",
  LONG,
  async () => {
    await using sandbox = await Sandbox.create(process.env);
    // Each names a Secret that is not there, so the cluster's operator fetches nothing.
    const repository = { url: "http://127.0.0.1/a.git", authSecretRef: { name: "absent" } };
    await using own = await ownCluster(sandbox, {
      deep: { repository: { ...repository, path: "a/very/long/path" } },
      paused: { repository, autoUpdateMiddleware: false, registry: { insecure: true } },
    });

    const { code, stdout, answer } = await upgrade(sandbox, ...between("flawed", "destructive"), ...own.flags);

    expect(Object.fromEntries(answer.breaks.map(({ title, hits }) => [title, hits])), stdout).toEqual({
      "Replacing the operator loses spec.repository.authSecretRef.name": ["default/deep", "default/paused"],
      "Replacing the operator loses the Secret registry-login": [],
      "Replacing the operator loses status.history": [],
      "A deploy loses the memory limit of the running function": ["default/deep", "default/paused"],
      "The CRD drops spec.registry.insecure": ["default/paused"],
      "The CRD refuses stored Functions, because of spec.repository.path": ["default/deep"],
      "The operator lacks the right to update deployments": [],
      "The operator rebuilds a function whose updates are paused, and one whose updates are paused in the ConfigMap": [
        "default/deep",
        "default/paused",
      ],
    });
    expect([code, answer.verdict, ...answer.orders.map(({ verdict }) => verdict)]).toEqual([
      1,
      "unsafe",
      "unsafe",
      "unsafe",
    ]);
    expect(titles(answer.fixes)).toEqual(["A deploy loses annotations of the running function"]);
    expect(titles(answer.stays)).toEqual(["A deploy loses the scale of the running function"]);
    expect(answer.cluster.dropped).toEqual([{ field: "spec.registry.insecure", functions: ["default/paused"] }]);
  },
);

nightly("a new CLI that only the new operator understands goes second, and leaves no way back", LONG, async () => {
  await using sandbox = await Sandbox.create(process.env);

  const { code, stdout, answer } = await upgrade(sandbox, ...between("strict-operator", "opaque-cli"));

  expect(stdout.trim().split("\n")[0], stdout).toBe(
    "Safe only if you upgrade the operator first, but a rollback fails.",
  );
  expect(answer.breaks).toMatchObject([
    { orders: ["cli"], subject: "cli", workaround: expect.stringContaining("secret fix") },
  ]);
  expect(answer.rollback.breaks).toMatchObject([{ signs: ["secret-format: Opaque"] }]);
  expect(code).toBe(0);
  expect(await sandbox.environments()).toEqual([]);
});

test("a CLI that does not start is not safe, and the user's cluster is asked for nothing but its Functions", async () => {
  await using sandbox = await Sandbox.create(process.env);
  await using own = await ownCluster(sandbox, {
    hello: { repository: { url: "http://127.0.0.1/a.git", authSecretRef: { name: "absent" } } },
  });
  await writeFile(join(sandbox.dir, "broken"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });

  const { code, answer } = await upgrade(sandbox, "--cli", "./broken", "--base-cli", "func-ref", ...own.flags);

  expect({ code, ...answer }).toMatchObject({
    code: 1,
    breaks: [{ title: "The CLI does not run", hits: ["default/hello"] }],
  });
  expect(await own.requests()).toEqual(["list functions"]);
});
