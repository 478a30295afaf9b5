// The repository, revision and directory that a deploy writes into the Function.
import { join } from "node:path";
import { suite } from "func-conformance";
import { needsOf, plainDeployers } from "../shared/deployers.ts";
import { handOver } from "./hand-over.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:sync", "operator:repository"] });

scenario(
  "sync-creates-function",
  {
    title: "A deploy from a checkout creates a Function that names the repository and the branch",
    level: "must",
    upstreamTests: ["knative.TestInt_OperatorSync", "k8s.TestInt_OperatorSync", "keda.TestInt_OperatorSync"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.23, schema/func_yaml-schema.json: managementDisabled; pkg/operator/sync_test.go",
  },
  async (fixtures) => {
    const { check } = fixtures;
    const hello = await fixtures.functions.published();
    const { repository } = hello;
    await repository.commit(hello.source({ reply: "v2" }), { branch: "feature/x" });

    const { expectLocation } = await handOver(fixtures, hello, { cwd: await repository.checkout("feature/x") });

    await fixtures.functions.get().read();
    await check("the repository", () => expectLocation({ url: repository.url }));
    await check("the branch", () => expectLocation({ ref: "feature/x" }));
    await check("the directory", () => expectLocation({ dir: "." }));
    for (const deployer of plainDeployers) {
      const { name } = deployer;
      await check(`with the ${name} deployer`, { needs: needsOf("cli", deployer) }, async () => {
        const other = await fixtures.functions.published({ name, registry: hello.project });
        const options = { cwd: await other.repository.checkout(), flags: ["--deployer", name] };
        await (await handOver(fixtures, other, options)).expectLocation({ url: other.repository.url });
      });
    }
  },
);

scenario(
  "sync-subdirectory",
  {
    title: "A deploy from a subdirectory records that directory",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "A Function that names the wrong directory makes the operator read another function, or none",
    needs: ["operator:subdirectory"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published({ dir: "functions/hello" });
    const cwd = join(await hello.repository.checkout(), "functions", "hello");

    const { expectLocation } = await handOver(fixtures, hello, { cwd });

    await expectLocation({ dir: "functions/hello" });
  },
);

scenario(
  "sync-subdirectory-and-commit",
  {
    title: "A deploy from a subdirectory of a detached checkout records that directory and that commit",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "CI deploys from a detached checkout, and a guessed branch would have other code rebuilt",
    needs: ["operator:subdirectory"],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const hello = await fixtures.functions.published({ dir: "functions/hello" });
    const { repository } = hello;
    const deployed = repository.head;
    await repository.commit(hello.source({ reply: "not deployed" }));
    const cwd = join(await repository.checkout(deployed), "functions", "hello");

    const { expectLocation } = await handOver(fixtures, hello, { cwd });

    await fixtures.functions.get().read();
    await check("the repository", () => expectLocation({ url: repository.url }));
    await check("the commit", () => expectLocation({ ref: deployed }));
    await check("the directory", () => expectLocation({ dir: "functions/hello" }));
  },
);

scenario(
  "sync-tracked-remote",
  {
    title: "The Function names the remote that the branch tracks, and not origin",
    level: "should",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.23, pkg/git/resolver_test.go",
  },
  async (fixtures) => {
    const { functions, git } = fixtures;
    const hello = await functions.published();
    const { repository } = hello;
    const fork = await git.repository({});
    const cwd = await repository.checkout();
    await repository.git("-C", cwd, "remote", "rename", "origin", "team");
    await repository.git("-C", cwd, "remote", "add", "origin", fork.url);

    const { expectLocation } = await handOver(fixtures, hello, { cwd });

    await expectLocation({ url: repository.url });
  },
);

scenario(
  "sync-strips-remote-credentials",
  {
    title: "A token in the git remote's URL does not reach the Function",
    level: "must",
    harm: "security",
    basis: "expected",
    source: "No leaked credential: more people may read a Function than a Secret",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published();
    const { repository } = hello;
    const cwd = await repository.checkout();
    await repository.git(
      "-C",
      cwd,
      "remote",
      "set-url",
      "origin",
      repository.url.replace("://", `://me:${repository.token}@`),
    );

    const { expectLocation } = await handOver(fixtures, hello, { cwd });

    await expectLocation({ url: repository.url });
  },
);
