import { currentCondition, type FunctionResource, suite } from "func-conformance";
import { cloned, HEALS } from "../shared/operator-steps.ts";

const scenario = suite("git", { harm: "wrong-result", judges: ["operator"] });

scenario(
  "git-source-unusable",
  {
    title: "A source that cannot be used is reported with a cause in SourceReady, and stops no other Function",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: SourceReady means that the source was cloned and its metadata read",
    needs: ["operator:subdirectory"],
    covers: ["condition SourceReady", "spec.repository.url", "spec.repository.path"],
  },
  async (fixtures) => {
    const { check, functions } = fixtures;
    const hello = await functions.published();
    const { repository } = hello;
    await repository.commit({
      "not-yaml/func.yaml": "name: [",
      "a-list/func.yaml": "- name: hello\n",
    });
    const cases = {
      "no such repository": { url: repository.url.replace(repository.name, `${repository.name}-absent`) },
      "no such path": { dir: "nowhere" },
      "the path of a file": { dir: "func.yaml" },
      "func.yaml is not YAML": { dir: "not-yaml" },
      "func.yaml is a list": { dir: "a-list" },
    };
    const resources: [string, FunctionResource][] = [];
    for (const [name, intent] of Object.entries(cases)) {
      resources.push([
        name,
        await functions.create({ name: `case-${resources.length}`, url: repository.url, ...intent }),
      ]);
    }

    for (const [name, resource] of resources) {
      await check.equal(name, { SourceReady: "False", explained: true }, async () => {
        const object = await resource.reaches("Ready", { status: "False", ...HEALS });
        const { status, message } = currentCondition(object, "SourceReady") ?? {};
        return { SourceReady: status, explained: Boolean(message) };
      });
    }
    await check("a sound Function is still served", { harm: "outage" }, () =>
      functions.manageUntil(hello, "SourceReady"),
    );
    await cloned(fixtures, hello);
  },
);

scenario(
  "git-func-yaml-odd-version",
  {
    title: "A func.yaml whose specVersion is no version gets an answer in the status",
    level: "should",
    basis: "expected",
    source: "No panic: a typing mistake in a user's file must not end a pass without a word",
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published({ funcYaml: { specVersion: "latest" } });

    const resource = await fixtures.functions.manage(hello);

    // It is not deployed, so an operator that overlooks the mistake has no reason for Ready either.
    await resource.reaches("Ready", { status: "False" });
    await cloned(fixtures, hello);
  },
);
