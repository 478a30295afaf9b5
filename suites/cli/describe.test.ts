import { type Check, type CliResult, expect, suite, z } from "func-conformance";
import { described, descriptionIn, expectRefusalNaming } from "../shared/developer.ts";
import { failUpdate } from "../shared/failed-update.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

/** Operators parse stdout and stderr together. */
function checkOnlyJson(check: Check, { stderr }: CliResult): Promise<boolean> {
  return check.equal("nothing beside the JSON", "", () => stderr, { harm: "outage" });
}

const Versions = z.looseObject({ middlewareVersions: z.looseObject({ node: z.record(z.string(), z.unknown()) }) });

scenario(
  "cli-version-json",
  {
    title: "version names the latest middleware, in JSON and with nothing else",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_version.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func version", "version --output"],
  },
  async ({ check, cli }) => {
    const result = await cli.succeeds(["version", "-v", "-o", "json"]);

    await checkOnlyJson(check, result);
    for (const format of ["http", "cloudevent"]) {
      await check(`the middleware for ${format}`, () => {
        expect(String(result.json(Versions).middlewareVersions.node[format])).toMatch(/^v?\d+\.\d+\.\d+/);
      });
    }
  },
);

scenario(
  "cli-describe",
  {
    title: "describe gives the route, image, middleware and commit, in JSON and with nothing else",
    level: "must",
    upstreamTests: ["e2e.TestCore_Describe", "knative.TestInt_Describe"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_describe.md; func-operator v0.3.2, internal/funccli/manager.go",
    covers: ["func describe", "describe --output"],
  },
  async ({ check, cli, functions, namespace }) => {
    const { workload, digest, repository } = await functions.deployed({ middleware: "1.2.3" });

    const result = await cli.succeeds(["describe", "-n", namespace, "-o", "json", "hello"]);

    await checkOnlyJson(check, result);
    const description = descriptionIn(result);
    await check.equal("name", "hello", () => description.name);
    await check.equal("namespace", namespace, () => description.namespace);
    await check.equal("route", (await workload.service()).status?.url, () => description.Route);
    await check("image", () => expect(String(description.image)).toContain(digest));
    await check.equal("middleware", "1.2.3", () => description.middleware?.version, { harm: "outage" });
    await check.equal("commit", repository.head.slice(0, 7), () => description.revision);
    await check.equal("ready", "true", () => description.ready);
  },
);

scenario(
  "cli-describe-not-deployed",
  {
    title: "describe fails for a function that is not deployed, in the words that operators look for",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "func-operator v0.3.2, internal/funccli/manager.go: the words that mean not deployed",
  },
  async ({ cli, namespace }) => {
    const result = await cli.run(["describe", "-n", namespace, "-o", "json", "hello"]);

    expectRefusalNaming(result, "a function that is not deployed", /not found|no describe function/);
  },
);

scenario(
  "cli-describe-private-image",
  {
    title: "describe reads the middleware of a private image with the Service's pull Secret",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "Without the version, an operator cannot tell whether a private image needs a rebuild",
    needs: ["env:registry-gateway"],
  },
  async ({ cli, functions, namespace }) => {
    await functions.deployed({ middleware: "1.2.3", registry: { private: true } });

    const description = await described(cli, ["-n", namespace, "hello"]);

    expect(description.middleware?.version, "the middleware").toBe("1.2.3");
  },
);

scenario(
  "cli-describe-failed-update",
  {
    title: "After an update that failed, describe speaks of the revision that still serves",
    level: "should",
    harm: "wrong-result",
    basis: "advice",
    source: "An operator that is told of the broken revision takes a function for updated while the old one answers",
  },
  async ({ cli, functions, cluster }) => {
    const { project, digest } = await functions.deployed({ middleware: "1.2.3" });
    const broken = await project.pushFunction({ middleware: "4.5.6" });
    await failUpdate({ cluster }, broken.pinned);

    const { image } = await described(cli, ["hello"]);

    const revisions = { [digest]: "the one that serves", [broken.digest]: "the broken one" };
    expect(revisions[String(image).split("@")[1] ?? ""] ?? image, "the image").toBe("the one that serves");
  },
);
