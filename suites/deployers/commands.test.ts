import {
  coreServices,
  deployments,
  deployPlain,
  expect,
  httpScaledObjects,
  invokeInside,
  kedaDeployer,
  nodeFunction,
  type Resource,
  rawDeployer,
  rolledOut,
  suite,
  writeFiles,
} from "func-conformance";
import { deployersOf, needsOf, plainDeployers } from "../shared/deployers.ts";
import { type Description, described, during, listed, prebuilt, refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deployers", { judges: ["cli"], operator: "none" });

for (const deployer of plainDeployers) {
  const { name } = deployer;
  const flag = ["--deployer", name];

  scenario(
    `${name}-lifecycle`,
    {
      title: `A function of the ${name} deployer is deployed, described, listed, updated and deleted, and answers at its URL`,
      level: "must",
      upstreamTests: ["Deploy", "FullPath", "Describe", "List", "Remove"].map(
        (test) => `${name === "raw" ? "k8s" : name}.TestInt_${test}`,
      ),
      harm: "wrong-result",
      basis: "documented",
      source: `knative/func v1.22.2, docs/reference/func_deploy.md: --deployer; the integration tests in pkg/${name === "raw" ? "k8s" : name}`,
      needs: needsOf("cli", deployer),
      covers: ["--deployer"],
    },
    async (fixtures) => {
      const { check, cli, cluster, middleware } = fixtures;
      const { cwd, project, deploy } = await prebuilt(fixtures);

      await cli.succeeds([...deploy, ...flag, "--env", "TEST_COLOUR=blue"], { cwd });

      const { status } = await cluster.get(deployments, "hello");
      await check.equal("a Pod is available when deploy ends", 1, () => status?.availableReplicas);
      await check.equal("the deployer in use", [name], () => deployersOf(fixtures));
      const url = deployer.urlOf(await rolledOut(fixtures));
      const answer = async (at: string | undefined): Promise<object> => {
        const { reply, env } = await invokeInside(fixtures, at);
        return { reply, env };
      };
      const answering = (reply: string): object => ({ reply, env: { TEST_COLOUR: "blue" } });
      const outage = { harm: "outage" } as const;
      await check.equal("the function answers", answering("v1"), () => answer(url), outage);

      let description: Description = {};
      await check("describe", async () => {
        description = await described(cli, [], { cwd });
      });
      const after = "describe";
      await check.equal("describe: name", "hello", () => description.name, { after });
      await check.equal("describe: deployer", name, () => description.deployer, { after });
      await check.equal("describe: ready", "true", () => description.ready, { after });
      await check.equal("describe: middleware", middleware.latest, () => description.middleware?.version, {
        after,
        ...outage,
      });
      await check("describe: image", { after }, () =>
        expect(String(description.image)).toContain(`${project.prefix}/hello`),
      );
      await check.equal("describe: route", answering("v1"), () => answer(description.routes?.[0]), { after });

      await check.equal("list", [{ name: "hello", deployer: name, ready: "True" }], async () =>
        (await listed(cli)).map((item) => ({ name: item.name, deployer: item.deployer, ready: item.ready })),
      );
      await check("list: URL", { after: ["list", "describe"] }, async () => {
        expect((await listed(cli))[0]?.url).toBe(description.routes?.[0]);
      });

      const { image } = await project.pushFunction({ tag: "second", reply: "v2" });
      await check("update", outage, async () => {
        await cli.succeeds([...deployImage(image), ...flag], { cwd });
        await rolledOut(fixtures);
        expect(await answer(url), "the answer").toEqual(answering("v2"));
      });

      await check("delete", () => cli.succeeds(["delete"], { cwd }));
      for (const kind of [deployments, coreServices, ...(name === "keda" ? [httpScaledObjects] : [])] as Resource[]) {
        await check(`no ${kind.kind} is left`, { after: "delete" }, () =>
          cluster.untilList(kind, `every ${kind.kind} go`, (left) => left.length === 0),
        );
      }
    },
  );
}

scenario(
  "raw-changed-settings",
  {
    title: "A later raw deploy applies a pull Secret, a number of replicas and a label that the first did not have",
    level: "should",
    upstreamTests: ["k8s.TestInt_Scale"],
    harm: "outage",
    basis: "expected",
    source:
      "knative/func v1.22.2, pkg/k8s/deployer.go writes each at a first deploy, and a user must be able to change it",
    needs: needsOf("cli", rawDeployer),
  },
  async (fixtures) => {
    const { check, cli, cluster, registry } = fixtures;
    const { cwd, deploy } = await prebuilt(fixtures);
    const deployWith = async (settings: object, args = deploy): ReturnType<typeof rolledOut> => {
      await writeFiles(cwd, nodeFunction({ funcYaml: { deploy: settings } }));
      await cli.succeeds([...args, "--deployer", "raw"], { cwd });
      await cluster.get(deployments, "hello");
      return rolledOut(fixtures);
    };
    await deployWith({});

    await check.equal(
      "replicas",
      2,
      async () => (await deployWith({ options: { scale: { min: 2 } } })).status?.readyReplicas,
    );
    await check.equal("a label", "blue", async () => {
      const { spec } = await deployWith({ labels: [{ key: "team", value: "blue" }] });
      return spec.template.metadata?.labels?.team;
    });
    await check("a pull Secret", { needs: ["cli:pull-secret", "env:registry-gateway"] }, async () => {
      const project = await registry.project({ private: true });
      const { image } = await project.pushFunction({ reply: "private" });
      const deployment = await deployWith({ imagePullSecret: await project.secret() }, deployImage(image));
      expect((await invokeInside(fixtures, rawDeployer.urlOf(deployment))).reply, "the answer").toBe("private");
    });
  },
);

scenario(
  "keda-scale-bounds",
  {
    title: "func.yaml's bounds reach KEDA, and a function that may scale to zero answers from there",
    level: "should",
    upstreamTests: ["keda.TestInt_Scale"],
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_yaml.md: options.scale; pkg/keda/deployer_int_test.go: TestInt_Scale",
    needs: needsOf("cli", kedaDeployer),
  },
  async (fixtures) => {
    const { check, cli, cluster } = fixtures;
    const { cwd, deploy } = await prebuilt(fixtures, { deploy: { options: { scale: { min: 0, max: 3 } } } });

    await cli.succeeds([...deploy, "--deployer", "keda"], { cwd });

    const { min = 0, max } = (await cluster.get(httpScaledObjects, "hello")).spec.replicas ?? {};
    await check.equal("the bounds", { min: 0, max: 3 }, () => ({ min, max }));
    await check("it answers from zero", { after: "the bounds", harm: "outage" }, async () => {
      await cluster.until(deployments, "hello", "scale to zero", ({ spec }) => spec.replicas === 0);
      await rolledOut(fixtures);
      const { routes } = await described(cli, [], { cwd });
      expect((await invokeInside(fixtures, routes?.[0])).reply, "the answer").toBe("v1");
    });
  },
);

scenario(
  "keda-service-without-ports",
  {
    title: "A keda deploy whose Service loses its ports meanwhile repairs it or fails, and does not crash",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "No panic: fixed in knative/func v1.23, pkg/keda/deployer.go",
    needs: [...needsOf("cli", kedaDeployer), "env:registry-gateway"],
  },
  async (fixtures) => {
    const { cli, cluster } = fixtures;
    const { cwd, project, deploy } = await prebuilt(fixtures);
    await project.setFaults([{ match: { action: "pull", client: "runtime" }, effect: { kind: "hold" } }]);
    const started = await cli.start([...deploy, "--deployer", "keda"], { cwd });
    await during(started, cluster.until(coreServices, "hello", "appear", Boolean));

    // Only a Service of this type may lose its ports.
    const spec = { type: "ExternalName", externalName: "elsewhere.invalid", ports: null, selector: null };
    await cluster.patch(coreServices, "hello", { spec });
    await project.setFaults([]);

    const result = await started.finished;
    if (result.code !== 0) return void refusal(result, "a Service without ports");
    const { ports = [] } = (await cluster.get(coreServices, "hello")).spec;
    expect(ports, "the ports of the Service after a deploy that succeeded").not.toEqual([]);
  },
);

scenario(
  "deployers-side-by-side",
  {
    title: "list shows the functions of every deployer with their runtimes, and nothing touches another's Deployment",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source:
      "What is not a function is not func's. The runtime was fixed in knative/func after v1.23, pkg/k8s/lister.go",
    needs: needsOf("cli", rawDeployer),
  },
  async (fixtures) => {
    const { check, cli, cluster, environment, workloads, registry } = fixtures;
    const { image } = await registry.pushFunction();
    const plain =
      environment.has("env:keda") && environment.has("cli:keda") ? [kedaDeployer, rawDeployer] : [rawDeployer];
    const names = ["knative", ...plain.map(({ name }) => name)].sort();
    const labels = { app: "shop" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "main", image }] } };
    const [shop] = await Promise.all([
      cluster.create(deployments, {
        metadata: { name: "shop" },
        spec: { replicas: 0, selector: { matchLabels: labels }, template },
      }),
      cluster.create(coreServices, { metadata: { name: "shop" }, spec: { selector: labels, ports: [{ port: 80 }] } }),
      workloads.deploy(image, { name: "knative" }),
      ...plain.map((deployer) => deployPlain(fixtures, deployer, image, deployer.name)),
    ]);
    const cwd = await cli.directory(nodeFunction({ name: "shop" }));

    await check.equal(
      "deployers",
      names.map((name) => [name, name]),
      async () => (await listed(cli)).map(({ name, deployer }) => [name, deployer]),
    );
    await check.equal(
      "without a runtime",
      [],
      async () => (await listed(cli)).flatMap(({ name, runtime }) => (runtime === "node" ? [] : name)),
      { harm: "cosmetic" },
    );
    await check("deploy over another's", { harm: "data-loss" }, async () => {
      refusal(await cli.run([...deployImage(image), "--deployer", "raw"], { cwd }), "another's Deployment");
      expect((await cluster.get(deployments, "shop")).spec, "its spec").toEqual(shop.spec);
    });
    await check("delete another's", { harm: "data-loss" }, async () => {
      const before = await cluster.get(deployments, "shop");
      const result = await cli.run(["delete", "shop"]);
      if (result.code !== 0) refusal(result, "another's Deployment");
      expect((await cluster.get(deployments, "shop")).spec, "its spec").toEqual(before.spec);
    });
  },
);
