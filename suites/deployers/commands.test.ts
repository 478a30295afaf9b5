import {
  coreServices,
  deployments,
  expect,
  httpScaledObjects,
  kedaDeployer,
  nodeFunction,
  type Resource,
  rawDeployer,
  suite,
  writeFiles,
} from "func-conformance";
import { table } from "../deploy/table.ts";
import { during, listed, prebuilt, REFUSED, refusal, refused } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";
import { deployPlain, invokeInside, rolledOut } from "../shared/in-cluster.ts";
import { deployersOf, described, needsOf, plainDeployers } from "./deployers.ts";

const scenario = suite("deployers", { judges: ["cli"], operator: "none" });

for (const deployer of plainDeployers) {
  const { name } = deployer;
  const flag = ["--deployer", name];

  scenario(
    `${name}-lifecycle`,
    {
      title: `A function of the ${name} deployer is deployed, described, listed, updated and deleted, and answers at its URL`,
      level: "must",
      basis: "documented",
      source: `knative/func v1.22.2, docs/reference/func_deploy.md: --deployer; the integration tests in pkg/${name === "raw" ? "k8s" : name}`,
      needs: needsOf("cli", deployer),
      covers: ["--deployer"],
    },
    async (fixtures) => {
      const { cli, cluster, middleware } = fixtures;
      const { cwd, project, deploy } = await prebuilt(fixtures);

      await cli.succeeds([...deploy, ...flag, "--env", "TEST_COLOUR=blue"], { cwd });

      expect(await deployersOf(fixtures), "the deployers in use").toEqual([name]);
      const { status } = await cluster.get(deployments, "hello");
      expect(status?.availableReplicas, "the available Pods when deploy ends").toBe(1);
      await rolledOut(fixtures);
      const description = await described(fixtures, cwd);
      expect(description).toMatchObject({
        ...{ name: "hello", deployer: name, ready: "true", middleware: { version: middleware.latest } },
        image: expect.stringContaining(`${project.prefix}/hello`),
      });
      const url = description.routes?.[0];
      expect(await invokeInside(fixtures, url)).toMatchObject({ reply: "v1", env: { TEST_COLOUR: "blue" } });
      expect(await listed(cli)).toMatchObject([{ name: "hello", deployer: name, ready: "True", url }]);

      const { image } = await project.pushFunction({ tag: "second", reply: "v2" });
      await cli.succeeds([...deployImage(image), ...flag], { cwd });
      await rolledOut(fixtures);
      expect(await invokeInside(fixtures, url)).toMatchObject({ reply: "v2", env: { TEST_COLOUR: "blue" } });

      await cli.succeeds(["delete"], { cwd });
      for (const kind of [deployments, coreServices, ...(name === "keda" ? [httpScaledObjects] : [])] as Resource[]) {
        await cluster.untilList(kind, `every ${kind.kind} go`, (left) => left.length === 0);
      }
    },
  );

  scenario(
    `${name}-missing-reference`,
    {
      title: `A first ${name} deploy that refers to an absent Secret fails by name, and creates no Deployment`,
      level: "should",
      basis: "expected",
      source:
        "Fixed in knative/func v1.23, pkg/deployer/testing/integration_test_helper.go: TestInt_ResourceValidationOnFirstDeploy",
      needs: needsOf("cli", deployer),
    },
    async (fixtures) => {
      const { cli, cluster } = fixtures;
      const run = { envs: [{ name: "TEST_KEY", value: "{{ secret:forgotten:key }}" }] };
      const { cwd, deploy } = await prebuilt(fixtures, { run });

      const { finished } = await cli.start([...deploy, ...flag], { cwd });
      // A CLI that has not checked would wait for minutes.
      await Promise.race([finished, cluster.untilList(deployments, "deploy end", (all) => all.length > 0)]);

      expect((await cluster.list(deployments)).length, "the number of Deployments").toBe(0);
      const output = refusal(await finished, "an absent Secret");
      expect(output.includes("forgotten"), "whether the error names the Secret").toBe(true);
    },
  );
}

