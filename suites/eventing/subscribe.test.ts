// Subscriptions in func.yaml, and a cluster that has no Eventing for them.
import { nodeFunction, rawDeployer, suite, writeFiles, z } from "func-conformance";
import { needsOf } from "../shared/deployers.ts";
import { ANY, described, expectRefusalNaming, prebuilt, REFUSED, refused } from "../shared/developer.ts";

const scenario = suite("eventing", { operator: "none", judges: ["cli"] });

const Subscribed = z.looseObject({ deploy: z.looseObject({ subscriptions: ANY }).nullish() });

scenario(
  "cli-subscribe",
  {
    title: "subscribe writes the Broker and every filter into func.yaml, or fails",
    level: "must",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_subscribe.md and cmd/subscribe_test.go",
    covers: ["func subscribe"],
  },
  async ({ check, cli }) => {
    const subscribed = async (...lines: string[]): Promise<unknown> => {
      const cwd = await cli.directory(nodeFunction());
      for (const line of lines) await cli.succeeds(["subscribe", ...line.split(" ")], { cwd });
      return (await cli.funcYaml(cwd, Subscribed)).deploy?.subscriptions;
    };

    const both = [
      { source: "default", filters: { type: "order", region: "south", size: "007" } },
      { source: "audit", filters: { type: "login" } },
    ];
    await check.equal("filters are joined for each Broker", both, () =>
      subscribed(
        "--filter type=order --filter region=north",
        "--source audit --filter type=login",
        "--filter region=south --filter size=007",
      ),
    );
    // A subscription that has lost its filter gets every event.
    const source = "https://shop.example/?branch=north";
    await check.equal("a value with an equals sign", [{ source: "default", filters: { source } }], () =>
      subscribed(`--filter source=${source}`),
    );
    await check.equal("a filter without a value", REFUSED, async () =>
      refused(await cli.run(["subscribe", "--filter", "order"], { cwd: await cli.directory(nodeFunction()) })),
    );
  },
);

scenario(
  "deploy-without-eventing",
  {
    title: "On a cluster without Eventing a function is deployed and described, unless it has subscriptions",
    level: "must",
    harm: "outage",
    source: "Eventing is optional: fixed in knative/func v1.22, pkg/k8s/deployer.go and pkg/knative/describer.go",
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    const { cwd, deploy } = await prebuilt(fixtures);
    const proxy = await cluster.proxy();
    proxy.inject({ when: ({ resource }) => resource === "triggers", status: 404, unserved: true });
    const options = { cwd, access: proxy.access };

    for (const [name, needs] of Object.entries({ knative: [], raw: needsOf("cli", rawDeployer) })) {
      await writeFiles(cwd, nodeFunction({ name }));
      await check(name, { needs }, () => cli.succeeds([...deploy, "--deployer", name], options));
      await check.equal(`${name}: describe`, name, async () => (await described(cli, [], options)).name, {
        after: name,
      });
    }
    await check("with a subscription", { harm: "wrong-result" }, async () => {
      const subscriptions = [{ source: "default", filters: { type: "order" } }];
      await writeFiles(cwd, nodeFunction({ name: "knative", funcYaml: { deploy: { subscriptions } } }));
      expectRefusalNaming(await cli.run(deploy, options), "a subscription that nothing serves", /eventing|trigger/i);
    });
  },
);
