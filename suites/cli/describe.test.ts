import { type CliResult, expect, suite } from "func-conformance";
import { refusal } from "../shared/developer.ts";
import { failUpdate } from "../shared/failed-update.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

/** Operators parse stdout and stderr together. */
function onlyJson<T>(result: CliResult): T {
  expect(result.stderr, "what was printed beside the JSON").toBe("");
  return result.json<T>();
}

scenario(
  "cli-version-json",
  {
    title: "version names the latest middleware, in JSON and with nothing else",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_version.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func version", "version --output"],
  },
  async ({ cli }) => {
    const version = expect.stringMatching(/^v?\d+\.\d+\.\d+/);

    const result = await cli.succeeds(["version", "-v", "-o", "json"]);

    expect(onlyJson(result)).toMatchObject({ middlewareVersions: { node: { http: version, cloudevent: version } } });
  },
);

scenario(
  "cli-describe",
  {
    title: "describe gives the route, image, middleware and commit, in JSON and with nothing else",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func describe", "describe --output"],
  },
  async ({ cli, functions, namespace }) => {
    const { workload, digest, repository } = await functions.deployed({ middleware: "1.2.3" });

    const result = await cli.succeeds(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(onlyJson(result)).toMatchObject({
      name: "hello",
      namespace,
      Route: (await workload.service()).status?.url,
      image: expect.stringContaining(digest),
      middleware: { version: "1.2.3" },
      revision: repository.head.slice(0, 7),
      ready: "true",
    });
  },
);

scenario(
  "cli-describe-not-deployed",
  {
    title: "describe fails for a function that is not deployed, in the words that operators look for",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, internal/funccli/manager.go: the words that mean not deployed",
  },
  async ({ cli, namespace }) => {
    const result = await cli.run(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(refusal(result, "a function that is not deployed")).toMatch(/not found|no describe function/);
  },
);

scenario(
  "cli-describe-private-image",
  {
    title: "describe reads the middleware of a private image with the Service's pull Secret",
    level: "should",
    basis: "advice",
    source: "Without the version, an operator cannot tell whether a private image needs a rebuild",
    needs: ["env:registry-gateway"],
  },
  async ({ cli, functions, namespace }) => {
    await functions.deployed({ middleware: "1.2.3", registry: { private: true } });

    const result = await cli.succeeds(["describe", "-n", namespace, "-o", "json", "hello"]);

    expect(result.json<{ middleware?: { version?: string } } | null>()?.middleware?.version, "the middleware").toBe(
      "1.2.3",
    );
  },
);

scenario(
  "cli-describe-failed-update",
  {
    title: "After an update that failed, describe speaks of the revision that still serves",
    level: "should",
    basis: "advice",
    source: "An operator that is told of the broken revision takes a function for updated while the old one answers",
  },
  async ({ cli, functions, cluster }) => {
    const { project, digest } = await functions.deployed({ middleware: "1.2.3" });
    const { pinned: image } = await project.pushFunction({ middleware: "4.5.6" });
    await failUpdate({ cluster }, image);

    const described = (await cli.succeeds(["describe", "-o", "json", "hello"])).json<{ image?: string }>();

    expect(described.image?.endsWith(digest), "the image is the one that serves").toBe(true);
  },
);