scenario(
  "raw-changed-settings",
  {
    title: "A later raw deploy applies a pull Secret, a number of replicas and a label that the first did not have",
    level: "should",
    basis: "expected",
    source:
      "knative/func v1.22.2, pkg/k8s/deployer.go writes each at a first deploy, and a user must be able to change it",
    needs: needsOf("cli", rawDeployer),
  },
  async (fixtures) => {
    const { cli, cluster, registry, environment } = fixtures;
    const { cwd, deploy } = await prebuilt(fixtures);
    const deployWith = async (settings: object, args = deploy): ReturnType<typeof rolledOut> => {
      await writeFiles(cwd, nodeFunction({ funcYaml: { deploy: settings } }));
      await cli.succeeds([...args, "--deployer", "raw"], { cwd });
      await cluster.get(deployments, "hello");
      return rolledOut(fixtures);
    };
    await deployWith({});

    await table(async (row) => {
      await row(
        "replicas",
        2,
        async () => (await deployWith({ options: { scale: { min: 2 } } })).status?.readyReplicas,
      );
      await row("a label", "blue", async () => {
        const { spec } = await deployWith({ labels: [{ key: "team", value: "blue" }] });
        return spec.template.metadata?.labels?.team;
      });
      if (!environment.has("cli:pull-secret") || !environment.has("env:registry-gateway")) return;
      await row("a pull Secret", "private", async () => {
        const project = await registry.project({ private: true });
        const { image } = await project.pushFunction({ reply: "private" });
        const deployment = await deployWith({ imagePullSecret: await project.secret() }, deployImage(image));
        return (await invokeInside(fixtures, rawDeployer.urlOf(deployment))).reply;
      });
    });
  },
);

scenario(
  "keda-scale-bounds",
  {
    title: "func.yaml's bounds reach KEDA, and a function that may scale to zero answers from there",
    level: "should",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_yaml.md: options.scale; pkg/keda/deployer_int_test.go: TestInt_Scale",
    needs: needsOf("cli", kedaDeployer),
  },
  async (fixtures) => {
    const { cli, cluster } = fixtures;
    const { cwd, deploy } = await prebuilt(fixtures, { deploy: { options: { scale: { min: 0, max: 3 } } } });

    await cli.succeeds([...deploy, "--deployer", "keda"], { cwd });

    const { min = 0, max } = (await cluster.get(httpScaledObjects, "hello")).spec.replicas ?? {};
    expect({ min, max }, "the bounds").toEqual({ min: 0, max: 3 });
    await cluster.until(deployments, "hello", "scale to zero", ({ spec }) => spec.replicas === 0);
    await rolledOut(fixtures);
    expect(await invokeInside(fixtures, (await described(fixtures, cwd)).routes?.[0])).toMatchObject({ reply: "v1" });
  },
);

scenario(
  "keda-service-without-ports",
  {
    title: "A keda deploy whose Service loses its ports meanwhile repairs it or fails, and does not crash",
    level: "should",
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
    expect(ports.length > 0, "whether the Service of a deploy that succeeded has a port").toBe(true);
  },
);

scenario(
  "deployers-side-by-side",
  {
    title: "list shows the functions of every deployer with their runtimes, and nothing touches another's Deployment",
    level: "should",
    basis: "expected",
    source:
      "What is not a function is not func's. The runtime was fixed in knative/func after v1.23, pkg/k8s/lister.go",
    needs: needsOf("cli", rawDeployer),
  },
  async (fixtures) => {
    const { cli, cluster, environment, workloads, registry } = fixtures;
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

    await table(async (row) => {
      const items: { name?: string; runtime?: string; deployer?: string }[] = await listed(cli);
      const pairs = items.map(({ name, deployer }) => [name, deployer]);
      await row(
        "deployers",
        names.map((name) => [name, name]),
        () => pairs,
      );
      await row("without a runtime", [], () => items.flatMap(({ name, runtime }) => (runtime === "node" ? [] : name)));
      await row("deploy over another's", REFUSED, async () =>
        refused(await cli.run([...deployImage(image), "--deployer", "raw"], { cwd })),
      );
      await row("delete another's", shop.spec, async () => {
        await cli.run(["delete", "shop"]);
        return (await cluster.get(deployments, "shop")).spec;
      });
    });
  },
);
