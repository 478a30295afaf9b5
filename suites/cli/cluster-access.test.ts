// How the CLI finds its cluster, and what it says when that cannot be asked.
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { type CliOptions, errorLine, nodeFunction, suite, writeFiles } from "func-conformance";
import { funcYamlText, listed, REFUSED, refused } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { serve } from "./server.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

scenario(
  "cli-cluster-unreachable",
  {
    title: "A cluster that cannot be asked gets an error, and is never taken for one without the function",
    level: "must",
    harm: "wrong-result",
    basis: "expected",
    source: "A command whose work failed exits with an error. An operator that reads `not found` stops managing",
    covers: ["kubeconfig certificate-authority"],
  },
  async (fixtures) => {
    const { check, cli, registry, workloads, namespace } = fixtures;
    const { pinned } = await registry.pushFunction();
    await workloads.deploy(pinned);
    const files = nodeFunction({ funcYaml: { deploy: { namespace } } });
    await cli.succeeds(["describe"], { cwd: await cli.directory(files) });
    const stranger = await serve(fixtures, (_, response) => response.end());
    const faults: Record<string, [CliOptions["access"], string[][]]> = {
      "no API server": [
        (own) => ({ ...own, server: `https://${stranger}` }),
        [["list"], ["delete"], deployImage(pinned)],
      ],
      "an expired login": [(own) => ({ ...own, user: { token: "expired" } }), [["list"], ["describe"], ["delete"]]],
      "an untrusted certificate": [(own) => ({ ...own, ca: undefined, insecure: false }), [["describe"]]],
    };

    for (const [fault, [access, commands]] of Object.entries(faults)) {
      for (const args of commands) {
        await check.equal(`${args[0]} with ${fault}`, REFUSED, async () => {
          const cwd = await cli.directory(files);
          const result = await cli.run(args, { cwd, access });
          if (args[0] === "describe" && /not found|no describe function/.test(result.output)) return errorLine(result);
          return (await funcYamlText(cwd)).includes(namespace) ? refused(result) : "func.yaml lost its namespace";
        });
      }
    }
  },
);

scenario(
  "cli-kubeconfig-sources",
  {
    title: "The cluster is found as kubectl finds it: in a list of files in KUBECONFIG, or else in ~/.kube/config",
    level: "must",
    harm: "outage",
    basis: "expected",
    source: "Kubernetes' rules for merging kubeconfig files; fixed in knative/func v1.23, pkg/knative/client.go",
    covers: ["KUBECONFIG", "~/.kube/config"],
  },
  async ({ check, cli, cluster, registry, workloads }) => {
    const other = await cluster.newNamespace();
    await cli.grant(other);
    const { pinned } = await registry.pushFunction();
    await Promise.all(["here", { namespace: other, name: "there" }].map((name) => workloads.deploy(pinned, { name })));
    const [own, home] = await Promise.all([cli.kubeconfig(), cli.home()]);
    const text = await readFile(own, "utf8");
    // It has a context and nothing else, so it works only together with the other file.
    const contexts = [{ name: "there", context: { ...JSON.parse(text).contexts[0].context, namespace: other } }];
    const partial = JSON.stringify({ apiVersion: "v1", kind: "Config", "current-context": "there", contexts });
    await writeFiles(home, { partial, ".kube/config": text });
    const lists: [string, string[], string][] = [
      ["absent:own", [join(home, "absent"), own], "here"],
      ["partial:own", [join(home, "partial"), own], "there"],
      ["own:partial", [own, join(home, "partial")], "here"],
      ["unset", [], "here"],
    ];

    for (const [name, files, found] of lists) {
      const env = { KUBECONFIG: files.join(delimiter) || undefined };
      await check.equal(`KUBECONFIG ${name}`, [found], async () =>
        (await listed(cli, [], { env })).map(({ name }) => name),
      );
    }
  },
);
